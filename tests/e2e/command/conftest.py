import pytest
from command import Scripted, User


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


@pytest.fixture
def scripted(tmp_path):
    return Scripted(tmp_path)
