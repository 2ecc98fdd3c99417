// Sends what the player does to the server, which keeps the game, and shows what comes back.

const element = (id) => document.getElementById(id);
const board = new Board(element("board"));
const KEYS = { ArrowUp: "up", ArrowDown: "down", ArrowLeft: "left", ArrowRight: "right", " ": "space", Enter: "space", Backspace: "u" };
const COMMANDS = { h: "hint", u: "undo", n: "new" };
const QUESTIONS = { new: "Give this game up, and begin a new one?", quit: "Give this game up, and stop the server?" };
const LOST = "The connection is lost; trying again. The game goes on when the server answers.";
const POLL_MS = 100, RETRY_MS = 500, TIMEOUT_MS = 5000, QUEUED_TURNS = 3, SWIPE_PIXELS = 24;
const PAGE = Math.random().toString(36).slice(2);

let view = null, notice = "", isLost = false, sent = 0;
let isPumping = false, wake = () => {};
const outbox = [];
let clock = null, turns = []; // for a game that moves by itself

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function show(next) {
  if (view && next.serial <= view.serial && next.server === view.server) return;
  view = next;
  board.show(view.sketch);
  element("forecasts").replaceChildren(...view.forecasts.map((text) => make("li", {}, `${text}.`)));
  element("log").replaceChildren(...view.log.map(([value, text]) => make("li", { value }, text)));
  element("moves").replaceChildren(...view.moves.map(([action, name]) => button(name, () => give({ action }))));
  element("hint").disabled = !view.is_your_move;
  document.body.dataset.moves = view.played;
  document.body.dataset.busy = view.is_busy;
  if (clock && view.is_refusal) notice = view.status;
  if (!view.is_your_move) stopClock();
  showStatus();
}

function showStatus() {
  const key = DATA.pause_key === "space" ? "Space" : DATA.pause_key.toUpperCase();
  const status = clock ? `${key} pauses.` : (view?.status ?? "");
  element("status").textContent = isLost ? LOST : notice && notice !== status ? `${notice} ${status}` : status;
  pauser.textContent = clock ? "Pause" : "Go";
}

function refuse(reason) {
  notice = reason;
  showStatus();
}

