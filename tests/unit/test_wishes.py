import subprocess
import sys
from pathlib import Path

import pytest
from bench_site_gpu.module_utils.problems import ProblemError
from bench_site_gpu.plugin_utils import catalog, host_python, secrets, wishes


def read(**variables):
    return wishes.read(variables.get)


@pytest.mark.parametrize(
    ("given", "version"),
    [
        (580, "580"),
        (" AUTO ", "auto"),
        (418.43, "418.43"),
        (440.1, "440.100"),
        (450.8, "450.80.02"),
        ("450.80", "450.80.02"),
        ("620.70.06", "620.70.06"),
    ],
)
def test_versions(given, version):
    assert read(nvidia_driver_version=given)["nvidia_driver_version"] == version


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"nvidia_driver_version": 510.6}, "Quote it"),
        ({"nvidia_driver_version": "550.163.1"}, '"550.163.01"'),
        ({"nvidia_driver_version": "latest"}, "a branch such as"),
        ({"nvidia_driver_version": "550; reboot"}, "a branch such as"),
        ({"gpu_stack": "nvida"}, "did you mean nvidia"),
        ({"gpu_reboot": "maybe"}, "true or false"),
        ({"gpu_ignore": [3600.0]}, "quoted PCI addresses"),
        ({"nvidia_driver_sha256": "abc"}, "64 hexadecimal"),
        ({"nvidia_driver_signing_key": "/root/$(id).key"}, "a full path"),
        ({"nvidia_driver_signing_key": "/root/site.key"}, "Set both"),
        ({"nvidia_driver_runfile": "driver.run"}, "full version"),
        ({"nvidia_driver_runfile": "NVIDIA-Linux-x86_64-418.43.run", "nvidia_driver_version": 580}, "agree"),
        ({"gpu_catalog": {"nvidia": {"branches": {"620": {"releases": [620.7]}}}}}, "quoted text"),
        ({"gpu_catalog": {"nvidia": {"branches": {"620": {}}}}}, "with the key releases"),
        ({"gpu_catalog": {"nvida": {}}}, "without the key nvida"),
    ],
)
def test_bad_values_are_explained(variables, said):
    with pytest.raises(ProblemError) as raised:
        read(**variables)

    problem = raised.value.problem
    assert problem["code"] == "bad-variable"
    assert said in problem["message"] + problem["fix"]


def test_a_misspelt_variable_is_pointed_out_and_other_roles_variables_are_not():
    ours = ["nvidia_driver_version", "gpu_plan", "gpu_plan_reuse", "gpu_run", "gpu_benchmark_hosts"]
    others = ["nvidia_driver_branch", "nvidia_driver_skip_reboot", "nvidia_docker_version", "gpu_count"]

    found = wishes.misspellings([*ours, *others, "nvidia_driver_verison", "benchmark_suite"])

    assert [problem["fix"] for problem in found] == [
        "Did you mean benchmark_suites?",
        "Did you mean nvidia_driver_version?",
    ]


def test_a_runfile_s_name_gives_its_version():
    runfile = "https://example.org/NVIDIA-Linux-x86_64-550.163.01-no-compat32.run?token=1"

    assert read(nvidia_driver_runfile=runfile)["nvidia_driver_version"] == "550.163.01"


def test_the_shipped_catalog_has_the_shape_that_overrides_are_held_to():
    shipped = catalog.load()

    catalog.check(shipped)
    assert set(shipped["nvidia"]["preferred_branches"]) <= set(shipped["nvidia"]["branches"])


@pytest.mark.parametrize("setting", ["https://ada:p@ss@example.org/nv/", "https://example.org/d.run?sig=p@ss"])
def test_credentials_are_hidden_and_found_again(setting):
    source = setting + ("550/x.run" if setting.endswith("/") else "")

    hidden = secrets.redact(source)

    assert "p@ss" not in hidden
    assert secrets.reveal(hidden, [None, 3, setting]) == source


@pytest.mark.parametrize(
    ("pythons", "core", "code"),
    [
        (["2.7"], "2.19.1", "python-too-old"),
        (["3.6", "2.7"], "2.19.1", "python-too-old"),
        (["3.8"], "2.20.0", "python-too-old"),
        (["3.8"], "2.19.1", None),
        (["2.7"], "2.16.20", None),
        (["3.5"], "2.16.20", "python-missing"),
        ([], "2.19.1", "python-missing"),
    ],
)
def test_a_host_s_python_decides_its_engine(pythons, core, code):
    problem = host_python.explain("".join(f"bench-site-python {python}\r\n" for python in pythons), core, None)

    assert (problem and problem["code"]) == code


def test_argument_specs_and_tables_are_up_to_date():
    generator = Path(__file__).parents[2] / "tools/generate.py"

    done = subprocess.run([sys.executable, generator, "--check"], capture_output=True, text=True)

    assert done.returncode == 0, f"Run tools/generate.py:\n{done.stdout}{done.stderr}"
