import pytest

VERSION = "550.163.01"


def test_the_driver_is_loaded_in_place_of_nouveau(host):
    assert host.file("/sys/module/nvidia/version").content_string.strip() == VERSION
    assert not host.file("/sys/module/nouveau").exists


def test_both_gpus_answer(host):
    assert host.check_output("nvidia-smi --query-gpu=driver_version --format=csv,noheader").split() == [VERSION] * 2


def test_dkms_will_rebuild_it(host):
    kernel = host.check_output("uname -r")
    assert host.check_output("dkms status") == f"nvidia/{VERSION}, {kernel}, x86_64: installed"


def test_the_initramfs_keeps_nouveau_out(host):
    assert "bench-site-nvidia.conf" in host.check_output("lsinitramfs /boot/initrd.img-$(uname -r)")


@pytest.mark.parametrize("name", ["nvidia-persistenced", "nvidia-fabricmanager"])
def test_the_services_run(host, name):
    assert host.service(name).is_running
    assert host.service(name).is_enabled


def test_nothing_of_the_switch_is_left_armed(host):
    assert not host.file("/etc/systemd/system/bench-site-nvidia-switch.service").exists
    assert not host.file("/etc/modprobe.d/bench-site-nvidia-switch.conf").exists
    assert not host.file("/var/lib/bench-site/lock").exists
