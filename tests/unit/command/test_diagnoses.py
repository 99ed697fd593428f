import pytest

from bench_site.engine.diagnoses import diagnose
from bench_site.redaction import Redactor


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("ssh: Could not resolve hostname nod1: Name or service not known", "name-not-found"),
        ("ssh: connect to host h port 22: Connection timed out", "connection-timeout"),
        ("Connection timed out during banner exchange", "connection-timeout"),
        ("ssh: connect to host h port 22: No route to host", "no-route"),
        ("Welcome!\r\nme@h: Permission denied (publickey,password).", "login-refused"),
        ("@ WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED! @\r\nHost key verification failed.", "host-key-changed"),
        ("Host key verification failed.", "host-key-unknown"),
        ("kex_exchange_identification: read: Connection reset by peer", "unreachable"),
    ],
)
def test_why_a_host_is_unreachable(said, code):
    problem = diagnose("Look", {"msg": f"Failed to connect to the host via ssh: {said}"}, unreachable=True)
    assert problem["code"] == code
    assert "\n" not in problem["message"]


def test_a_failed_download_is_not_blamed_on_ssh_and_is_cut_short():
    words = {"msg": "Request failed: Connection refused " + "x" * 9000, "stderr": "Traceback\n  File\nOSError: full"}
    problem = diagnose("Fetch", words, unreachable=False)
    assert problem["code"] == "task-failed"
    assert problem["message"].endswith("... OSError: full")
    assert len(problem["message"]) < 400


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("GET https://me:p@ss@mirror/a@b", "GET https://********@mirror/a@b"),
        ("https://mirror/f?access_token=abc&x=1", "https://mirror/f?access_token=********&x=1"),
        ('{"ansible_password": "a b", "user": "me"}', '{"ansible_password": ********, "user": "me"}'),
        ('as JSON: "kn\\"own"', 'as JSON: "********"'),
        ("sudo: a password is required", "sudo: a password is required"),
    ],
)
def test_redaction(text, shown):
    redactor = Redactor()
    redactor.add('kn"own')
    assert redactor.text(text) == shown
