import multiprocessing
import os
import sys

import pytest

# Before anything imports pygame or Numba. Compiled code checks no bounds unless told to.
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--device", default="cuda", help="where the tests marked `gpu` run")
    parser.addoption("--spawn", action="store_true", help="start workers as macOS and Windows do")


def pytest_configure(config):
    if config.getoption("spawn"):
        multiprocessing.set_start_method("spawn", force=True)
    import toys  # noqa: F401 (it registers the games that tests ask for by name)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Workers cannot send a report whose output holds a name that is not Unicode."""
    report = yield
    report.sections = [
        (title, text.encode(errors="replace").decode()) for title, text in report.sections
    ]
    return report


@pytest.fixture(params=[pytest.param("gpu", marks=pytest.mark.gpu)])
def gpu(request):
    """The name of the device to compare with the CPU."""
    import torch

    name = request.config.getoption("device")
    if not torch.get_device_module(name).is_available():
        pytest.skip(f"needs {name}")
    return name


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))


@pytest.fixture
def register(monkeypatch):
    """Registers a Gymnasium id for one test."""
    import gymnasium as gym

    def add(name, entry_point, **kwargs):
        spec = gym.envs.registration.EnvSpec(name, entry_point, kwargs=kwargs)
        monkeypatch.setitem(gym.registry, name, spec)
        return name

    return add


@pytest.fixture
def spawned(monkeypatch):
    """Workers start as on macOS and Windows."""
    monkeypatch.setattr("gridplay.common.workers.processes._can_fork", lambda: False)


@pytest.fixture
def pictures():
    """Undoes `no_pictures` for one test."""


@pytest.fixture
def no_pictures(request, monkeypatch):
    """Drawing takes longer than a tiny run's training."""
    if "pictures" not in request.fixturenames:
        for name in ("save_curve", "save_gif"):
            monkeypatch.setattr(f"gridplay.trainers.runs.monitor.{name}", lambda *arguments: None)
        monkeypatch.setattr("gridplay.trainers.runs.monitor._PICTURES", 0)


@pytest.fixture
def brief_calibration(monkeypatch):
    """So does the random play by which a network's inputs are scaled."""
    monkeypatch.setattr("gridplay.trainers.agents.networks._CALIBRATION_STEPS", 256)


@pytest.fixture
def forgetting_learners(monkeypatch):
    """Those that a test registers, or imports from an example."""
    from gridplay.trainers.learners.registry import LEARNERS

    before = dict(LEARNERS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("own_learner", None)
    LEARNERS.clear()
    LEARNERS.update(before)
