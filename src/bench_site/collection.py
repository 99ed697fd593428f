"""Find the Ansible collection that belongs to this package, and make its shared code importable."""

import os
import sys
from types import ModuleType


def collection_root() -> str:
    """The checkout when run from one, else the copy that the wheel carries."""
    parent = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    checkout = os.path.dirname(parent)
    if os.path.basename(parent) == "src" and os.path.isfile(os.path.join(checkout, "galaxy.yml")):
        return checkout
    return os.path.join(parent, "ansible_collections", "bench_site", "gpu")


def mount_plugins() -> None:
    """Mount the collection's `plugins/` folder as the package `bench_site_gpu`."""
    package = ModuleType("bench_site_gpu")
    package.__path__ = [os.path.join(collection_root(), "plugins")]
    sys.modules.setdefault(package.__name__, package)


def version() -> str:
    with open(os.path.join(collection_root(), "galaxy.yml"), encoding="utf-8") as file:
        return next(line.split()[1] for line in file if line.startswith("version:"))
