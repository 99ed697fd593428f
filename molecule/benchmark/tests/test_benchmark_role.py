import json

FOLDER = "/home/admin/.cache/bench-site/tf_cnn-node"


def test_the_venv_package_is_installed(host):
    assert host.package("python3.11-venv").is_installed


def test_tensorflow_loads_from_the_recorded_environment(host):
    venv = json.loads(host.file(f"{FOLDER}/installed.json").content_string)["venv"]["name"]
    assert (
        host.check_output(f"{FOLDER}/{venv}/bin/python -B -c 'import tensorflow as t; print(t.__version__)'")
        == "2.20.0"
    )


def test_the_folder_holds_one_of_each_part_and_no_download(host):
    assert sorted(name.split("-")[0] for name in host.file(FOLDER).listdir()) == ["installed.json", "source", "venv"]


def test_everything_belongs_to_the_login_user_although_the_play_became_root(host):
    assert host.check_output("find /home/admin/.cache ! -user admin") == ""


def test_the_systems_python_is_untouched(host):
    assert host.run("python3 -c 'import tensorflow'").failed


def test_no_job_process_or_lock_is_left(host):
    assert host.check_output("sudo find /var/tmp/bench-site-jobs-0 -mindepth 1") == ""
    assert host.run("pgrep -f 'job[.]pyz'").rc == 1
    assert not host.file("/var/lib/bench-site/lock").exists
