"""Pages, the server of `play --web`, and Jupyter's views. tests/browser shows them in Chromium."""

import base64
import gzip
import http.client
import io
import json
import re
import shlex
import socket
import threading
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from PIL import Image

import gridplay
from gridplay.envs.task import Task
from gridplay.evaluation.replays.live_game import LiveGame
from gridplay.policies.specs import prepared_policy
from gridplay.scripts.main import main
from gridplay.scripts.ui import web
from gridplay.scripts.ui.session import PlaySession
from gridplay.scripts.ui.web_play import WebPlay
from helpers import FIXTURES

needs_flask = pytest.mark.skipif(find_spec("flask") is None, reason="needs the web extra")

NOUGHTS = {"size": 3, "connect": 3}
HOSTILE = "</script><img src=x>"


def read_page(path):
    """The document, its data, and its frames with their shapes."""
    text = Path(path).read_text("utf-8")
    assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)", text)
    soup = BeautifulSoup(text, "html.parser")
    assert (len(soup.find_all("script")), soup.img) == (2, None)
    data = json.loads(soup.find(id="data").string)
    count, *lines = map(json.loads, gzip.decompress(base64.b64decode(data["reel"])).splitlines())
    frames = [each | {"shapes": [lines[n] for n in each["shapes"]]} for each in lines[count:]]
    return soup, data, frames


def test_a_replays_page_has_every_position_and_its_names_stay_text():
    replay = json.loads((FIXTURES / "replay-1.json").read_text()) | {"players": [HOSTILE, "é"]}
    Path("a.json").write_text(json.dumps(replay))
    assert main(["watch", "a.json", "--html", "a.html"]) == 0
    soup, _, frames = read_page("a.html")
    assert soup.p.text == f"Black: {HOSTILE} · White: é"
    stones = [
        [shape for shape in frame["shapes"] if shape[0] == "oval" and shape[2]] for frame in frames
    ]
    assert list(map(len, stones)) == [0, 1, 2, 3, 4, 5]
    assert frames[-1]["title"] == "Black wins (connected)"


def test_an_analysis_page_has_a_board_for_each_node():
    line = "analyze gomoku minimax:depth=1 --moves a1,b1,a2,b2 --html a.html --env size=3 connect=3"
    assert main(line.split()) == 0
    _, data, frames = read_page("a.html")
    (decision,) = data["decisions"]
    assert "100" in [shape[5] for shape in frames[decision["heat"]]["shapes"]]
    for node in decision["tree"]["children"]:
        frame = frames[decision["first"] + node["id"]]
        assert frame["last"] == f"last: Black {node['name']}"
        assert ("wins" in frame["title"]) == (node["name"] == "a3")


def test_an_arenas_page_and_its_table_in_jupyter():
    def raises(state):
        raise ValueError(HOSTILE)

    raises.__name__ = HOSTILE
    entrants, places = [raises, "greedy", "random"], {"out": "out", "html": "out/a.html"}
    result = gridplay.arena("gomoku", entrants, 2, env=NOUGHTS, workers=0, **places)
    soup, data, frames = read_page("out/a.html")
    rows = [[cell.text for cell in row("td")] for row in soup.select(".cross tbody tr")]
    assert rows[2] == [f"3. {HOSTILE}", "0F", "0F", ""]
    for number, match in enumerate(result.games, 1):
        first, count = data["games"][str(number)]["frames"]
        assert count == len(match.actions) + 1 + bool(match.reason)
        assert ("forfeit" in frames[first + count - 1]["title"]) == (0 in match.seats)
    last = BeautifulSoup(result._repr_html_(), "html.parser").select("tbody tr")[-1]
    assert [cell.text for cell in last("td")][:4] == ["3", HOSTILE, "0", "0-0-4"]


def test_a_state_and_an_evaluation_show_themselves():
    state = gridplay.make_game("gomoku", **NOUGHTS).new_state()
    picture = Image.open(io.BytesIO(state._repr_png_()))
    assert picture.tobytes() == state.game.draw(state.record).tobytes()
    assert ">3 stopped<" in gridplay.evaluate("ladder", lambda state: 0, 3)._repr_html_()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("watch nim random --html a.txt", "name a .html or .htm file"),
        ("analyze nim random --html no/a.html", "there is no folder"),
        ("arena nim random random --html no/a.html", "there is no folder"),
        ("play nim --port 1", "--port is for --web"),
        pytest.param("play nim --web --port {port}", "cannot listen on port", marks=needs_flask),
    ],
)
def test_a_mistake_is_named_before_any_work(command, cause, capsys):
    with socket.create_server((web.HOST, 0)) as taken:
        assert main(shlex.split(command.format(port=taken.getsockname()[1]))) == 2
    assert cause in capsys.readouterr().err


