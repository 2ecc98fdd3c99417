import os
import shutil
import subprocess
import sys
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gridplay
from gridplay import Turn, UsageError
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.games.gomoku import engine as engine_module
from gridplay.policies.games.gomoku.brain import Brain
from gridplay.policies.games.gomoku.engine import Engine
from gridplay.policies.games.gomoku.expert import Expert
from gridplay.policies.games.gomoku.protocol import is_cell
from gridplay.policies.search.base import Budget

GAME = gridplay.make_game("gomoku", width=9, height=7)

# Plays the first empty cell of the top row, unless `{fault}` does something else at its first move.
FAKE = """
import os, sys, time
log, taken = open("log", "a"), set()
open("pid", "w").write(str(os.getpid()))
for line in sys.stdin:
    print(line.strip(), file=log, flush=True)
    word, *rest = line.split()
    if word == "RESTART":
        taken = set()
    if word == "TURN" or word[0].isdigit():
        taken.add(",".join(line.split()[-1].split(",")[:2]))
    if word.endswith("START"):
        print("Fake 1.0\\r\\nok\\r")
    if word in ("BEGIN", "TURN", "DONE"):
        if not os.path.exists("faulted"):
            open("faulted", "w")
            {fault}
        taken.add(move := next(f"{{x}},0" for x in range(9) if f"{{x}},0" not in taken))
        print("MESSAGE 3,3", "DEBUG depth 2", "", "thinking...", move + "\\r", sep="\\n")
"""


def fake(fault="pass"):
    path = Path("my engines", "a fake; one.py")
    path.parent.mkdir()
    path.write_text(FAKE.format(fault=fault))
    return Engine(str(path), seconds=0.05)


def ask(engine, *actions, game=GAME):
    state = reduce(lambda state, action: state.result(action), actions, game.new_state())
    return engine.act(Turn(state.batch, state.batch.masks(), np.arange(1), make_rngs([0])))[0]


def answers(text):
    return list(
        Brain(
            ["INFO timeout_turn 20", f"INFO max_memory {251 * 2**20}", *text.split(";")]
        ).answers()
    )


def test_an_engine_is_told_only_what_is_new_and_is_ended():
    engine = fake()
    engine.prepare(GAME)
    assert [ask(engine), ask(engine, 0, 1), ask(engine, 20, 0, 11)] == [0, 2, 1]
    engine.close()
    heard = Path("my engines/log").read_text().splitlines()
    assert "INFO timeout_turn 50" in heard
    assert ";".join(line for line in heard if not line.startswith("INFO")) == (
        "RECTSTART 9,7;BEGIN;TURN 1,0;RESTART;BOARD;2,2,2;0,0,1;2,1,2;DONE;END"
    )


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("sys.exit(3)", r"ended without an answer \(exit status 3\)"),
        ("time.sleep(60)", "no answer within 0.3 s"),
        ("print('h8'); continue", "it last said 'h8'"),
        ("while True: print('MESSAGE more')", "no answer within"),
        ("print('ERROR no memory')", "it answered 'ERROR no memory'"),
        ("print('9,0')", "9,0 is off the 9x7 board"),
        ("print('4,0')", "it played 4,0, which is taken"),
    ],
)
def test_a_faulty_engine_is_named_killed_and_restarted(fault, message, monkeypatch):
    monkeypatch.setattr("gridplay.policies.programs.END_SECONDS", 0.2)
    engine = fake(fault)
    with monkeypatch.context() as hurried, pytest.raises(UsageError, match=message):
        if "within" in message or "said" in message:
            hurried.setattr("gridplay.policies.programs.GRACE_SECONDS", 0.2)
        ask(engine, 4)
    if sys.platform != "win32":  # there, signal 0 is Ctrl-C
        with pytest.raises(ProcessLookupError):
            os.kill(int(Path("my engines/pid").read_text()), 0)
    assert ask(engine, 4) == 0
    engine.close()