/** Until it is answered. An input has a name, so the server takes it once however often it comes. */
async function request(path, input) {
  const posting = input && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(input) };
  for (;;) {
    try {
      const response = await fetch(path, { ...posting, signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (response.status >= 500) throw new Error(response.statusText);
      isLost = false;
      if (!response.ok) return refuse("The server refused that."), true;
      const answer = await response.json();
      show(answer);
      showStatus();
      return answer.is_done;
    } catch {
      isLost = true;
      stopClock();
      await sleep(RETRY_MS);
    }
  }
}

/** The inputs in order, each once the last is done; and the view, while the opponent thinks. */
async function pump() {
  if (isPumping) return wake();
  isPumping = true;
  while (!view?.has_quit && (!view || view.is_busy || outbox.length)) {
    if (view && outbox.length) await deliver(outbox.shift());
    else {
      if (view) await Promise.race([sleep(POLL_MS), new Promise((resolve) => (wake = resolve))]);
      if (!view || !outbox.length) await request("view");
    }
  }
  isPumping = false;
}

async function deliver(input) {
  if (!input.command && !view.is_your_move) return isAimless(input) || refuseOutOfTurn();
  const named = { ...input, name: `${PAGE}-${++sent}`, server: view.server, turn: view.turn };
  while (!(await request("input", named))) if (input.command && view.is_busy) refuse("That will follow.");
  if (input.command) refuse("");
}

const isAimless = (input) => input.key === "point" || (input.drifts && !input.key);
const refuseOutOfTurn = () => refuse(view.is_busy ? "Not taken: it was not your move." : "Not taken.");

function send(input) {
  if (input.key === "point" && outbox.at(-1)?.key === "point") outbox.pop();
  outbox.push(input);
  pump();
}

/** What the player does in the game itself. */
function give(input) {
  if (view && !view.is_your_move && !outbox.length) return refuseOutOfTurn();
  refuse("");
  if (!DATA.period) return send(input);
  if (!DATA.waits_for_clock) send(input);
  else if (turns.length === QUEUED_TURNS) refuse("Not taken: too many turns are waiting.");
  else turns.push(input); // two quick turns make a U-turn, so the second must wait for the first
  if (!clock) startClock();
}

function startClock() {
  const tick = () => isPumping || send({ ...turns.shift(), drifts: true });
  clock = setInterval(tick, 1000 * DATA.period);
  if (turns.length) tick();
  showStatus();
}

function stopClock() {
  clearInterval(clock);
  clock = null;
  showStatus();
}

function togglePause() {
  if (clock) stopClock();
  else if (view?.is_your_move) startClock();
}

function command(name) {
  stopClock();
  if (name in QUESTIONS && view?.is_at_stake && !confirm(QUESTIONS[name])) return;
  turns = [];
  refuse("");
  send({ command: name });
}

function press(key) {
  if (key in COMMANDS) command(COMMANDS[key]);
  else if (DATA.period && key === DATA.pause_key) togglePause();
  else give({ key });
}

addEventListener("keydown", (event) => {
  const key = KEYS[event.key] ?? event.key.toLowerCase();
  const isButtons = key === "space" && event.target.matches("button, a, summary");
  if (event.ctrlKey || event.metaKey || event.altKey || isButtons) return;
  if (!(key in COMMANDS || key === DATA.pause_key || DATA.keys.includes(key))) return;
  event.preventDefault();
  // Repeats must not pile up, or the piece would slide on after the key is let go.
  if (!event.repeat || (DATA.repeating_keys.includes(key) && !outbox.length)) press(key);
});
addEventListener("blur", stopClock);

// A finger that is dragged moves the aim, or where there is none, swipes. Only a tap plays.
let touch = null, wasDragged = false;
board.picture.onpointerdown = (event) => {
  touch = event.pointerType === "mouse" ? null : { x: event.clientX, y: event.clientY };
  wasDragged = false;
};
board.picture.onpointermove = (event) => {
  const [right, down] = touch ? [event.clientX - touch.x, event.clientY - touch.y] : [0, 0];
  const isFar = Math.hypot(right, down) >= SWIPE_PIXELS;
  wasDragged ||= isFar;
  if (DATA.has_aim) return view?.is_your_move && (!touch || wasDragged) && send({ key: "point", ...board.placeOf(event) });
  if (!isFar) return;
  const key = Math.abs(right) > Math.abs(down) ? (right > 0 ? "right" : "left") : down > 0 ? "down" : "up";
  if (key !== touch.key || DATA.repeating_keys.includes(key)) give({ key });
  touch = { x: event.clientX, y: event.clientY, key };
};
board.picture.onpointerup = board.picture.onpointercancel = () => (touch = null);
board.picture.onclick = (event) => {
  const isSecondOfTwo = event.detail === 2;
  if (!wasDragged && !isSecondOfTwo) give({ key: "click", ...board.placeOf(event) });
};
board.picture.oncontextmenu = (event) => {
  event.preventDefault();
  if (DATA.keys.includes("r")) press("r");
};
if (Object.keys(DATA.buttons).length > 1) {
  board.picture.classList.add("steered");
  // Or the browser would take a quick swipe for a fling, and spend the next tap on stopping it.
  board.picture.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
}

const pauser = make("button", { type: "button", onclick: togglePause, hidden: !DATA.period });
element("pad").append(...Object.entries(DATA.buttons).map(([label, key]) => button(label, () => give({ key }))), pauser);
for (const name of ["hint", "undo", "new", "quit"]) element(name).onclick = () => command(name);
element("save").onclick = () => make("a", { href: "replay", download: "" }).click();
await pump();
