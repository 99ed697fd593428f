# GRUB for a BIOS machine. vm.py writes boot.img and core.img to the start of the disk.

mkdir -p /boot/grub
cp -r /usr/lib/grub/i386-pc /boot/grub/
grub-mkimage --format=i386-pc --prefix='(hd0,msdos1)/boot/grub' --output=/boot/grub/i386-pc/core.img \
    biosdisk part_msdos ext2
cat > /boot/grub/grub.cfg <<END
set default="0"
set timeout=0
menuentry 'Debian GNU/Linux' {
	linux	/boot/vmlinuz-$KERNEL root=/dev/vda1 ro console=ttyS0 net.ifnames=0 mitigations=off cryptomgr.notests
	initrd	/boot/initrd.img-$KERNEL
}
END

# A container's network is ready before it boots.
mkdir -p /etc/systemd/system/systemd-networkd.service.d
printf '[Unit]\nConditionVirtualization=!container\n' > /etc/systemd/system/systemd-networkd.service.d/lab.conf
ln -s /lib/systemd/system/systemd-networkd.service /etc/systemd/system/multi-user.target.wants/
# The trimmed kernel has no binfmt_misc.
systemctl mask proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount systemd-binfmt.service
