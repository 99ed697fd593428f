"""A desktop's session is never stopped: the driver changes at a boot that its owner chooses."""

import pytest
from driver_kit.runs import NEW, OLD, RTX_3090, driver_files, loaded, plan, provision


@pytest.fixture(scope="module")
def desktop(module_lab):
    return module_lab.host("desk", image="toolchain", gpus=[RTX_3090], nouveau=True, desktop=True)


def x_server(host):
    return host.run("systemctl is-active display-manager && pidof Xorg").stdout


def test_a_failure_at_boot_restores_the_display_driver(desktop):
    desktop.lab.mirror.add_driver(NEW, broken_cuda=True)
    desktop.log_in("alice")
    before, session, boot = driver_files(desktop), x_server(desktop), desktop.boot_id

    waiting = provision(desktop).expect(4, "reboot-needed", "reboot-by-hand")

    assert "alice" in waiting.problems["reboot-by-hand"]["message"]
    assert (x_server(desktop), desktop.boot_id) == (session, boot)
    assert provision(desktop).expect(4, "reboot-needed").actions == ["reboot"]

    desktop.reboot()

    assert x_server(desktop)
    assert desktop.exists("/sys/module/nouveau")
    assert driver_files(desktop) == before
    told = plan(desktop).expect(0, "pending", "last-switch-failed")
    assert "CUDA does not initialise" in told.problems["last-switch-failed"]["message"]


def test_the_owner_reboots_and_the_same_command_carries_on(desktop):
    desktop.lab.mirror.add_driver(OLD)
    desktop.log_in("alice")
    provision(desktop, nvidia_driver_version=OLD).expect(4, "reboot-needed")
    assert loaded(desktop) is None

    desktop.reboot()

    assert loaded(desktop) == OLD
    assert x_server(desktop)
    provision(desktop, nvidia_driver_version=OLD).expect(0, "ok")


def test_plan_notices_that_the_display_module_would_not_load_at_boot(desktop):
    path = "/etc/modules-load.d/bench-site-nvidia.conf"
    desktop.run(["mv", path, "/root/hidden"])

    planned = plan(desktop)

    desktop.run(["mv", "/root/hidden", path])
    assert planned.actions == ["configure"]


def test_a_switch_that_is_no_longer_wanted_is_called_off(desktop):
    desktop.lab.mirror.add_driver(NEW)
    before = driver_files(desktop)
    provision(desktop, "--no-reboot", nvidia_driver_version=NEW).expect(4, "reboot-needed")

    assert provision(desktop, nvidia_driver_version=OLD).expect(0, "changed").actions == ["disarm"]

    assert driver_files(desktop) == before


def test_interrupt_work_allows_the_reboot(desktop):
    desktop.log_in("alice")

    provision(desktop, "--interrupt-work", nvidia_driver_version=NEW).expect(0, "changed")

    assert loaded(desktop) == NEW
    assert x_server(desktop)
