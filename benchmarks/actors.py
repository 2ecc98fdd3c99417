"""Self-play games a second with two actors against one, while the learner trains as usual."""

import time
from statistics import median
from tempfile import TemporaryDirectory

import gridplay
from gridplay.policies.registry import pretrained_folder

SCORER = pretrained_folder("gomoku", {"skills": True})  # of threats, on 13x13

WARM_UP, TIMED = 2, 12  # updates
TURNS = 5


def games_a_second(workers: int) -> float:
    marks = []

    def mark(update) -> None:
        marks.append((time.perf_counter(), time.process_time(), update.episodes))
        if len(marks) == WARM_UP + TIMED:
            update.stop()

    with TemporaryDirectory() as out:
        settings = {"init": str(SCORER), "learning_rate": 1e-4, "checkpoint_seconds": 600}
        gridplay.train(
            "gomoku", preset=SCORER.name, workers=workers, on_update=mark, out=out, **settings
        )
    seconds, own, games = (b - a for a, b in zip(marks[WARM_UP - 1], marks[-1], strict=True))
    print(f"{workers}: {games / seconds:.1f} games a second; the learner {own / seconds:.0%} busy")
    return games / seconds


if __name__ == "__main__":
    ratios = [games_a_second(2) / games_a_second(1) for _ in range(TURNS)]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"Two actors play {median(ratios):.2f} times as many games ({spread})")
