"""Runs the command line that came with the package."""

import os
import signal
import subprocess
import sys

from ._child import find_binary


def main() -> None:
    """Hand the process over to the lodestar binary."""
    binary = find_binary()
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(binary, [binary, *sys.argv[1:]])
    signal.signal(signal.SIGINT, lambda *_: None)  # the binary gets Ctrl-C too, and reports
    sys.exit(subprocess.call([binary, *sys.argv[1:]]))


if __name__ == "__main__":
    main()
