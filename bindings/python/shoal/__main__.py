"""The `shoal` command of the wheel.

A command that reads or writes tables runs in this process, so that pyarrow serves for Parquet. For
the others this becomes the program in bin/.
"""
import os
import sys
from importlib.util import find_spec

from shoal import _native

IN_THIS_PROCESS = {"import", "run", "export"}


def main() -> int:
    words = sys.argv[1:]
    if words and words[0] in IN_THIS_PROCESS:
        _native.share_symbols()
        return _native.main(list(map(os.fsencode, words)), bool(find_spec("pyarrow")))
    program = os.path.join(os.path.dirname(_native.__file__), "bin", "shoal")
    if os.access(sys.argv[0], os.X_OK):  # The console is to start this script for its statements.
        os.environ["SHOAL_PROGRAM"] = os.path.abspath(sys.argv[0])
    os.execv(program, [program, *words])


if __name__ == "__main__":
    sys.exit(main())
