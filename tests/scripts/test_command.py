import logging
import shlex
from contextlib import nullcontext
from pathlib import Path

import pytest

from gridplay.scripts import train
from gridplay.scripts.main import COMMANDS, main
from gridplay.scripts.ui.console import announce_compiling
from helpers import BUILT_IN, ROOT, run_json, run_python


def test_train_then_eval_under_the_runs_options_or_the_users(capsys):
    trained = run_json(capsys, "train Tetris --steps 2e3 --num-envs 8 --env width=6 --seed 1")
    assert trained["steps"] >= 2000
    own = run_json(capsys, f"eval tetris {trained['run']} --episodes 5")
    taller = run_json(capsys, f"eval tetris {trained['run']} --episodes 5 --env height=8")
    assert (own["env"]["width"], taller["env"]["width"], taller["env"]["height"]) == (6, 6, 8)
    assert len(own["scores"]) == len(own["steps"]) == len(own["ends"]) == 5
    assert own["ci95"][0] <= own["mean"] == sum(own["scores"]) / 5 <= own["ci95"][1]


def test_a_users_own_policy_may_print_without_spoiling_the_json(capsys):
    Path("chatty.py").write_text("def act(state):\n    print('hm')\n    return 1\n")
    assert run_json(capsys, "eval ladder py:chatty.act --episodes 2")["scores"] == [4, 4]


def test_a_fault_in_a_users_own_policy_is_located_in_one_line(capsys):
    Path("faulty.py").write_text("def act(s):\n    return s.legal_actions()[0]\n")
    assert main(["eval", "ladder", "py:faulty.act"]) == 2
    (line,) = (line for line in capsys.readouterr().err.splitlines() if "compiling" not in line)
    assert "faulty.py, line 2: AttributeError" in line
    assert "name the function's parameter `state`" in line


def test_several_policies_share_a_table(capsys):
    assert main(shlex.split("eval tetris random dt10 --episodes 4 --env max_episode_steps=60")) == 0
    table = capsys.readouterr().out
    assert "topped_out 4" in table
    assert "dt10: 4 met the cap of 60 steps" in table


