"""Training: `train`, the one trainer, and the learners that it runs."""
