"""Builds the stand-in OpenCL library."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest


def real_opencl():
    """The path of this machine's libOpenCL. Skips the test unless PoCL is behind it."""
    listing = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True, check=True).stdout
    found = re.search(r"libOpenCL\.so\.1 \(.*64.*\) => (\S+)", listing)
    if not found or not Path("/etc/OpenCL/vendors/pocl.icd").exists():
        pytest.skip("needs PoCL (Debian: pocl-opencl-icd)")
    return found[1]


def build_opencl(folder):
    """Writes libOpenCL.so.1 into `folder`, which is for LD_LIBRARY_PATH."""
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    source, library = Path(__file__).with_name("opencl.c"), folder / "libOpenCL.so.1"
    command = ["gcc", "-shared", "-fPIC", f'-DREAL_LIBRARY="{real_opencl()}"', "-o", library, source, "-ldl"]
    subprocess.run(command, check=True)
    return library
