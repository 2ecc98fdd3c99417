"""The server of `play --web`. Only this module uses Flask."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from ...common.errors import UsageError
from ...common.markup import joined, tag
from ...evaluation.pages.document import document
from ...evaluation.replays.format import JSON
from .session import PlaySession, name_players
from .web_play import Input, WebPlay

HOST = "127.0.0.1"

_MAX_REQUEST_BYTES = 1000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_COMMANDS = {
    "hint": "Hint",
    "undo": "Undo",
    "new": "New game",
    "save": "Save replay",
    "quit": "Quit",
}


def listen(port: int) -> socket.socket:
    """Before any policy is compiled, so that a port in use is told at once."""
    if find_spec("flask") is None:
        raise UsageError("--web needs Flask: install gridplay with its `web` extra")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise UsageError(
            f"cannot listen on port {port}; --port 0 finds a free one: {error}"
        ) from None


@contextmanager
def serving(listener: socket.socket, play: WebPlay, page: bytes, kind: str = JSON) -> Iterator[str]:
    """Answers in threads of its own meanwhile. Gives the address. `kind` is the replay's format."""
    from werkzeug.serving import WSGIRequestHandler, make_server

    class Quiet(WSGIRequestHandler):
        def log(self, *arguments: Any) -> None:
            pass

    port = listener.getsockname()[1]
    app = _make_app(play, page, port, kind)
    server = make_server(HOST, port, app, True, request_handler=Quiet, fd=listener.fileno())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://{HOST}:{port}/"
    finally:
        server.shutdown()


def play_page(session: PlaySession, speed: float) -> bytes:
    live, controls = session.live, session.controls
    is_timed = speed > 0 and controls.drift(live.state) is not None
    data = {
        "period": is_timed and 1 / speed,
        "waits_for_clock": controls.waits_for_clock,
        "pause_key": controls.pause_key,
        "keys": controls.known_keys,
        "repeating_keys": controls.repeating_keys,
        "buttons": dict(controls.buttons),
        "has_aim": not controls.keys,
    }
    beside = [
        tag("p", id="status", class_="notice", role="status"),
        *(tag("div", id=name, class_="bar") for name in ("pad", "moves")),
        tag("ul", id="forecasts"),
    ]
    commands = (tag("button", label, id=name) for name, label in _COMMANDS.items())
    rules = tag("ul", *(tag("li", rule) for rule in controls.rules()))
    panel = [
        *beside,
        tag("div", *commands, class_="bar"),
        tag("p", " · ".join(name_players(live.game, session.names)), class_="muted"),
        tag("ol", id="log", aria_label="The last moves"),
        tag("details", tag("summary", "The rules"), rules, open=""),
        tag("p", f"{controls.help} H hint, U undo, N new game.", class_="muted"),
    ]
    body = joined([tag("main", tag("div", id="board"), tag("div", *panel), id="play")])
    return document(f"gridplay: {live.game.name}", body, data, "play")


def _make_app(play: WebPlay, page: bytes, port: int, kind: str) -> Any:
    from flask import Flask, Response, abort, request
    from werkzeug.utils import secure_filename

    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    @app.before_request
    def refuse_strangers() -> None:
        """Another site's page, or another name that has been pointed at this machine."""
        if request.host not in hosts or request.origin not in (None, f"http://{request.host}"):
            abort(403)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def show_page() -> bytes:
        return page

    @app.get("/view")
    def show_view() -> dict[str, Any]:
        return play.view

    @app.get("/replay")
    def save_replay() -> Response:
        own = (replay := play.replay).format_for(kind)
        name = secure_filename(f"{replay.game.name}-{replay.seed}.{own}")
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(replay.to_text(own), mimetype="text/plain", headers=headers)

    @app.post("/input")
    def take_input() -> Any:
        if not isinstance(values := request.get_json(), dict):
            abort(400)
        try:
            return play.submit(Input.build(values, "input"))
        except UsageError as error:
            return {"error": str(error)}, 400

    return app
