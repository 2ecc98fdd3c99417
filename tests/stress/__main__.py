"""`make stress`, or in tests/: `python -m stress [PART ...]`. It needs Linux."""

import os
import sys
from contextlib import chdir
from importlib import import_module
from tempfile import TemporaryDirectory

PARTS = ("steps", "parsers", "misuse", "kills", "writers", "disks", "interrupts", "growth")

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ["OMP_NUM_THREADS"] = "1"  # torch's pool of threads does not survive a fork

if not set(sys.argv[1:]) <= set(PARTS):
    sys.exit(f"the parts are {', '.join(PARTS)}")
for name in sys.argv[1:] or PARTS:
    part = import_module(f".{name}", __package__)
    with TemporaryDirectory(prefix="gridplay-stress-") as scratch, chdir(scratch):
        for finding in part.run():
            print(f"{name}: {finding}", flush=True)