@pytest.mark.parametrize(
    ("habit", "launches"),
    [("plain", 1), ("suggests", 1), ("cr", 1), ("no restart", 3), ("mute restart", 3)],
)
def test_engines_with_the_habits_of_real_ones_finish_every_game(habit, launches, monkeypatch):
    monkeypatch.setattr(engine_module, "GRACE_SECONDS", 1.0 if "mute" in habit else 10.0)
    shutil.copy(Path(__file__).with_name("scripted_engine.py"), "peer.py")
    Path("habit").write_text(habit)
    env = {"size": 5, "rule": "exact"}
    result = gridplay.arena("gomoku", ["engine:peer.py", "random"], 3, env=env, workers=0)
    assert [game.reason for game in result.games] == [""] * 3
    assert Path("launches").read_text() == "." + "." * launches  # the first is a trial


def test_nothing_is_said_to_an_engine_just_after_its_move(monkeypatch):
    engine, pauses = fake(), []
    clock = SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append)
    monkeypatch.setattr(engine_module, "time", clock)
    assert (ask(engine), sum(pauses)) == (0, 0)
    assert (ask(engine, 0, 1), sum(pauses)) == (2, 0.03)
    assert (ask(engine, 20), sum(pauses)) == (0, 0.06)
    engine.close()


def test_an_engine_is_told_of_renju_and_held_to_it():
    engine, game = fake(), gridplay.make_game("gomoku", size=9, rule="renju")
    with pytest.raises(UsageError, match="it played 3,0, which is forbidden"):
        ask(engine, 0, 80, 1, 78, 2, 76, 4, 74, 5, 72, game=game)
    heard = Path("my engines/log").read_text().splitlines()
    assert "INFO rule 4" in heard
    assert heard[heard.index("BOARD") + 1].endswith(",1")  # Black's stone comes first


def test_what_cannot_be_an_engine_or_be_played_by_one_is_refused():
    with pytest.raises(UsageError, match="no engine at 'nowhere'"):
        Engine("nowhere")
    Path("notes.txt").write_text("not a program")
    with pytest.raises(UsageError, match="cannot be run"):
        Engine("notes.txt").prepare(GAME)
    with pytest.raises(UsageError, match="connect=5 and no skills"):
        fake().prepare(gridplay.make_game("gomoku", skills=True))


def test_our_own_engine_wins_interleaved_games():
    Path("brain.py").write_text("from gridplay.policies.games.gomoku.brain import main\nmain()")
    env = {"size": 20, "rule": "exact", "seat": "random", "illegal": "raise"}
    engine = Engine("brain.py", seconds=0.01)
    assert gridplay.evaluate("gomoku", engine, 3, env=env).scores == [1, 1, 1]
    engine.close()


def test_the_program_speaks_crlf_and_stops_at_end():
    said = "\ufeffabout\r\n\r\nStart 20\r\nINFO timeout_turn 10\nBEGIN\r\nEND\r\nABOUT\r\n"
    command = [sys.executable, "-m", "gridplay.policies.games.gomoku.brain"]
    done = subprocess.run(command, input=said.encode(), capture_output=True, check=True)
    about, ok, move, rest = done.stdout.decode().split("\r\n")
    assert (about.startswith('name="gridplay"'), ok, rest) == (True, "OK", "")
    assert all(6 < int(number) < 14 for number in move.split(","))


def test_x_is_the_column_and_stones_can_be_taken_back():
    four = "BOARD;8,0,2;7,0,1;0,4,2;6,0,1;2,4,2;5,0,1;DONE"
    assert answers(f"RECTSTART 9,5;{four.replace('DONE', '4,0,1;DONE')}") == ["OK", "3,0"]
    stop = "BOARD;0,1,2;1,1,2;2,1,2;3,1,2;DONE"
    said = answers(f"RECTSTART 9,5;{stop};TAKEBACK 4,1;TAKEBACK 3,1;TURN 4,1;RESTART;TAKEBACK 0,1")
    assert said == ["OK", "4,1", "OK", "OK", "3,1", "OK", "ERROR there is no stone on 0,1"]


def test_the_rule_is_honoured_or_refused():
    six = "BOARD;0,0,1;1,0,1;2,0,1;4,0,1;5,0,1;0,5,2;1,5,2;2,5,2;3,5,2;DONE"
    assert answers(f"START 15;{six};INFO rule 1;{six}") == ["OK", "3,0", "4,5"]
    for said in (
        "INFO rule 8;START 15",
        "START 15;INFO rule 6;BEGIN",
        f"START 15;INFO RULE 2;{six}",
    ):
        assert answers(said)[-1].startswith("ERROR rule")


