"""Runs real jobs on this machine, in a folder of the test's, and makes up the facts around them."""

import time
import uuid

from bench_site_gpu.module_utils.benchmark import jobs
from bench_site_gpu.plugin_utils import wishes as all_wishes

RUN = {"id": "run-1", "owner": "tester"}
PATIENCE = 300


def wishes(**given):
    return all_wishes.read(given.get)


def gpu(bus_id="0000:01:00.0", arch="ampere", **more):
    return {"vendor": "nvidia", "bus_id": bus_id, "name": "GeForce", "arch": arch, "memory_mib": 24576, **more}


def start(root, cases, secrets=None, **spec):
    """Other tests may be measuring this machine, so by default the job waits for them."""
    job = jobs.Job(str(root / "jobs"), uuid.uuid4().hex)
    job.start({"run": RUN, "lease": 0, "queue": PATIENCE, "cases": cases, **spec}, secrets or {})
    return job


def finish(job):
    """The job's outcomes and its problems."""
    assert job.wait(PATIENCE)
    problems = job.settle()
    return job.outcomes(), problems


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def stand_in_smi(folder, monkeypatch, script="exit 0"):
    path = folder / "bin/nvidia-smi"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(path.parent), prepend=":")
