"""Behaviour cloning: learn Tetris from a Minari data set of the `dt10` controller's play.

It needs the `minari` extra, and keeps the data set in ~/.minari for the next time.
"""

import subprocess
import sys

import minari
import numpy as np
import torch

import gridplay

ENV = {"height": 10, "observation": "afterstates"}


def demonstrations(steps: int) -> minari.MinariDataset:
    name = f"tetris/dt10-{steps}-v0"
    if name not in minari.list_local_datasets():
        options = [f"{key}={value}" for key, value in (ENV | {"max_episode_steps": steps}).items()]
        export = [
            "export",
            "tetris",
            "dt10",
            "--minari",
            name,
            "--episodes",
            "20",
            "--env",
            *options,
        ]
        subprocess.run([sys.executable, "-m", "gridplay.scripts", *export], check=True)
    return minari.load_dataset(name)


def clone(steps: int = 1000, scored: int = 100_000):
    """Fit to episodes of at most `steps` pieces, and score on others of at most `scored`."""
    # An episode has one more observation and mask than it has actions.
    episodes = [
        (each.observations[:-1], each.infos["action_mask"][:-1], each.actions)
        for each in demonstrations(steps)
    ]
    rows, masks, actions = (torch.tensor(np.concatenate(x)) for x in zip(*episodes, strict=True))
    rows, std = rows.float(), rows[masks == 1].float().std(0)

    # Each action has a row of features, and one linear function scores them all.
    weights = torch.zeros(rows.shape[-1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        logits = (rows @ (weights / std)).masked_fill(masks == 0, -1e9)
        value = torch.nn.functional.cross_entropy(logits, actions)
        value.backward()
        return value

    optimiser.step(loss)
    learned = (weights / std).detach().numpy()

    class Clone(gridplay.Policy):
        def act(self, turn):
            return np.where(turn.masks, turn.inputs @ learned, -np.inf).argmax(1)

    return gridplay.evaluate("tetris", Clone(), 200, env=ENV | {"max_episode_steps": scored})


if __name__ == "__main__":
    print("The clone:", clone())
    print(
        "dt10:", gridplay.evaluate("tetris", "dt10", 200, env=ENV | {"max_episode_steps": 100_000})
    )
