"""The benchmarks on lab hosts, over ssh: through the command and under plain Ansible."""

import base64
import json
import signal

import pytest
from benchmark_kit import downloads
from benchmark_kit import gpu as stand_in
from lab import finish, images

DRIVER = "550.163.01"
POCL = ["pocl-opencl-icd", "ocl-icd-libopencl1"]
FOLDER = "/home/guest/.cache/bench-site/tf_cnn-node"
TRAINING = "pgrep -f 'tf_cnn_benchmarks[.]py'"
ANY_JOB = "pgrep -f 'job[.]pyz|tf_cnn_benchmarks[.]py'"
PASSWORD = "mirror-secret-7731"
# A package index that asks for a password.
INDEX = """
import http.server, sys

class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + sys.argv[1]:
            super().do_GET()
        else:
            self.send_error(401)

http.server.test(Handler, port=8000, bind="127.0.0.1")
"""


def bench(node, *arguments, command="bench", **variables):
    """The exit code, and what the command says of the host."""
    lab = node.lab
    suite = {
        "ansible_user": "guest",
        "benchmark_suites": "tf_cnn",
        "benchmark_tf_version": "2.20",
        "benchmark_tf_cnn_source": f"{lab.mirror.https_url}/benchmarks.tar.gz",
        "benchmark_pip_index": f"http://me:{PASSWORD}@127.0.0.1:8000/",
    }
    lab.inventory([node], **suite | variables)
    if command is None:
        return None
    done = lab.cli(command, "--json", *["--yes"] * (command != "plan"), *arguments)
    print(done)
    return done.returncode, done.json["hosts"]["node"]


def codes(report):
    return [problem["code"] for problem in report["problems"] if problem["severity"] == "error"]


@pytest.fixture(scope="module")
def node(module_lab, tmp_path_factory):
    """Two GPUs with a driver, and a package index; the suite is prepared for a user with no sudo."""
    image = images.toolchain().with_packages("python3-venv", *POCL)
    host = module_lab.host("node", image, gpus=["10de:2204", "10de:2204"])
    host.install_runfile(module_lab.mirror.add_driver(DRIVER))
    host.run("nvidia-smi")
    downloads.source(module_lab.mirror.folder)
    for wheel in downloads.wheels(tmp_path_factory.mktemp("wheels")).iterdir():
        host.write(f"/srv/index/{wheel.name.split('-')[0].replace('_', '-')}/{wheel.name}", wheel.read_bytes())
    login = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
    host.run(["systemd-run", "--working-directory=/srv/index", "python3", "-c", INDEX, login])
    host.first_run = bench(host, "-vvv", benchmark_suites="quick,tf_cnn", benchmark_tf_cnn_gpu_count="all")
    return host


def test_an_invalid_result_is_stored_and_fails_the_host_and_the_next_suite_still_runs(node):
    exit_code, report = node.first_run
    assert (exit_code, report["status"], codes(report)) == (1, "failed", ["opencl-no-device"] * 2)
    stored = node.lab.cli("history", "--json").json["hosts"]["node"]["results"]
    quick = [(result["valid"], result["value"]) for result in stored if result["suite"] == "quick"]
    assert quick == [(False, None)] * 8
    (trained,) = [result for result in stored if result["suite"] == "tf_cnn"]
    assert (trained["valid"], trained["device"], trained["gpu_count"], trained["batch_size"]) == (True, "gpu", 2, 64)


def test_the_mirrors_password_is_in_no_log_and_no_file(node):
    assert node.run(["grep", "-rl", PASSWORD, "/home", "/tmp", "/var/tmp", "/var/log"], check=False).stdout == ""
    assert PASSWORD not in node.run("journalctl").stdout
    written = [path for path in node.lab.state_dir.rglob("*") if path.is_file()]
    assert written and not [path for path in written if PASSWORD.encode() in path.read_bytes()]


def test_quick_measures_each_gpu_that_opencl_lists(node, tmp_path):
    node.write("/opt/opencl/libOpenCL.so.1", stand_in.build_opencl(tmp_path).read_bytes())
    listed = "STANDIN_GPUS=0000:02:00.0=healthy,0000:01:00.0=healthy"
    node.write("/etc/environment", f"LD_LIBRARY_PATH=/opt/opencl\n{listed}\n")
    exit_code, report = bench(node, benchmark_suites="quick", ansible_ssh_args="-o ControlPath=none")
    assert (exit_code, report["status"]) == (0, "ok")
    assert [result["gpu"] for result in report["results"]] == ["0000:01:00.0"] * 4 + ["0000:02:00.0"] * 4


