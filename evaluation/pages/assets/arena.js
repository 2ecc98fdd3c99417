// The address's fragment says what is shown: game-N, pair-I-J, entrant-I or forfeits-I.

const reel = await openReel(DATA.reel);
const [viewer, list] = ["game", "games"].map((id) => document.getElementById(id));
let scrubber = null;

function showGame(game) {
  const [first, count] = game.frames;
  viewer.replaceChildren(make("h2", {}, game.title), make("p", { className: "notice" }, game.forfeit));
  viewer.append(...game.notes.map((note) => make("p", { className: "muted" }, note)));
  if (count) {
    scrubber = viewGame(viewer, reel, first, count, 3);
    scrubber.go(game.forfeit ? count - 1 : game.opening);
  }
  if (game.details) viewer.append(make("pre", {}, game.details));
  viewer.hidden = false;
  viewer.scrollIntoView();
}

function listGames(kind, entrants) {
  const isListed = (game) =>
    entrants.every((each) => game.seats.includes(each)) &&
    (kind !== "forfeits" || game.forfeiters.includes(entrants[0]));
  for (const row of list.querySelectorAll("tbody tr")) row.hidden = !isListed(DATA.games[row.cells[0].textContent]);
  const caption = list.querySelector("caption"), names = entrants.map((each) => DATA.names[each]);
  caption.replaceChildren(kind === "forfeits" ? "Forfeits" : "Games");
  if (names.length) caption.append(` of ${names.join(" and ")} `, make("a", { href: "#all" }, "(show all)"));
  if (kind) list.scrollIntoView();
}

function route() {
  const [kind, ...numbers] = location.hash.slice(1).split("-");
  scrubber?.pause();
  document.onkeydown = null;
  viewer.hidden = true;
  if (kind !== "game") listGames(kind, numbers.map(Number));
  else if (DATA.games[numbers[0]]) showGame(DATA.games[numbers[0]]);
}

addEventListener("hashchange", route);
route();
