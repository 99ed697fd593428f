import pytest
from lab import Lab, Unavailable

import bench_site  # noqa: F401  (mounts the collection's code as bench_site_gpu)


def _lab():
    with Lab() as opened:
        yield opened


lab = pytest.fixture(_lab, name="lab")
module_lab = pytest.fixture(_lab, name="module_lab", scope="module")
session_lab = pytest.fixture(_lab, name="session_lab", scope="session")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"lab", "module_lab", "session_lab"} & set(item.fixturenames):
            item.add_marker("lab")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _skip_if_unavailable())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _skip_if_unavailable())


def _skip_if_unavailable():
    try:
        return (yield)
    except Unavailable as reason:
        pytest.skip(str(reason))
