"""Fumen, against what the npm package tetris-fumen wrote."""

from pathlib import Path

import numpy as np
import pytest

import gridplay
from gridplay import UsageError
from gridplay.envs.games.tetris.pieces import NAMES
from gridplay.envs.games.tetris_modern import fumen
from gridplay.envs.games.tetris_modern.srs import CENTRES
from gridplay.evaluation.replays.format import read_replay
from gridplay.evaluation.replays.live_game import LiveGame, check_replay
from gridplay.scripts.main import main
from helpers import FIXTURES
from wells import board, stack_in

GAME = gridplay.make_game("tetris_modern")
# Each piece in each orientation, with its centre at x=4 and y=5.
EVERY_SHAPE = (
    "v115@vhbR3mJXfhWfZSfTSfLXfjWf7RfVXfNXfFXfdXfXSf?vXfHXffXfUSfMXfEXf8WfWXfOXfGXfeXfSXfKXfCXfaXf"
)
POSITION = "v115@9gA8IehlHeglCeR4Bth0glQpAezhC8JeAgWaAFLDmC?lcJSAVztSAVG88A4c88A5tKWCqXBAA"
# An opening that uses the hold and ends in a T-spin double. One comment is in Japanese.
OPENING = (
    "v115@vhGRQYaAFLDmClcJSAVDEHBEooRBJoAVBzyaFDqOBA?AKpBTtBvsBUmBGhQPAUE7QEJG98AwXPNBirmAAFqB"
)
RISING_IN_A_MIRROR = "v115@bhBtHeH8AeA814OvhAAAA"


def test_every_shape_lies_where_it_should_and_is_written_alike():
    pages = fumen.decode(EVERY_SHAPE)
    for shape, page in enumerate(pages):
        assert page.piece == (*divmod(shape, 4), *((4, 5) - CENTRES[shape]))
    assert len(pages) == 4 * len(NAMES)
    assert fumen.encode(pages) == EVERY_SHAPE.replace("?", "")


@pytest.mark.parametrize(
    "text",
    [
        POSITION,
        f"\ufeff {POSITION}\r\n",
        f"https://fumen.example/?{POSITION}&x=1".replace("@", "%40"),
    ],
)
def test_a_position_is_read(text):
    rows = board("#.........", "##........", "#...######", "##.#######")
    expected = GAME.from_text(f"piece: S\nhold: T\nqueue: IOLJZ\n{rows}")
    assert GAME.from_text(text) == expected == GAME.from_text(GAME.to_fumen(expected))
    assert fumen.encode(fumen.decode(text)) == POSITION.replace("?", "")


def test_a_field_rises_and_is_mirrored():
    rows = (fumen.decode(RISING_IN_A_MIRROR)[1].field[-4:-1] > 0).astype(int)
    assert ["".join(map(str, row)) for row in rows] == ["0000100000", "0001110011", "1011111111"]


def test_a_game_is_read_with_its_holds_and_its_spin():
    Path("a.FUMEN").write_text(OPENING)
    check_replay(replay := read_replay("a.FUMEN"))
    assert (len(replay.actions), replay.result) == (7, ("unfinished", 4))
    assert replay.game.action_name(replay.actions[1]) == "hold a1"


def last_stack(path):
    (live := LiveGame.before(replay := read_replay(path))).skip(replay.actions)
    return stack_in(live.state.record.wells[0]), replay.result.score, live.moves


@pytest.mark.parametrize("policy", ["expert:nodes=300 --frames 61", "random"])
def test_a_game_that_is_written_is_read_back(policy):
    for kind in ("json", "fumen"):
        saving = f"--replays {kind} --replay-format {kind}"
        assert main(f"watch tetris_modern {policy} --seed 4 {saving}".split()) == 0
    own, shared = (last_stack(f"{kind}/tetris_modern-0001.{kind}") for kind in ("json", "fumen"))
    assert own == shared
    assert own[2] > 9


def test_a_stored_game_opens():
    assert last_stack(FIXTURES / "tetris_modern-game-1.fumen")[1:] == (7, 20)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("v110@7eEfAAA", "only version 115"),
        (POSITION[:-9], "cut short"),
        (POSITION + "!", "cannot hold '!'"),
        ("v115@AAAA", "cut short"),
        ("v115@", "from 1 to"),
        ("v115@vhABAA", "outside its field"),
    ],
)
def test_a_damaged_one_is_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        GAME.from_text(text)


def test_pages_that_are_no_game_are_refused():
    first, second = fumen.decode(OPENING)[:2]
    floating = second._replace(piece=second.piece._replace(row=5))
    for pages, cause in (
        ([first, floating], "page 2: the L .* no keys bring it there"),
        ([first, second._replace(field=np.zeros_like(first.field))], "page 2: its field is edited"),
    ):
        Path("a.fumen").write_text(fumen.encode(pages))
        with pytest.raises(UsageError, match=cause):
            read_replay("a.fumen")
