"""The `opline` command, which is a program of its own."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and a recorded program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "opline", ["opline", *sys.argv[1:]])


if __name__ == "__main__":
    main()
