"""The examples of outside tools. `make examples` installs those, and runs this."""

import runpy

import pytest

from helpers import ROOT


def test_optuna_prunes_some_trials_early_and_finds_a_rate_that_learns():
    pytest.importorskip("optuna")
    names = runpy.run_path(str(ROOT / "examples/optuna_search.py"))
    assert min(len(trial.intermediate_values) for trial in names["pruned"]) < 4
    assert names["study"].best_value > 150


def test_mlflow_holds_the_curve_that_the_run_logged(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    pytest.importorskip("mlflow")
    names = runpy.run_path(str(ROOT / "examples/mlflow_tracking.py"))
    logged, history = names["run"].metrics("episode/score"), names["history"]
    assert [each.step for each in history] == logged["step"].tolist()
    assert [each.value for each in history] == pytest.approx(logged["value"])
