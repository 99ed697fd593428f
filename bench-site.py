#!/usr/bin/env python3
"""Run bench-site from a checkout. The first start sets up its environment, in the user's cache.

This file and what it imports run on Python 3.6, with the standard library only.
"""

import os
import sys

if sys.version_info < (3, 6):
    sys.stderr.write("bench-site needs Python 3.6 or later to start. Run: python3 bench-site.py\n")
    sys.exit(2)

if "SUDO_UID" in os.environ:
    sys.dont_write_bytecode = True  # Root's files in the checkout would be in its owner's way.
sys.path.insert(0, os.path.join(os.path.dirname(os.path.realpath(__file__)), "src"))

if __name__ == "__main__":
    from bench_site.bootstrap.launcher import launch

    sys.exit(launch(os.path.realpath(__file__), sys.argv[1:]))
