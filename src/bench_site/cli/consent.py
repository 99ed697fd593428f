"""The questions that only a person can answer."""

from ..hosts import Host
from . import summary, terminal


def to_changes(hosts: list[Host], *, yes: bool, per_host: bool) -> bool:
    summary.show_steps(terminal.messages(), hosts, per_host=per_host)
    if yes or not terminal.is_interactive():
        return yes
    warned = [host for host in hosts if host.problems]
    summary.show_problems(terminal.messages(), warned, None)
    return terminal.ask(f"Make these changes on {summary.count(len(hosts), 'host')}?")


def to_keys(fingerprints: dict[str, str]) -> bool:
    terminal.say("These hosts' ssh keys are not known yet:", "bold")
    width = max(map(len, fingerprints))
    for name, fingerprint in fingerprints.items():
        terminal.say(f"  {name:<{width}}  {fingerprint}")
    return terminal.ask("Trust them, and add them to your known hosts?")
