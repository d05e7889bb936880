"""Starts the command, which finds its files from its own place."""

import os
import signal
import sys


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    command = os.path.join(os.path.dirname(__file__), "bin", "lockstep")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
