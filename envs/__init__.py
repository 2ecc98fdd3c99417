"""The game contract, the games, and their Gymnasium and PettingZoo adapters."""
