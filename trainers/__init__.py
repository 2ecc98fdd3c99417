"""Training runs: configs, learners, the trainer, metrics and sweeps."""
