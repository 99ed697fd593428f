"""The host-side readers, on real output where it is at hand and on small files of our own."""

import base64
import csv
import json
import re
import subprocess
from pathlib import Path

import pytest
from bench_site_gpu.module_utils import commands
from bench_site_gpu.module_utils.nvidia import dkms, initramfs, probe, smi
from bench_site_gpu.module_utils.probes import boot_loader, pci, secure_boot, system

CORPUS = Path(__file__).parents[3] / "shared/corpus"


def corpus(folder):
    if not CORPUS.is_dir():
        pytest.skip("the corpus of real program output is not beside this checkout")
    with (CORPUS / "SOURCES.tsv").open() as stream:
        rows = list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
    found = [(CORPUS / row["file"], json.loads(row["expected"])) for row in rows if row["file"].startswith(folder)]
    assert found
    return found


def lay_out(root, contents):
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(root)


def bus(root, functions):
    contents = {}
    for bus_id, kind, vendor, device in functions:
        contents |= {f"{bus_id}/class": f"0x{kind}00\n", f"{bus_id}/vendor": f"0x{vendor}\n"}
        contents |= {f"{bus_id}/device": f"0x{device}\n"}
    return pci.scan(lay_out(root, contents))


def test_only_compute_gpus_count(tmp_path):
    found = bus(
        tmp_path,
        [
            ("0000:00:02.0", "0300", "8086", "3e92"),  # Intel's integrated graphics
            ("0000:01:00.0", "0300", "10de", "2204"),
            ("0000:01:00.1", "0403", "10de", "1aef"),  # its audio function
            ("0000:02:00.0", "0302", "10de", "2330"),
            ("0000:03:00.0", "0680", "10de", "22a3"),  # an NVSwitch
            ("0000:04:00.0", "0300", "1a03", "2000"),  # a BMC
            ("0000:05:00.0", "0300", "1002", "164e"),  # a Ryzen's integrated graphics
            ("0000:06:00.0", "0300", "1002", "515e"),  # an old server's ES1000
            ("0000:07:00.0", "0300", "1002", "67df"),
            ("0000:08:00.0", "1200", "1002", "74a1"),
            ("0000:09:00.0", "0680", "10de", "03ef"),  # an nForce network bridge
        ],
    )

    assert [gpu["pci_id"] for gpu in found["gpus"]] == ["10de:2204", "10de:2330", "1002:67df", "1002:74a1"]
    assert found["nvswitches"] == 1


def test_real_buses(tmp_path):
    for path, expected in corpus("lspci/"):
        functions = re.findall(r"(?m)^(\S+) .*?\[(\w{4})\]: .*\[(\w{4}):(\w{4})\]", path.read_text())

        found = bus(tmp_path / path.name, functions)

        assert [gpu["pci_id"] for gpu in found["gpus"]] == [expected["pci_id"]] * expected["gpus"]
        assert found["nvswitches"] == expected["nvswitches"]


def test_real_os_releases():
    bases = {
        "centos_7": ("redhat", "rhel", "7"),
        "rocky_8": ("redhat", "rhel", "8"),
        "linuxmint_20": ("debian", "ubuntu", "20.04"),
        "pop_os_22_04": ("debian", "ubuntu", "22.04"),
        "ubuntu_1604": ("debian", "ubuntu", "16.04"),
        "debian_12": ("debian", "debian", "12"),
    }
    for path, expected in corpus("os-release/"):
        found = system.parse_os_release(path.read_text())

        assert (found["id"], found["version"]) == (expected["id"], expected["version_id"])
        base = (found["family"], found["base"], found["base_version"])
        assert "unknown" not in base
        assert base == bases.get(path.name, base)


def test_mint_is_ubuntu_and_an_unknown_system_is_unknown():
    mint = system.parse_os_release('ID=linuxmint\nID_LIKE=ubuntu\nVERSION_ID="20"\nUBUNTU_CODENAME=focal\n')

    assert (mint["base"], mint["base_version"], mint["version"]) == ("ubuntu", "20.04", "20")
    assert system.parse_os_release("ID=arch\n")["family"] == "unknown"


MENU = """
function load_video {
  insmod all_video
}
if [ "${next_entry}" ] ; then
   set default="${next_entry}"
else
   set default="%s"
fi
menuentry 'Ubuntu' --class os $menuentry_id_option 'simple' {
    linux /boot/vmlinuz-6.8.0-50 root=/dev/sda1
}
submenu 'Advanced options' $menuentry_id_option 'advanced' {
    menuentry 'Linux 6.8.0-50' $menuentry_id_option 'new' {
        linux /boot/vmlinuz-6.8.0-50 root=/dev/sda1
    }
    menuentry 'Linux 5.4.0-42, für später' $menuentry_id_option 'old' {
        linux /boot/vmlinuz-5.4.0-42 root=/dev/sda1
    }
}
"""


@pytest.mark.parametrize(
    ("default", "environment", "kernel"),
    [
        ("0", "", "6.8.0-50"),
        ("1>1", "", "5.4.0-42"),
        ("Advanced options>Linux 5.4.0-42, für später", "", "5.4.0-42"),
        ("${saved_entry}", "saved_entry=advanced>old\n", "5.4.0-42"),
        ("${saved_entry}", "", "6.8.0-50"),
        ("0", "saved_entry=advanced>old\nnext_entry=\n", "6.8.0-50"),
        ("0", "next_entry=1>old\n", "5.4.0-42"),
        ("gone", "", "6.8.0-50"),
    ],
)
def test_the_kernel_that_grub_starts_next(tmp_path, default, environment, kernel):
    boot = lay_out(tmp_path, {"grub/grub.cfg": MENU % default, "grub/grubenv": environment})

    assert boot_loader.next_kernel(boot) == kernel


