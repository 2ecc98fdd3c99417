// Sends what the player does to the server, which keeps the game, and shows what comes back.

const element = (id) => document.getElementById(id);
const board = new Board(element("board"));
const KEYS = { ArrowUp: "up", ArrowDown: "down", ArrowLeft: "left", ArrowRight: "right", " ": "space", Enter: "space", Backspace: "u" };
const COMMANDS = { h: "hint", u: "undo", n: "new" };
const POLL_MS = 120, QUEUED_TURNS = 2;

let view = null, sending = Promise.resolve(), waiting = 0, poller = null;
let clock = null, turns = []; // for a game that moves by itself

function show(next) {
  if (view && next.serial <= view.serial && next.server === view.server) return;
  view = next;
  board.show(view.sketch);
  element("forecasts").replaceChildren(...view.forecasts.map((text) => make("li", {}, `${text}.`)));
  element("log").replaceChildren(...view.log.map(([value, text]) => make("li", { value }, text)));
  element("moves").replaceChildren(...view.moves.map(([action, name]) => button(name, () => send({ action }))));
  element("hint").disabled = !view.is_your_move;
  document.body.dataset.moves = view.played;
  document.body.dataset.busy = view.is_busy;
  if (!view.is_your_move) stopClock();
  showStatus();
}

function showStatus() {
  element("status").textContent = clock ? "Space pauses." : view.status;
}

async function request(path, options) {
  clearTimeout(poller);
  try {
    const response = await fetch(path, options);
    if (!response.ok) throw new Error(response.statusText);
    show(await response.json());
    if (view.is_busy) poller = setTimeout(() => request("view"), POLL_MS);
  } catch {
    stopClock();
    element("status").textContent = "The server does not answer: start it again, and reload.";
  }
}

/** In order. An input names the position that it was meant for, so a late one is dropped. */
function send(input) {
  if (!view || (view.is_busy && !input.command)) return;
  waiting++;
  sending = sending.then(async () => {
    const body = JSON.stringify({ ...input, turn: view.turn });
    await request("input", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    waiting--;
  });
}

function stopClock() {
  clearInterval(clock);
  [clock, turns] = [null, []];
}

/** Two quick turns make a U-turn, so the second must wait for the first. */
function steer(input) {
  if (!DATA.period) return send(input);
  if (!view?.is_your_move) return;
  const tick = () => waiting || send({ ...turns.shift(), drifts: true });
  if (turns.length < QUEUED_TURNS) turns.push(input);
  if (clock) return;
  clock = setInterval(tick, 1000 * DATA.period);
  tick();
}

function command(name) {
  stopClock();
  send({ command: name });
}

function press(key) {
  if (key in COMMANDS) return command(COMMANDS[key]);
  if (key !== "space" || !clock) return steer({ key });
  stopClock();
  showStatus();
}

addEventListener("keydown", (event) => {
  const key = KEYS[event.key] ?? event.key.toLowerCase();
  const isButtons = key === "space" && event.target.matches("button, a, summary");
  if (event.ctrlKey || event.metaKey || event.altKey || isButtons) return;
  if (!(key in COMMANDS || DATA.keys.includes(key))) return;
  event.preventDefault();
  if (!event.repeat || (event.key.startsWith("Arrow") && !DATA.period)) press(key);
});
// After a click on a button, Space should still play.
addEventListener("click", (event) => event.detail && document.activeElement.blur());
board.picture.onclick = (event) => steer({ key: "click", ...board.placeOf(event) });
board.picture.onpointermove = (event) => {
  if (event.pointerType === "mouse" && !waiting && !DATA.period) send({ key: "point", ...board.placeOf(event) });
};
board.picture.oncontextmenu = (event) => {
  event.preventDefault();
  press("r");
};
element("pad").append(...Object.entries(DATA.buttons).map(([label, key]) => button(label, () => press(key))));
for (const name of ["hint", "undo", "new", "quit"]) element(name).onclick = () => command(name);
element("save").onclick = () => make("a", { href: "replay", download: "" }).click();
await request("view");
