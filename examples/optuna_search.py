"""Optuna searches for PPO's settings, and prunes the trials that fall behind.

pip install optuna
"""

from tempfile import TemporaryDirectory

import optuna

import gridplay

ENV, STEPS, REPORT_EVERY = "CartPole-v1", 16_384, 4096


def objective(trial: optuna.Trial) -> float:
    def report(update) -> None:
        if update.steps // REPORT_EVERY > len(scores):
            scores.append(gridplay.evaluate(ENV, update.policy, episodes=8).mean)
            trial.report(scores[-1], len(scores))
            if trial.should_prune():
                raise optuna.TrialPruned  # it passes through `train`, which saves the run first

    scores: list[float] = []
    settings = {
        "learning_rate": trial.suggest_float("learning_rate", 1e-6, 1e-2, log=True),
        "gae_lambda": trial.suggest_float("gae_lambda", 0.8, 1),
    }
    with TemporaryDirectory() as out:
        gridplay.train(ENV, "ppo", trial.number, steps=STEPS, out=out, on_update=report, **settings)
    return scores[-1]


study = optuna.create_study(
    direction="maximize",
    sampler=optuna.samplers.TPESampler(seed=0),
    pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
)
study.optimize(objective, n_trials=10)
pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
print(f"{len(pruned)} trials were pruned. The best scored {study.best_value}: {study.best_params}")
