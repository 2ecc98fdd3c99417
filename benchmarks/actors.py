"""Self-play games a second with two actors against one, while the learner trains as usual."""

import time
from tempfile import TemporaryDirectory

import gridplay

WARM_UP, TIMED = 2, 12  # updates


def games_a_second(workers: int) -> float:
    marks = []

    def mark(update) -> None:
        marks.append((time.perf_counter(), update.episodes, update.steps))
        if len(marks) == WARM_UP + TIMED:
            update.stop()

    with TemporaryDirectory() as out:
        settings = {"init": "pretrained", "learning_rate": 1e-4, "checkpoint_seconds": 600}
        gridplay.train(
            "gomoku", preset="pretrained", workers=workers, on_update=mark, out=out, **settings
        )
    seconds, games, steps = (b - a for a, b in zip(marks[WARM_UP - 1], marks[-1], strict=True))
    print(f"{workers}: {games / seconds:.1f} games and {steps / seconds:.0f} steps a second")
    return games / seconds


if __name__ == "__main__":
    one, two = games_a_second(1), games_a_second(2)
    print(f"Two actors play {two / one:.2f} times as many games")
