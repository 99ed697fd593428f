# Debian with a kernel and three logins. $KERNEL is the release to install.

echo 'deb [trusted=yes] file:/srv/apt ./' > /etc/apt/sources.list
rm -f /etc/apt/sources.list.d/* /etc/hostname /etc/ssh/ssh_host_*
: > /etc/resolv.conf
apt-get update --quiet

# A small initramfs that can boot a virtual machine, and holds nouveau as a desktop's does.
printf 'MODULES=list\nCOMPRESS=zstd\nCOMPRESSLEVEL=1\nRESUME=none\nFSTYPE=ext4\n' > /etc/initramfs-tools/conf.d/lab
printf 'virtio_pci\nvirtio_blk\ncrc32c_generic\next4\n' >> /etc/initramfs-tools/modules
cat > /etc/initramfs-tools/hooks/nouveau <<'END'
#!/bin/sh
[ "$1" = prereqs ] && exit 0
. /usr/share/initramfs-tools/hook-functions
manual_add_modules nouveau
END
chmod +x /etc/initramfs-tools/hooks/nouveau
apt-get install --yes --quiet --no-install-recommends linux-image-amd64

useradd --create-home --shell /bin/bash admin
useradd --create-home --shell /bin/bash --groups sudo alice
useradd --create-home --shell /bin/bash guest
echo 'alice:lab-password' | chpasswd
echo 'admin ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/admin
cat > /etc/ssh/sshd_config.d/lab.conf <<'END'
HostKey /etc/ssh/ssh_host_ed25519_key
AuthorizedKeysFile /etc/ssh/authorized_keys
END
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service \
    fstrim.timer

# The stand-ins have an interpreter of their own, so that a host can be left with any other Python.
install -D "$(readlink -f /usr/bin/python3)" /usr/libexec/lab/interpreter
# In a virtual machine this link leads nowhere, and the kernel is the real one.
ln -s /run/lab/ld.so.preload /etc/ld.so.preload