def test_renju_binds_whichever_colour_is_black():
    ours, theirs = "0,0,1;1,0,1;2,0,1;4,0,1;5,0,1", "0,5,2;1,5,2;2,5,2;3,5,2;9,9,2"
    as_black, as_white = (f"BOARD;{ours};{theirs}{more};DONE" for more in ("", ";9,12,2"))
    assert answers(f"START 15;INFO rule 4;{as_black};{as_white}") == ["OK", "4,5", "3,0"]


def test_too_little_memory_is_refused_at_the_next_move():
    said = answers("START 15;INFO max_memory 83886080;BEGIN;INFO max_memory 0;BEGIN")
    assert said[1].startswith("ERROR max_memory is too small")
    assert is_cell(said[2])


def test_swap2_lays_three_stones_and_takes_the_better_colour(monkeypatch):
    monkeypatch.setattr(Brain, "_budget", lambda _: Budget(3000, 0.2))
    ok, laid = answers("START 15;SWAP2BOARD;DONE")
    assert (ok, len(set(laid.split())), all(map(is_cell, laid.split()))) == ("OK", 3, True)
    assert answers("START 15;SWAP2BOARD;7,7;0,0;8,7;DONE") == ["OK", "SWAP"]
    _, move, taken = answers("START 15;SWAP2BOARD;0,0;7,7;14,0;8,7;0,14;DONE;TURN 7,7")
    assert (is_cell(move), taken) == (True, "ERROR 7,7 is taken")


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("BEGIN", "ERROR there is no board yet"),
        ("START 4", "ERROR connect must be"),
        ("START 1000", "ERROR width must be"),
        ("START big", "ERROR START takes a size"),
        ("START 9;TURN 9,0", "ERROR 9,0 is off"),
        ("START 9;TURN 1,1;TURN 1,1", "ERROR 1,1 is taken"),
        ("START 9;BOARD;1,1,3;2,2,1;DONE", "ERROR 1,1 must be listed once"),
        ("START 9;BOARD;0,0,2;0,1,2;0,2,2;0,3,2;0,4,2;DONE", "ERROR the game is over"),
        ("START 9;SWAP2BOARD;1,1;2,2;DONE", "ERROR SWAP2BOARD takes 0, 3 or 5"),
        ("START 9;SWAP2BOARD;1,1;2,2;1,1;DONE", "ERROR SWAP2BOARD takes 0, 3 or 5"),
        ("YXSHOWFORBID", "UNKNOWN"),
    ],
)
def test_a_bad_command_gets_one_answer_and_the_session_goes_on(said, answer):
    *_, last, restarted = answers(f"{said};INFO folder C:\\a b;INFO;START 9")
    assert (last[: len(answer)], restarted) == (answer, "OK")


@pytest.mark.parametrize(
    ("info", "low", "high"),
    [
        ("INFO timeout_turn 1000", 0.9, 0.96),
        ("INFO timeout_turn 1000;INFO rule 1", 0.6, 0.66),
        ("INFO timeout_turn 0", 0, 0.002),
        ("INFO timeout_turn 30000;INFO timeout_match 180000;INFO time_left 900", 0.02, 0.1),
        ("INFO timeout_turn 1000;INFO timeout_match 0;INFO time_left 0", 0.9, 0.96),
    ],
)
def test_the_search_is_given_the_time_that_info_allows(info, low, high, monkeypatch):
    """The clock stands still, but for 0.3 s whenever the expert is set up."""
    clock, given, search = [0.0], [], Expert.search

    def note_budget(expert, state, rngs, budget):
        given.append(budget.seconds_left)
        budget.nodes = 10
        return search(expert, state, rngs, budget)

    monkeypatch.setattr("time.perf_counter", lambda: sum(clock))
    monkeypatch.setattr(Expert, "prepare", lambda *_: clock.append(0.3))
    monkeypatch.setattr(Expert, "search", note_budget)
    answers(f"START 15;{info};BEGIN")
    assert low < given[-1] < high
