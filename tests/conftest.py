import os

import pytest

# Before anything imports pygame or Numba. Compiled code checks no bounds unless told to.
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
