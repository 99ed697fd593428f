"""The RHEL family, Python 2.7, the oldest installer, a login that is not root, and Secure Boot."""

from driver_kit.runs import OLD, RTX_3090, loaded, plan, provision
from lab import images, sha256

RTX_2080_TI = "10de:1e04"


def test_the_rhel_family_through_sudo(lab):
    host = lab.host("rocky", image="el", gpus=[RTX_3090], nouveau=True)
    lab.mirror.add_driver(OLD)

    done = provision(host, ansible_user="admin", nvidia_driver_version=OLD).expect(0, "changed")

    assert f"kernel-devel-{host.kernel}" in done.plan["steps"][0]["reason"]
    assert loaded(host) == OLD
    assert "bench-site-nvidia.conf" in host.run("lsinitrd /boot/initramfs-$(uname -r).img").stdout


def test_python_2_7_with_the_oldest_driver_from_a_local_file(lab):
    host = lab.host("old", image=images.toolchain().with_only_python("2.7"), gpus=[RTX_2080_TI])
    runfile = lab.mirror.add_driver("418.43", checksum=False)
    wishes = {"nvidia_driver_runfile": str(runfile), "nvidia_driver_sha256": sha256(runfile)}
    lab.inventory()
    facts = lab.cli("facts", "--json", online=True).json["hosts"]["old"]["facts"]  # Sets the second engine up.
    assert facts["python"]["version"].startswith("2.7.")
    assert [gpu["pci_id"] for gpu in facts["gpus"]] == [RTX_2080_TI]
    plan(host, **wishes).expect(3, "refused", "kernel-too-new")

    provision(host, "--overrule", "kernel-too-new", **wishes).expect(0, "changed")

    assert loaded(host) == "418.43"


def test_secure_boot_needs_an_enrolled_key(lab):
    host = lab.host("locked", image="toolchain", gpus=[RTX_3090], secure_boot=True)
    lab.mirror.add_driver(OLD)
    host.run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -keyout site.key -outform DER -out site.der")
    wishes = {
        "nvidia_driver_version": OLD,
        "nvidia_driver_signing_key": "/root/site.key",
        "nvidia_driver_signing_certificate": "/root/site.der",
    }
    refused = provision(host, **wishes).expect(3, "refused", "secure-boot")
    assert "mokutil --import /root/site.der" in refused.problems["secure-boot"]["fix"]
    assert not host.exists("/var/lib/bench-site")
    host.enroll(host.read_bytes("/root/site.der"))
    host.reboot()

    provision(host, **wishes).expect(0, "changed")

    assert (loaded(host), host.run("modinfo -F signer nvidia").stdout) == (OLD, "site\n")
    host.run("rm /etc/dkms/framework.conf.d/bench-site.conf")
    assert plan(host, **wishes).actions == ["configure"]
    host.run("strip --strip-debug $(modinfo -F filename nvidia)")  # This cuts the signature off.
    assert "not signed" in plan(host, **wishes).plan["steps"][-1]["reason"]
