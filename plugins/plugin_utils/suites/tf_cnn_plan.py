"""Choose the TensorFlow that a host can run, and plan the virtual environment and the source for it."""

from __future__ import annotations

import hashlib
from typing import Any

from ...module_utils.problems import ProblemError, error, warning
from ...module_utils.versions import key as numbers
from .. import tensorflow
from ..plan import Problem, RolePlan
from ..secrets import redact
from ..tensorflow import Release
from .base import Host

_USE_CPU = "set benchmark_device to cpu"


def plan(role: RolePlan, host: Host) -> None:
    found = host.fact("benchmark", "tf_cnn")
    if not found:
        message = "The login user's Pythons and benchmark folder could not be read."
        role.problems.append(
            error("tf-unknown-state", message, "Check that the user can log in and read benchmark_dir.")
        )
        return
    wanted_gpus = host.wishes["benchmark_tf_cnn_gpu_count"]
    if host.measured_gpus and wanted_gpus != "all" and wanted_gpus > len(host.gpus):
        message = f"benchmark_tf_cnn_gpu_count is {wanted_gpus}, and the host has {len(host.gpus)}."
        role.problems.append(error("too-few-gpus", message, "Lower it for this host, or set it to all."))

    release, python, problems = _choose(host, found)
    role.problems.extend(problems)
    if python is None:
        return
    package = host.wishes["benchmark_tf_package"] or release.package(host.device)
    source = host.wishes["benchmark_tf_cnn_source"] or tensorflow.source_url(release.version)
    details = role.details["tf_cnn"] = {
        "folder": found["folder"],
        "archive": found["folder"] + "/download",
        "packages": [],
        "venv": {
            "python": python["path"],
            "python_version": python["version"],
            "install": [package, *release.companions],
        },
        "source": {"from": _identity(source)},
        "source_url": tensorflow.source_url(release.version),
    }

    if reason := _why_venv(found["parts"].get("venv"), details["venv"]):
        if not python["venv"]:
            _plan_venv_package(role, host, python)
        role.step("install-tensorflow", f"install {package} on Python {python['version']}: it {reason}")
        role.download(package, release.download_mb(host.device))
        _check_room(role, found, 4 * release.download_mb(host.device))
    if reason := _why_source(found["parts"].get("source"), details["source"], host):
        role.step("install-tf-cnn", f"install tf_cnn_benchmarks: it {reason}")
        role.download("tf_cnn_benchmarks", 1)
    if role.steps and not found["writable"]:
        message = f"{host.fact('user', 'name')} cannot write to {found['folder']}."
        role.problems.append(error("benchmark-dir", message, "Set benchmark_dir to a folder of that user's."))


def _identity(source: str) -> str:
    """Tells one source from another, without putting a mirror's password or token on the host."""
    return hashlib.sha256(redact(source).encode()).hexdigest()


def _choose(host: Host, found: dict[str, Any]) -> tuple[Release, dict[str, Any] | None, list[Problem]]:
    """The release in use or the newest, of those that fit; else the newest with a Python, and its problems."""
    version = host.wishes["benchmark_tf_version"]
    releases = tensorflow.RELEASES if version == "auto" else (tensorflow.release(version),)
    choices = [
        (release, python, _problems(release, host, found))
        for release in releases
        if (python := _python_for(release, host, found))
    ]
    if not choices:
        return releases[0], None, [_no_python(releases, host, found)]
    in_use = found["parts"].get("venv", {}).get("wanted", {}).get("install", [])
    fitting = [choice for choice in choices if not choice[2]]
    return max(fitting, key=lambda choice: choice[0].package(host.device) in in_use, default=choices[0])


def _python_for(release: Release, host: Host, found: dict[str, Any]) -> dict[str, Any] | None:
    fitting = [python for python in found["pythons"] if not release.pythons or python["version"] in release.pythons]
    if not fitting and host.wishes["benchmark_tf_package"] and host.wishes["benchmark_tf_python"]:
        fitting = found["pythons"]  # The user's own build, for the user's own Python.
    in_use = found["parts"].get("venv", {}).get("wanted", {}).get("python")
    fitting = sorted(fitting, key=lambda python: (python["path"] == in_use, python["venv"], numbers(python["version"])))
    return fitting[-1] if fitting else None


def _no_python(releases: tuple[Release, ...], host: Host, found: dict[str, Any]) -> Problem:
    fitting = sorted({python for release in releases for python in release.pythons}, key=numbers)
    needs = f"Python {fitting[0]} to {fitting[-1]}" if fitting else "Python 3"
    name = f"TensorFlow {releases[0].version}" if len(releases) == 1 else "TensorFlow"
    has = "the host has " + (
        ", ".join(f"{python['version']} ({python['path']})" for python in found["pythons"]) or "none"
    )
    if host.wishes["benchmark_tf_python"] and not found["pythons"]:
        has = f"{host.wishes['benchmark_tf_python']} is missing or is not Python 3"
    fix = "Install such a Python and set benchmark_tf_python to its path"
    return error(
        "tf-no-python",
        f"{name} needs {needs}, and {has}.",
        fix + (", or set benchmark_tf_version to auto." if len(releases) == 1 else "."),
    )