@contextmanager
def served(opponent=None):
    """Gives a function that makes a request of a game of noughts and crosses."""
    live = LiveGame(Task.of("gomoku", NOUGHTS), 0)
    seats = [None, opponent and prepared_policy(opponent, live.game)]
    session = PlaySession(live, ["human", "other"], seats, None, None)
    play, listener = WebPlay(session), web.listen(0)

    def ask(path, body=None, **headers):
        connection = http.client.HTTPConnection(*listener.getsockname(), timeout=60)
        headers = {"Content-Type": "application/json"} | headers
        connection.request(
            "GET" if body is None else "POST", path, body and json.dumps(body), headers
        )
        answer = connection.getresponse()
        found = json.loads(answer.read()) if answer.status == 200 else answer.status
        return ask("/view") if isinstance(found, dict) and found.get("is_busy") else found

    with listener, web.serving(listener, play, b""):
        (game := threading.Thread(target=play.run, daemon=True)).start()
        yield ask
        ask("/input", {"command": "quit"})
        game.join()


@needs_flask
def test_the_server_plays_and_drops_an_input_for_an_earlier_position():
    with served() as ask:
        click = {"turn": ask("/view")["turn"], "key": "click", "row": 1.2, "column": 1.7}
        assert ask("/input", click)["log"] == [[1, "Black c2"]]
        view = ask("/input", click | {"row": 0})
        assert (view["played"], view["status"][:18]) == (1, "that came too late")
        assert "a stone stands" in ask("/input", click | {"turn": view["turn"]})["status"]
        assert ask("/replay")["actions"] == [5]


@needs_flask
def test_an_input_that_is_sent_twice_counts_once():
    with served() as ask:
        for turn, action in enumerate((0, 1, 2), 1):
            ask("/input", {"turn": turn, "action": action})
        undone = [ask("/input", {"command": "undo", "name": "a"}) for _ in range(2)]
        assert [view["log"] for view in undone] == [[[2, "White b1"], [1, "Black a1"]]] * 2


def test_a_page_says_what_it_leaves_out():
    def notes(command):
        assert main([*shlex.split(command), "--html", "a.html"]) == 0
        return read_page("a.html")[0].text

    assert "cut off after 2 of 5 moves" in notes(f"watch {FIXTURES / 'replay-1.json'} --frames 3")
    assert "cut off" not in notes(f"watch {FIXTURES / 'replay-1.json'}")
    assert "after 4 moves: the game was not over" in notes("watch tetris dt10 --frames 5")
    text = notes("analyze gomoku minimax:nodes=150 --moves b2 --env size=3 connect=3")
    assert "passes to other depths took 72 nodes. The budget ran out" in text


@needs_flask
def test_the_server_refuses_strangers_paths_and_specs():
    move = {"turn": 1, "action": 0}
    with served() as ask:
        assert ask("/view", Host="example.test") == 403
        for origin in ("http://example.test", "null", "http://127.0.0.1:1"):
            assert ask("/input", move, Origin=origin) == 403
        assert ask("/input", move, **{"Content-Type": "text/plain"}) == 415
        for body in ({"command": "new", "opponent": "py:os.abort"}, {"action": -1}, [1]):
            assert ask("/input", body) == 400
        assert ask("/input", {"key": "x" * 2000}) == 413
        assert ask("/../pyproject.toml") == 404
        assert ask("/input", move | {"action": 99})["played"] == 0


@needs_flask
def test_a_policy_that_raises_is_told_and_the_move_can_be_taken_back(monkeypatch):
    monkeypatch.setattr("gridplay.scripts.ui.web_play.REPLY_SECONDS", 0.001)
    with served(lambda state: 1 / 0) as ask:
        assert "ZeroDivisionError" in ask("/input", {"turn": 1, "action": 0})["status"]
        assert ask("/input", {"command": "undo"})["is_your_move"]
