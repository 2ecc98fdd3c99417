"""The rollout loop and its clients: learners, evaluation and recording."""