def _problems(release: Release, host: Host, found: dict[str, Any]) -> list[Problem]:
    if host.wishes["benchmark_tf_package"]:
        return []  # What the user's own build needs is not known. The run still has to prove its device.
    name = f"TensorFlow {release.version}"
    own_build = "Set benchmark_tf_package and benchmark_tf_version to a build that does"
    if host.fact("arch") != "x86_64" and (host.device == "gpu" or numbers(release.version) < (2, 10)):
        message = f"{name} has no {host.device.upper()} build for {host.fact('arch')}."
        return [error("tf-unsupported-arch", message, "Set benchmark_tf_package and benchmark_tf_version to one.")]
    for gpu in host.training_gpus:
        unfit = release.cuda and gpu["arch"] in tensorflow.GENERATIONS - set(release.cuda.generations)
        if gpu["vendor"] != "nvidia" or unfit:
            message = f"{name} does not support the {gpu['name']}."
            return [error("tf-unsupported-gpu", message, f"{own_build}, or {_USE_CPU}.")]
    if release.cuda is None:
        known = ", ".join(known.version for known in tensorflow.RELEASES)
        message = f"{name} is not known here, so its Python, CUDA and benchmark source are unchecked."
        return [warning("tf-unknown-version", message, f"If it fails, set benchmark_tf_version to one of {known}.")]
    return _cuda_problems(name, release.cuda, host, found) if host.measured_gpus else []


def _cuda_problems(name: str, cuda: tensorflow.Cuda, host: Host, found: dict[str, Any]) -> list[Problem]:
    problems = []
    # With neither a wish nor a driver, the one to be installed is the newest that the card has.
    driver = numbers(host.wishes["nvidia_driver_version"]) or numbers(host.fact("nvidia", "loaded_version") or "")
    if driver and driver < numbers(cuda.driver)[: len(driver)]:
        message = f"{name} uses CUDA {cuda.version}, which needs driver {cuda.driver} or later, not {driver[0]}."
        fix = f"Raise nvidia_driver_version, choose an older benchmark_tf_version, or {_USE_CPU}."
        problems.append(error("tf-driver-too-old", message, fix))
    missing = [library for library in cuda.host_libraries if library not in found["libraries"]]
    if missing:
        message = (
            f"{name} needs CUDA {cuda.version} and cuDNN on the host, and {' and '.join(missing)} cannot be found."
        )
        newest = tensorflow.RELEASES[0]
        fix = (
            f"Install them and run ldconfig; or use TensorFlow {newest.version}, which brings its own CUDA "
            f"and needs Python {newest.pythons[0]} to {newest.pythons[-1]}; or {_USE_CPU}."
        )
        problems.append(error("tf-needs-cuda", message, fix))
    return problems


def _why_venv(have: dict[str, Any] | None, wanted: dict[str, Any]) -> str | None:
    if have is None:
        return "is not installed"
    if have["wanted"] != wanted:
        return "replaces another TensorFlow or Python"
    if not have["intact"]:
        return "was changed since it was installed"
    return None if have["python_version"] == wanted["python_version"] else "no longer starts"


def _why_source(have: dict[str, Any] | None, wanted: dict[str, Any], host: Host) -> str | None:
    if have is None:
        return "is not installed"
    checksum = host.wishes["benchmark_tf_cnn_source_sha256"]
    same = have["found"]["sha256"] == checksum if checksum else have["wanted"] == wanted
    if not same:
        return "is of another revision"
    return None if have["intact"] else "was changed since it was installed"


def _plan_venv_package(role: RolePlan, host: Host, python: dict[str, Any]) -> None:
    """Debian and its kin ship Python's `venv` module apart."""
    if host.fact("os", "family") != "debian" or not python["path"].startswith("/usr/bin/"):
        message = f"{python['path']} lacks the modules venv and ensurepip."
        role.problems.append(
            error("tf-no-venv", message, "Install them, or set benchmark_tf_python to another Python.")
        )
        return
    package = f"python{python['version']}-venv"
    role.details["tf_cnn"]["packages"] = [package]
    role.step("install-venv-package", f"install {package}")
    role.download(package, 3)
    role.needs_root = True


def _check_room(role: RolePlan, found: dict[str, Any], needed_mib: int) -> None:
    if found["free_mib"] < needed_mib:
        message = f"TensorFlow needs about {needed_mib} MiB in {found['folder']}, and {found['free_mib']} MiB are free."
        role.problems.append(error("benchmark-disk-full", message, "Free some space, or set benchmark_dir."))


def check_wishes(wishes: dict[str, Any]) -> None:
    if wishes["benchmark_tf_package"] and wishes["benchmark_tf_version"] == "auto":
        raise ProblemError(
            "bad-variable",
            "benchmark_tf_package is set, and benchmark_tf_version is not.",
            "Set benchmark_tf_version to the package's version: it decides which tf_cnn_benchmarks fits.",
        )
    if wishes["benchmark_tf_cnn_source"] and wishes["benchmark_tf_version"] == "auto":
        raise ProblemError(
            "bad-variable",
            "benchmark_tf_cnn_source is set, and benchmark_tf_version is not.",
            "Set benchmark_tf_version to the TensorFlow that this source is for.",
        )
    if wishes["benchmark_device"] == "cpu" and wishes["benchmark_tf_cnn_gpu_count"] not in (1, "all"):
        raise ProblemError(
            "bad-variable",
            f"benchmark_tf_cnn_gpu_count is {wishes['benchmark_tf_cnn_gpu_count']}, and benchmark_device is cpu.",
            "Remove one of the two.",
        )
