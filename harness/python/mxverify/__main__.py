"""The `mxverify` command: the native program, which lies inside this package."""

import importlib.util
import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "mxverify"
    # Python code then runs on the torch and Triton that were installed beside this package.
    if importlib.util.find_spec("torch"):
        os.environ.setdefault("MXVERIFY_PYTHON", sys.executable)
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, ["mxverify", *sys.argv[1:]])


if __name__ == "__main__":
    main()
