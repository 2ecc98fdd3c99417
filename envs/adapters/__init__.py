"""Games as Gymnasium, vector and PettingZoo envs."""
