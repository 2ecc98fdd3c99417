"""What people pass on holds nothing of this machine, and no command takes another's file."""

import json
from pathlib import Path

import pytest

import gridplay
from gridplay.common.options import describe_options
from gridplay.common.paths import short_names, without_folders
from gridplay.scripts.main import main
from helpers import run_json

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

AGENT = "class Mine:\n    def make_move(self, board, legal):\n        return {}\n"
NOUGHTS = "--env size=3 connect=3"


def hand_in(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ann/runs/a:checkpoint=best", "a:checkpoint=best"),
        ("agent:/home/ann/bob.py", "agent:bob.py"),
        ("alphabeta:evaluation=/a/b/run,depth=2", "alphabeta:evaluation=run,depth=2"),
        (r'File "C:\Users\Ann Lee\bob.py", line 3', 'File "bob.py", line 3'),
        ("no such file: '/home/Ann Lee/x.npy'", "no such file: 'x.npy'"),
        (
            "runs/a/b and ./c/d, 1 / 2 / 3, a/s, (x)/y/z",
            "runs/a/b and ./c/d, 1 / 2 / 3, a/s, (x)/y/z",
        ),
    ],
)
def test_an_absolute_path_is_cut_down_to_its_name(text, expected):
    assert without_folders(text) == expected


def test_folders_with_spaces_go_too_and_like_names_stay_apart(tmp_path):
    (folder := tmp_path / "Ann Lee" / "my runs").mkdir(parents=True)
    assert without_folders(f"agent:{folder}/a b.py raised") == "agent:a b.py raised"
    assert short_names([f"{folder}/x/run", f"{folder}/y/run", "mcts"]) == ["x/run", "y/run", "mcts"]


def test_a_classs_page_and_reports_hold_no_folder_and_no_code(tmp_path, capsys):
    folder = tmp_path / "the teacher" / "handed in"
    hand_in(folder / "raises.py", AGENT.format("open(__file__ + '.npy')  # secret_idea"))
    hand_in(folder / "typo.py", "secret_idea = = 1")
    hand_in(folder / "hangs.py", AGENT.format("[x for x in iter(int, 1) if x]  # secret_idea"))
    hand_in(folder / "prints.py", AGENT.format("print(__file__) or legal[0]"))
    run = gridplay.train(
        "gomoku", steps=1, env={"size": 3, "connect": 3}, out=folder.parent / "run"
    )
    marks = tmp_path / "marks"
    out = f"--out '{marks}' --html '{marks}/a.html' --replays '{marks}/games'"
    run_json(capsys, f"arena gomoku '{folder}' '{run.path}' --games 1 --timeout 0.3 {out}")
    for file in (path for path in Path("marks").rglob("*") if path.is_file()):
        text = file.read_text("utf-8", "replace")
        assert tmp_path.name not in text, file
        assert "teacher" not in text, file
        assert ("secret_idea" in text) == (file.name in ("raises.log", "typo.log")), file
    assert 'raises.py\\", line 3' in Path("marks/a.html").read_text("utf-8")


def test_a_title_never_cuts_a_path_short_at_one_of_its_folders():
    for depth in range(40, 60):
        title = describe_options({"opponent": f"/{'a' * depth}/teacher/mine"})
        assert without_folders(title) == "opponent=mine"


def test_pages_reports_and_data_sets_name_a_run_without_its_folder(tmp_path, capsys, monkeypatch):
    pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", "out/sets")
    run = gridplay.train(
        "gomoku", steps=1, env={"size": 3, "connect": 3}, out=tmp_path / "mine"
    ).path
    Path("out").mkdir()
    for line in (
        f"watch gomoku {run} --html out/a.html --replays out",
        f"analyze gomoku {run} --html out/b.html",
        f"export gomoku {run} --minari mine-v0 --episodes 1 --env opponent={run}",
        f"sweep gomoku {NOUGHTS} opponent={run} --steps 1 --seeds 1 --workers 0 --out {tmp_path}/s",
        f"plot {tmp_path}/s --out out/c.svg",
    ):
        run_json(capsys, line)
    for file in [*Path("out").rglob("*.*"), *Path("s").glob("results.*")]:
        assert tmp_path.name.encode() not in file.read_bytes(), file
    assert "Black: mine" in Path("out/a.html").read_text("utf-8")
    assert json.loads(Path("s/results.json").read_text())["rows"][0]["runs"] == ["s/default/seed-0"]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("export tetris pretrained --onnx", "notes.txt"),
        ("analyze nim greedy --html", "index.html"),
        (f"analyze gomoku greedy {NOUGHTS} --heatmap", "photo.png"),
        (f"analyze gomoku greedy {NOUGHTS} --heatmap", "thesis.pdf"),
        (f"analyze gomoku greedy {NOUGHTS} --heatmap", "logo.svg"),
        ("watch nim random --gif", "cat.gif"),
        ("watch nim random --html", "index.html"),
        ("arena nim random random --workers 0 --html", "index.html"),
    ],
)
def test_a_command_replaces_only_a_file_of_its_own(line, name, capsys):
    if "onnx" in line:
        pytest.importorskip("onnxscript")
    Path(name).write_text("mine, on gridplay")
    assert main([*line.split(), name]) == 2
    assert "that gridplay made" in capsys.readouterr().err
    assert Path(name).read_text() == "mine, on gridplay"
    Path(name).unlink()
    assert [main([*line.split(), name]) for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("workers", [0, 1])
def test_each_student_imports_their_own_helper_and_none_is_skipped_in_silence(workers, caplog):
    for name, place in (("ann", 0), ("bob", -1)):
        hand_in(f"class/{name}/helper.py", f"PLACE = {place}")
        hand_in(f"class/{name}/lazy.py", f"PLACE = {place}")
        move = "legal[helper.PLACE | __import__('lazy').PLACE]"
        hand_in(f"class/{name}/{name}_agent.py", f"import helper\n{AGENT.format(move)}")
    hand_in("class/cat.ipynb", "{}")
    hand_in("class/dan/notes.txt", "")
    hand_in("helper.py", "raise SystemExit('the teacher has one too')")
    env = {"size": 3, "connect": 3}
    result = gridplay.arena(
        "gomoku", "class", 2, env=env, openings=0, workers=workers, html="a.html"
    )
    assert [each.name for each in result.policies] == ["ann", "bob"]
    assert [game.actions[:2] for game in result.games] == [[0, 8], [8, 0]]
    assert list(result.skipped) == ["cat.ipynb", "dan"]
    assert "cat.ipynb is not entered" in caplog.text
    assert "dan was not entered" in Path("a.html").read_text("utf-8")


def test_a_students_file_is_read_as_python_reads_it():
    text = AGENT.format("legal['五子棋'.index('\\u68cb')]")
    hand_in("a.py", f"# coding: gbk\n{text}".encode("gbk"))
    hand_in("b.py", text.encode("utf-16"))
    result = gridplay.arena("gomoku", ["agent:a.py", "agent:b.py"], 1, workers=0)
    assert "is UTF-16, which Python cannot run" in result.policies[1].fault
    result = gridplay.arena("gomoku", ["agent:a.py", "random"], 1, openings=0, workers=0)
    assert result.games[0].actions[0] == 2


@pytest.mark.filterwarnings("error:Glyph")
def test_names_in_any_script_are_legible_in_an_arenas_chart():
    for name in ("张三", "李四"):
        hand_in(f"class/{name}.py", AGENT.format("legal[0]"))
    gridplay.arena("gomoku", "class", 1, workers=0, out="marks")
    assert Path("marks/elo.png").stat().st_size
