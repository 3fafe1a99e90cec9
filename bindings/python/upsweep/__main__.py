"""The `upsweep` command, which is a program inside the package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import _native


def main() -> NoReturn:
    program = Path(_native.__file__).parent / "bin" / "upsweep"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would too.
    os.execv(program, ["upsweep", *sys.argv[1:]])


if __name__ == "__main__":
    main()
