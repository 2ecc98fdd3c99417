"""A run's settings and metrics go to MLflow, in a local file. Any other tracker works alike.

pip install mlflow
python mlflow_tracking.py
mlflow ui --backend-store-uri sqlite:///mlflow.db
"""

import os

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # it must be set before the import

import mlflow

import gridplay


def send(update) -> None:
    mlflow.log_metrics(dict(update.figures), step=update.steps)


mlflow.set_tracking_uri("sqlite:///mlflow.db")
with mlflow.start_run() as tracked:
    run = gridplay.train("CartPole-v1", "ppo", steps=20_000, on_update=send)
    mlflow.log_params(run.config)
    mlflow.log_artifact(str(run.path / "curve.png"))

history = mlflow.MlflowClient().get_metric_history(tracked.info.run_id, "episode/score")
print(f"MLflow holds {len(history)} scores of {run.path}; the last is {history[-1].value:.0f}")
