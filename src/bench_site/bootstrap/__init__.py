"""Set up the Python environments that bench-site runs in. All of it runs on Python 3.6, with the standard library."""