def test_list_shows_every_game_with_its_options(capsys):
    games = run_json(capsys, "list")["games"]
    assert games.keys() >= set(BUILT_IN)
    assert games["tetris"]["presets"].keys() >= {"default", "classic", "ppo"}
    assert main(["list", "tetris"]) == 0
    assert "a whole number from 4 to 16" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fly", "invalid choice"),
        ("train", "name a game"),
        ("train tetrs", "did you mean 'tetris'"),
        ("train tetris --algo sac", "unknown algo 'sac'"),
        ("train tetris --preset fast", "unknown tetris preset"),
        ("train tetris --steps 0", "steps must be a whole number from 1"),
        ("train tetris --gamma nan", "gamma must be a number from 0 to 1"),
        ("train tetris --seed -1", "seed must be"),
        ("train tetris --env width=99", "width must be a whole number from 4 to 16"),
        ("train tetris --env width", "expected key=value"),
        ("train tetris --config none.toml", "cannot read none.toml"),
        ("train tetris --config broken.toml", "not valid TOML"),
        ("train tetris --out broken.toml", "not an empty folder"),
        ("train tetris --network custom", "your own network"),
        ("train --resume nowhere", "not a run folder"),
        ("train Pendulum-v1 --algo dqn", "needs Discrete"),
        ("eval tetris", "required: POLICY"),
        ("eval tetris random --episodes 0", "episodes must be"),
        ("eval tetris random --env opponent=random", "unknown tetris option 'opponent'"),
        ("eval CartPole-v1 dt10", "dt10 needs the rules"),
        ("arena tetris random dt10", "has one player"),
        ("arena gomoku random", "from 2 to 100 policies"),
        ("arena gomoku random mcts:simulations=0", "simulations must be"),
        ("arena gomoku random greedy --seconds soon", "seconds must be"),
        ("analyze gomoku greedy --moves 3,3", "move 2, 3, is illegal"),
        ("analyze gomoku greedy --moves 999", "is no action"),
        ("analyze gomoku greedy --position broken.toml", "bad gomoku position"),
        ("list --import absent.py", "there is no such file"),
        ("list chess", "unknown game 'chess'"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(capsys, command, message):
    Path("broken.toml").write_text("steps = = 1")
    assert main(shlex.split(command)) == 2
    out, err = capsys.readouterr()
    (line,) = (line for line in err.splitlines() if "compiling" not in line)
    assert message in line
    assert not out
    assert not Path("runs").exists()


def test_arena_reports_each_policy_under_the_spec_as_typed(capsys):
    command = "arena gomoku Random alphabeta:depth=2 --games 4 --env size=5 connect=4"
    loser, winner = run_json(capsys, command)["policies"]
    assert (loser["name"], winner["name"]) == ("Random", "alphabeta:depth=2")
    assert (winner["wins"], winner["draws"], winner["losses"]) == (4, 0, 0)
    assert winner["elo_ci95"][0] < winner["elo"] == pytest.approx(-loser["elo"])
    assert main(shlex.split(command)) == 0
    assert "4-0-0" in capsys.readouterr().out


def test_analyze_explains_a_position_from_moves_or_from_a_file(capsys):
    command = "analyze gomoku alphabeta:depth=full --env size=3 connect=3"
    found = run_json(capsys, f"{command} --moves 0,A2,1,4")
    assert (found["action"], found["value"], found["heat_map"][0]) == (2, 1, [None, None, 1])
    Path("position.txt").write_text(found["position"], encoding="utf-16", newline="\r\n")
    assert (
        run_json(capsys, f"{command} --position position.txt")["candidates"] == found["candidates"]
    )
    assert main(shlex.split(f"{command} --moves 4,1 --heatmap map.png")) == 0
    assert "worth +1.000" in capsys.readouterr().out
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert run_json(capsys, "analyze tetris dt10")["value"] is None


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"plot"}))
def test_every_command_that_takes_a_game_imports_the_users_module_first(capsys, command):
    policies = [] if command in ("list", "train", "sweep") else ["random"]
    assert main([command, "mine", *policies, "--import", "absent"]) == 2
    assert "No module named 'absent'" in capsys.readouterr().err


@pytest.mark.slow
def test_the_command_that_train_suggests_for_a_users_own_game_works():
    source = str(ROOT / "examples" / "own_game.py")
    words = ["train", "connect_four", "--steps", "1", "--num-envs", "2", "--import", source]
    hint = run_python("-B", "-m", "gridplay.scripts", *words).splitlines()[1]
    table = run_python("-B", "-m", "gridplay.scripts", *shlex.split(hint)[1:], "--episodes", "2")
    assert "connect_four: 2 episodes" in table


@pytest.mark.parametrize(("game", "notices"), [("tetris", 1), ("ladder", 0)])
def test_compiling_is_announced_once_and_not_for_a_plain_python_game(capsys, game, notices):
    with announce_compiling(game):
        for kernel in ("first", "second"):
            logging.getLogger("gridplay.compiled").info("compiling %s", kernel)
    assert capsys.readouterr().err.count("compiling") == notices


def test_progress_keeps_the_last_score_through_updates_that_finish_no_episode(capsys, monkeypatch):
    texts = []
    display = nullcontext(lambda share, text: texts.append(text))
    monkeypatch.setattr(train, "progress_display", lambda label: display)
    settings = "--algo a2c --num-envs 1 --segment-steps 2 --steps 60"
    run_json(capsys, f"train CartPole-v1 {settings}")
    scores = [float(text.split()[1]) for text in texts if text.startswith("score")]
    assert "score" not in texts[0]
    assert len(scores) > 10
    assert min(scores) >= 8  # no pole falls sooner
