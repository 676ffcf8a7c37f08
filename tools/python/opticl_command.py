"""Starts the `opticl` program that came with the package, without importing the package."""
import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and a program that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "opticl", "bin", "opticl"), ["opticl", *sys.argv[1:]])
