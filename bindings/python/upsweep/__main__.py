"""The `upsweep` command, which is a program inside the package."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from . import _native


def main() -> NoReturn:
    package = Path(_native.__file__).parent
    if sys.platform == "win32":  # It cannot replace a process.
        sys.exit(subprocess.call([package / "upsweep.exe", *sys.argv[1:]]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would too.
    os.execv(package / "bin" / "upsweep", ["upsweep", *sys.argv[1:]])


if __name__ == "__main__":
    main()
