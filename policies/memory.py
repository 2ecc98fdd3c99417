"""What a recurrent policy carries from one move to the next."""

import numpy as np


class Memory:
    """A row of numbers for each seat of each game of a batch, all zero when its episode begins.

    Whoever plays a batch keeps its memory, so one policy can play in many batches at once.
    """

    def __init__(self) -> None:
        self.states = np.zeros((0, 0, 0), np.float32)  # [games, seats, size]

    def recall(self, games: np.ndarray, players: np.ndarray | int, size: int) -> np.ndarray:
        if self.states.shape[2] != size:
            self.states = np.zeros((0, 0, size), np.float32)
        needed = games.max(initial=-1) + 1, np.max(players, initial=0) + 1, size
        if (lacking := np.maximum(np.subtract(needed, self.states.shape), 0)).any():
            self.states = np.pad(self.states, [(0, each) for each in lacking])
        return self.states[games, players]

    def keep(self, games: np.ndarray, players: np.ndarray | int, states: np.ndarray) -> None:
        """In place of what was just recalled."""
        self.states[games, players] = states

    def forget(self, games: np.ndarray) -> None:
        self.states[games[games < len(self.states)]] = 0
