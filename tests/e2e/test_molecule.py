import re

import pytest
from lab import images
from lab.system import ROOT

SCENARIOS = sorted(path.parent.name for path in ROOT.glob("molecule/*/molecule.yml"))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(lab, scenario):
    images.bare()  # Skips here, with the reason, where no image can be built.
    options = {"cwd": ROOT, "online": True, "env": {"NO_COLOR": "1", "PYTEST_ADDOPTS": ""}}
    molecule = ["molecule", "--base-config", ROOT / ".config/molecule/config.yml"]
    try:
        done = lab.run(*molecule, "test", "--scenario-name", scenario, **options)
    finally:
        for folder in lab.folder.glob("ansible/tmp/molecule.*/lab"):
            lab.run("python", "-m", "lab", "down", folder, cwd=ROOT / "tests")
    assert done.returncode == 0, done.output
    # Molecule also succeeds when a scenario has no tests.
    assert re.search(r"\b\d+ passed", done.output), done.output
