import os

import pytest

# Before anything imports pygame or Numba. Compiled code checks no bounds unless told to.
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pictures():
    """Undoes `no_pictures` for one test."""


@pytest.fixture
def no_pictures(request, monkeypatch):
    """Drawing takes longer than a tiny run's training."""
    if "pictures" not in request.fixturenames:
        for name in ("save_curve", "save_gif"):
            monkeypatch.setattr(f"gridplay.trainers.trainer.{name}", lambda *arguments: None)
        monkeypatch.setattr("gridplay.trainers.trainer._PICTURES", 0)