def test_the_kernel_of_a_saved_boot_entry(tmp_path):
    boot = lay_out(
        tmp_path,
        {
            "grub2/grub.cfg": 'set default="${saved_entry}"\ninsmod blscfg\nblscfg\n',
            "grub2/grubenv": "saved_entry=abc-5.14.0-362\n",
            "loader/entries/abc-5.14.0-362.conf": "title Rocky\nlinux /vmlinuz-5.14.0-362\n",
            "loader/entries/abc-5.14.0-427.conf": "title Rocky\nlinux /vmlinuz-5.14.0-427\n",
        },
    )

    assert boot_loader.next_kernel(boot) == "5.14.0-362"


@pytest.mark.parametrize(
    ("variables", "enabled"),
    [
        ({"efivars/SecureBoot-8be4": b"\x06\0\0\0\x01"}, True),
        ({"efivars/SecureBoot-8be4": b"\x06\0\0\0\x00"}, False),
        ({"efivars/SecureBoot-8be4": b"\x06\0\0\0\x01", "efivars/MokSBStateRT-605d": b"\x06\0\0\0\x01"}, False),
        ({"efivars/BootOrder-8be4": b"\x06"}, False),
        ({"systab": b""}, "unknown"),
        ({}, False),
    ],
)
def test_secure_boot(tmp_path, variables, enabled):
    assert secure_boot.enabled(lay_out(tmp_path / "efi", variables)) == enabled


def test_a_pem_certificate_is_found_among_the_enrolled_ones(tmp_path):
    der = bytes(range(200))
    pem = b"-----BEGIN CERTIFICATE-----\n" + base64.encodebytes(der) + b"-----END CERTIFICATE-----\n"
    lay_out(tmp_path, {"efi/mok-variables/MokListRT": b"head" + der, "key": "k", "pem": pem, "other": b"\xff" * 99})
    pairs = [
        (str(tmp_path / key), str(tmp_path / name)) for key, name in [("key", "pem"), ("key", "other"), ("no", "pem")]
    ]

    assert [key["enrolled"] for key in secure_boot.signing_keys(pairs, str(tmp_path / "efi"))] == [True, False]


def test_nvidia_smi_s_rows_among_its_complaints():
    rows = smi.parse(
        "Unable to determine the device handle for GPU 0000:0B:00.0: Unknown Error\n"
        "00000000:3B:00.0, GPU-1, NVIDIA H100 80GB HBM3, 550.90.07, 81559\n"
        "00000001:00:00.0, GPU-2, NVIDIA GB10, 580.95.05, [N/A]\n"
    )

    assert [(row["bus_id"], row["memory_mib"]) for row in rows] == [("0000:3b:00.0", 81559), ("0001:00:00.0", None)]


def test_the_container_toolkit_is_no_driver_package():
    drivers = ["cuda-drivers", "kmod-nvidia-latest-dkms", "libnvidia-compute-535", "nvidia-384", "nvidia-driver-535"]
    others = ["nvidia-container-toolkit", "libnvidia-container1", "nvidia-docker2", "nvidia-driver-local-repo-rhel9"]

    assert probe.driver_packages(dict.fromkeys(drivers + others, "1")) == drivers


def test_the_first_compiler_error_is_the_cause():
    make_log = (
        "cc: warning: -Werror=implicit\n"
        "/var/lib/x/build/common/inc/nv.h:22:10: fatal error: stdarg.h: No such file or directory\n"
        "make[1]: *** [Makefile:1] Error 2\n"
    )

    assert dkms.first_compiler_error(make_log).startswith("common/inc/nv.h:22:10: fatal error: stdarg.h")


@pytest.mark.parametrize("dkms_signs", [True, False])
def test_an_older_dkms_gets_a_build_that_signs_for_it(dkms_signs):
    target = {"version": "550.163.01", "signing": {"key": "/k", "certificate": "/c"}}
    conf = dkms.configuration(target, ["nvidia", "nvidia-uvm"], dkms_signs)

    script = f'kernelver=none\n{conf}\necho "${{MAKE[0]}}|${{STRIP[1]}}|${{BUILT_MODULE_NAME[1]}}"'
    make, strip, name = subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.split("|")

    assert "KERNEL_UNAME=none CC=gcc " in make
    assert (make.endswith("/k /c nvidia-uvm.ko"), strip == "no", name) == (
        not dkms_signs,
        not dkms_signs,
        "nvidia-uvm\n",
    )


def test_a_program_that_hangs_or_is_missing_does_not_stop_us():
    assert commands.run(["sleep", "600"], timeout=0.05).rc == commands.TIMED_OUT
    assert commands.run(["no-such-program-here"]).rc == commands.NOT_FOUND


@pytest.mark.parametrize(
    ("new", "output", "lost"),
    [
        ({"init", "lvm", "cryptsetup"}, "", ""),
        ({"init", "lvm"}, "", "cryptsetup"),
        (set(), "", "init, cryptsetup, lvm"),
        (
            {"init", "lvm", "cryptsetup"},
            "cryptsetup: WARNING: target 'root' not found in /etc/crypttab",
            "an entry in crypttab",
        ),
    ],
)
def test_a_new_initramfs_must_reach_the_root_as_the_old_one_did(new, output, lost):
    assert initramfs.lacks(new, {"init", "lvm", "cryptsetup", "nouveau.ko"}, output) == lost