def test_another_runs_lock_refuses_the_host(node):
    node.write("/var/lib/bench-site/lock", json.dumps({"id": "other", "owner": "bob@desk", "since": "Monday"}))
    try:
        exit_code, report = bench(node)
        assert (exit_code, report["status"], codes(report), report["results"]) == (3, "refused", ["host-locked"], [])
        taken = bench(node, "--take-lock", ansible_user="admin", benchmark_suites="quick", benchmark_device="cpu")
        assert taken[0] == 0
        assert not node.exists("/var/lib/bench-site/lock")
    finally:
        node.run("rm -f /var/lib/bench-site/lock")


def test_ctrl_c_leaves_no_process_and_no_job(node):
    bench(node, command=None, benchmark_tf_cnn_batches=10**6)
    process = node.lab.start("bench-site", "bench", "--json")
    node.wait_for(TRAINING)
    process.send_signal(signal.SIGINT)
    assert finish(process).returncode == 1
    assert not node.succeeds(ANY_JOB)
    assert node.run("ls -A /var/tmp/bench-site-jobs-$(id -u guest)").stdout == ""


def test_plan_notices_damage_and_a_failed_repair_names_its_cause_and_remove_clears_up(node):
    node.run(f"rm -r {FOLDER}/venv-*/lib/*/site-packages/tf_keras; echo >> $(echo {FOLDER}/source-*/*.py)")
    node.run("dpkg --remove python3-venv python3.11-venv")
    _, report = bench(node, command="plan")
    actions = [step["action"] for step in report["plan"]["steps"] if step["role"] == "benchmark"]
    assert actions == ["install-venv-package", "install-tensorflow", "install-tf-cnn"]

    node.run("apt-get install --yes python3.11-venv")
    exit_code, report = bench(node, benchmark_pip_index="http://me:wrong-secret@127.0.0.1:8000/")
    assert (exit_code, codes(report)) == (1, ["tf-install-failed"])
    assert "wrong-secret" not in json.dumps(report)

    node.write("/home/guest/.cache/bench-site/mine", "")
    role = {"name": "bench_site.gpu.benchmark", "tasks_from": "remove"}
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"include_role": role}]}
    node.run("nvidia-uninstall --silent")  # Else removal would plan for the driver too, and guest is not root.
    done = node.lab.playbook([play])
    assert done.returncode == 0, done
    assert node.run("ls -A /home/guest/.cache/bench-site").stdout == "mine\n"


def test_plain_ansible_measures_a_host_with_no_gpu_only_if_it_is_named(lab):
    for name in ("named", "listed", "matched"):
        lab.host(name)
    lab.inventory(ansible_user="guest", gpu_benchmark_hosts=["listed"])
    done = lab.playbook("bench_site.gpu.bench", "--limit", "named:gpu")
    assert done.returncode == 0, done
    assert done.stdout.count("quick sha256_rate on cpu: ") == 2
    assert '[matched] => {\n    "msg": "This host has no GPU.' in done.stdout


def test_both_suites_run_from_python_2_7_and_the_second_engine(lab, tmp_path):
    host = lab.host("old", images.bare().with_packages(*POCL).with_only_python("2.7").with_python("3.9"))
    for wheel in downloads.wheels(tmp_path).iterdir():
        host.write(f"/srv/my wheels/{wheel.name}", wheel.read_bytes())
    lab.inventory(
        ansible_user="guest",
        ansible_python_interpreter="/usr/bin/python2.7",
        benchmark_tf_version="2.20",
        benchmark_tf_cnn_source=downloads.source(tmp_path),
        benchmark_pip_wheels="/srv/my wheels",
    )
    done = lab.cli("bench", "--suite", "quick,tf_cnn", "--limit", "old", "--yes", "--json", online=True)
    assert done.returncode == 0, done
    results = done.json["hosts"]["old"]["results"]
    metrics = ["compute", "memory_bandwidth", "host_to_device", "device_to_host", "throughput"]
    assert [result["metric"] for result in results] == metrics
    stored = lab.cli("history", "--log", results[0]["id"], "--json").json["hosts"]["old"]["results"][0]
    assert stored["context"]["facts"]["python"]["version"].startswith("2.7")
