"""Run the real `bench-site` command in a folder, home and state of its own."""

from .scripted import Scripted
from .user import ROOT, User, closed_port, codes, wait_for

__all__ = ["ROOT", "Scripted", "User", "closed_port", "codes", "wait_for"]
