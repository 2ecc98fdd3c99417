"""An engine that takes the first empty cell, with the habit that the file `habit` names.

As in those built on Piskvork's skeleton, BOARD adds to the stones that it holds.
"""

import sys
from itertools import product
from pathlib import Path

habit, taken, cells = Path("habit").read_text(), set(), []
with Path("launches").open("a") as launches:
    launches.write(".")


def say(text):
    print(text, end="\r" if habit == "cr" else "\n", flush=True)


def put(cell):
    if cell in taken:
        say(f"ERROR move [{cell}]")
    taken.add(cell)


def move(cell):
    put(cell)
    say(cell)


for line in sys.stdin:
    word, _, rest = line.strip().partition(" ")
    if word == "START":
        cells = [f"{x},{y}" for x, y in product(range(int(rest)), repeat=2)]
        say("OK")
    elif word == "RESTART" and habit != "mute restart":
        taken.clear()
        say("UNKNOWN command" if habit == "no restart" else "OK")
    elif word == "PLAY":
        move(rest)
    elif word == "TURN" or word[0].isdigit():
        put(rest or word.rpartition(",")[0])
    if word in ("BEGIN", "TURN", "DONE"):
        free = next(cell for cell in cells if cell not in taken)
        say(f"SUGGEST {free}") if habit == "suggests" else move(free)
