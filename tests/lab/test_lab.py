"""The stand-ins fail where the real things do. Other tests rely on that."""

import urllib.request

import pytest

from lab import LabError, runfiles

CUDA_STATUS = "python3 -c \"import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))\""
CAP_SYS_MODULE = 1 << 16


def test_a_host_is_cut_off_from_this_machine_and_keeps_its_disk(lab):
    host = lab.host("desk", gpus=["10de:2204"], nouveau=True, desktop=True)
    assert not int(host.run("awk '/CapBnd/{print $2}' /proc/1/status").stdout, 16) & CAP_SYS_MODULE
    assert "default" not in host.run("ip route").stdout
    assert host.exists(f"/boot/vmlinuz-{host.kernel}")
    assert "in use" in host.run("rmmod nouveau", check=False).stderr

    host.write("/etc/modprobe.d/off.conf", "blacklist nouveau\n")
    host.power_cut()
    host.power_on()
    assert host.exists("/sys/module/nouveau"), "the initramfs has no blacklist yet"
    host.run("update-initramfs -u")
    host.reboot()
    assert not host.exists("/sys/module/nouveau")


def test_a_driver_loads_only_with_an_enrolled_key_and_unloads_only_when_idle(lab):
    host = lab.host("node", "toolchain", gpus=["10de:2330"], nvswitches=1, secure_boot=True)
    with pytest.raises(LabError, match="Unable to load"):
        host.install_runfile(runfiles.driver("550.163.01"))
    assert "Key was rejected by service" in host.run("modprobe nvidia", check=False).stderr
    assert host.run("nvidia-smi", check=False).returncode == 9

    host.enroll(host.read_bytes("/var/lib/dkms/mok.pub"))
    clone = host.clone("clone")
    query = "nvidia-smi --query-gpu=pci.bus_id,driver_version --format=csv,noheader"
    assert clone.run(query).stdout == "00000000:01:00.0, 550.163.01\n"
    assert clone.run(CUDA_STATUS).stdout == "802\n"
    clone.run("nvidia-persistenced")
    assert "in use" in clone.run("modprobe -r nvidia-uvm nvidia", check=False).stderr
    clone.run("kill $(cat /run/nvidia-persistenced/*.pid)")
    clone.wait_for("modprobe -r nvidia")


def test_the_mirror_answers_the_controller_over_https_and_logs_it(lab):
    lab.mirror.add("a", "text")
    fetch = f"import urllib.request as u; print(u.urlopen('{lab.mirror.https_url}/a').read())"
    assert lab.run("python3", "-c", fetch).stdout == "b'text'\n"
    assert urllib.request.urlopen(f"{lab.mirror.url}/a").read() == b"text"
    assert lab.mirror.requests == [("GET", "/a", 200)] * 2
