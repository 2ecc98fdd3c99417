import json
import shlex
from pathlib import Path

import gymnasium as gym
import pytest

import gridplay
from gridplay.evaluation.replays import format as replays
from gridplay.evaluation.replays.format import read_replay
from gridplay.evaluation.replays.live_game import LiveGame, check_replay
from gridplay.scripts.main import main
from helpers import CONTRACT_GAMES, FIXTURES

FIXTURE = FIXTURES / "replay-1.json"
NOUGHTS = {"size": 3, "connect": 3}


def run_json(capsys, command):
    assert main([*shlex.split(command), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def checked(path):
    check_replay(replay := read_replay(path))
    return replay


def always_zero(observation):
    return 0


def raises(observation):
    raise RuntimeError("no idea")


@pytest.mark.parametrize("game", CONTRACT_GAMES)
def test_each_episode_of_an_evaluation_replays_to_its_score(game):
    result = gridplay.evaluate(game, "random", 3, replays="saved")
    assert result.replays == [str(Path(f"saved/{game}-000{n}.json")) for n in (1, 2, 3)]
    assert [tuple(checked(path).result) for path in result.replays] == list(
        zip(result.ends, result.scores, strict=True)
    )


def test_a_replay_is_the_game_that_the_env_plays_under_its_seed():
    (path,) = gridplay.evaluate("tetris", "random", 1, env={"height": 8}, replays=".").replays
    saved = json.loads(Path(path).read_text())
    env = gym.make(saved["id"], **saved["options"])
    env.reset(seed=saved["seed"])
    *_, (*_, info) = map(env.step, saved["actions"])
    assert {key: info[key] for key in ("end", "score")} == saved["result"]


def test_an_opponents_moves_and_seat_and_stand_ins_for_illegal_moves_are_kept():
    env = NOUGHTS | {"seat": "random", "illegal": "random", "opponent": "greedy"}
    result = gridplay.evaluate("gomoku", always_zero, 12, env=env, replays=".")
    saved = list(map(checked, result.replays))
    seats = [replay.players.index("always_zero") for replay in saved]
    assert set(seats) == {0, 1}
    for replay, seat, score, steps in zip(saved, seats, result.scores, result.steps, strict=True):
        assert replay.result.score * (1 - 2 * seat) == score
        assert len(replay.actions[seat::2]) == steps
        assert len(set(replay.actions)) == len(replay.actions)


def test_forfeits_and_caps_are_kept_and_shown(capsys):
    (forfeit,) = gridplay.evaluate("gomoku", always_zero, 1, env=NOUGHTS, replays=".").replays
    assert (checked(forfeit).result, len(checked(forfeit).actions)) == (("forfeit", -1), 2)
    assert main(["watch", forfeit]) == 0
    assert "White wins (forfeit)" in capsys.readouterr().out
    (cap,) = gridplay.evaluate(
        "nim", "random", 1, env={"max_episode_steps": 1}, replays="."
    ).replays
    assert run_json(capsys, f"watch {cap}")["end"] == "step_limit"


def test_workers_save_the_same_files_and_none_is_overwritten():
    first, second = (
        gridplay.evaluate("snake", "random", 5, workers=workers, replays="saved").replays
        for workers in (0, 2)
    )
    assert len({*first, *second}) == 10
    assert [Path(path).read_text() for path in first] == [Path(path).read_text() for path in second]


def test_an_arena_saves_openings_seats_and_crashes():
    result = gridplay.arena("gomoku", ["random", "greedy", raises], 2, env=NOUGHTS, replays=".")
    names = [standing.name for standing in result.policies]
    assert {match.end for match in result.games} > {"forfeit"}
    for match in result.games:
        replay = checked(match.replay)
        assert (replay.actions, replay.result) == (match.actions, (match.end, match.result))
        assert replay.players == [names[seat] for seat in match.seats]


def test_a_replay_needs_neither_its_scenario_file_nor_its_position_file(capsys):
    scenario, position = Path("mine.toml"), Path("start.txt")
    scenario.write_bytes((FIXTURES / "wargame-scenario-1.toml").read_bytes())
    start = gridplay.make_game("wargame", scenario=scenario).new_state()
    position.write_text(start.result(start.legal_actions()[-1]).to_text())
    command = "watch wargame random --env scenario=mine.toml --position start.txt --replays ."
    played, text = run_json(capsys, f"{command} --every 99"), position.read_text()
    scenario.unlink()
    position.unlink()
    replay = checked(played["replay"])
    assert LiveGame.before(replay).state.to_text() == text
    assert (replay.result.end, len(replay.actions)) == (played["end"], played["moves"])


def test_a_game_past_the_limit_is_scored_but_not_saved(monkeypatch, capsys):
    monkeypatch.setattr(replays, "MAX_MOVES", 4)
    assert main(shlex.split("eval tetris random --episodes 2 --workers 0 --replays saved")) == 0
    assert "2 games had more moves than a replay can hold" in capsys.readouterr().out
    assert not list(Path("saved").iterdir())
    assert main(["watch", str(FIXTURE)]) == 2
    assert "it has 5 moves; the limit is 4" in capsys.readouterr().err


def test_analyze_opens_a_replay_at_any_move(capsys):
    command = f"analyze {FIXTURE} alphabeta:depth=full"
    last = run_json(capsys, command)
    assert (last["moves"], last["action"], last["value"], last["played"]) == (4, 2, 1, 2)
    # Orange lost the game with its first move, and then failed to block.
    for place in ("3", "-2"):
        blunder = run_json(capsys, f"{command} --at {place}")
        assert (blunder["action_name"], blunder["played_name"]) == ("c1", "b2")
    assert run_json(capsys, f"{command} --at 0 --moves b2")["value"] == 0


def test_an_untidy_file_reads_like_a_clean_one():
    untidy = FIXTURE.read_text().upper().replace("\n", "\n\n").replace("[0,3", '["0",3.0')
    Path("untidy.json").write_text(untidy, encoding="utf-16", newline="\r\n")
    clean, read = checked(FIXTURE), checked("untidy.json")
    assert (read.game, read.actions, read.result) == (clean.game, [0, 3, 1, 4, 2], clean.result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": [0, 3, 1, 4, 5]}, "records connected with score 1, but its moves give unfin"),
        ({"actions": [0, 3, 0, 4, 2]}, "no longer gives its result: move 3, a1, is illegal"),
        ({"actions": [0, 3, 1, 4, 2, 5]}, "the game is over after 5 of 6 moves"),
        ({"result": {"end": "connected", "score": -1}}, "give connected with score 1"),
        ({"result": {"end": "forfeit", "score": 1}}, "no longer gives its result"),
        ({"options": {"size": 4, "connect": 4}}, "records connected with score 1, but"),
        ({"actions": [0, 9]}, "move 2 must be a whole number from 0 to 8"),
        ({"actions": [True]}, "move 1 must be"),
        ({"format": 2, "new": 1}, "format 2 needs a newer gridplay"),
        ({"id": "gridplay/Gomoku-v9"}, "no game has the id"),
        ({"options": {"opponent": "py:os.abort"}}, "unknown gomoku option 'opponent'"),
        ({"seed": None}, "seed must be"),
        ({"result": [1]}, "result must be an object"),
        ({"position": "X"}, "bad gomoku position"),
        ({"postion": ""}, "did you mean 'position'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_wrong_replay_is_refused_in_one_line(capsys, change, message):
    Path("wrong.json").write_text(json.dumps(json.loads(FIXTURE.read_text()) | change))
    for command in (["watch", "wrong.json"], ["analyze", "wrong.json", "random"]):
        assert main(command) == 2
        out, err = capsys.readouterr()
        (line,) = (line for line in err.splitlines() if "compiling" not in line)
        assert message in line
        assert not out


def test_a_file_past_the_limit_is_refused_unread():
    with Path("huge.json").open("wb") as file:
        file.truncate(replays.MAX_BYTES + 1)
    with pytest.raises(gridplay.UsageError, match="larger than the limit"):
        replays.read_replay("huge.json")


def test_a_game_of_more_than_a_million_moves_is_kept():
    game, moves = gridplay.make_game("tetris"), [0, 13] * 600_000
    replay = replays.Replay(game, 0, moves, replays.Result("step_limit", 480_000))
    assert (
        replays.read_replay(replays.ReplayFolder("games", game, "json").save(replay)).actions
        == moves
    )
