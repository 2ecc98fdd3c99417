// A search's tree as an outline that folds, and that can be stepped through in the search's order.

const reel = await openReel(DATA.reel);
const SIGNS = { "at most": "≤", "at least": "≥" };

const signed = (value) => (value < 0 ? "" : "+") + (value && Math.abs(value) < 0.001 ? value.toExponential(2) : value.toFixed(3));
const valueOf = (node) => (node.value === null ? "?" : (SIGNS[node.bound] ?? "") + signed(node.value));
const windowOf = (node) => `[${node.alpha === null ? "-∞" : signed(node.alpha)}, ${node.beta === null ? "+∞" : signed(node.beta)}]`;

/** The nodes, parents first. Each is given its `parent`, its `depth` and its `line` of moves. */
function flatten(node, parent = null, found = []) {
  const line = parent ? [...parent.line, node.name] : [];
  found.push(Object.assign(node, { parent, line, depth: line.length, isOpen: !parent }));
  for (const child of node.children) flatten(child, node, found);
  return found;
}

/** What happened, in order. A search that goes depth first comes back to a node with its value. */
function eventsOf(nodes) {
  const events = [];
  const note = (node, ...times) => {
    for (const time of times) node[time] = events.length;
    events.push(node);
  };
  const descend = (node) => {
    if (!node.children.length) return note(node, "entered", "valued");
    note(node, "entered");
    node.children.forEach(descend);
    note(node, "valued");
  };
  if (!("visits" in nodes[0])) descend(nodes[0]);
  else for (const node of [...nodes].sort((a, b) => a.order - b.order)) note(node, "entered", "valued");
  return events;
}

function factsOf(node, isValued) {
  const facts = [isValued ? valueOf(node) : "…"];
  if ("alpha" in node) facts.push(windowOf(node));
  if ("visits" in node) facts.push(`visits ${node.visits}`);
  for (const key of ["prior", "estimate", "probability", "T", "rho"]) {
    if (key in node && (isValued || key !== "T")) facts.push(`${key} ${Number(node[key].toPrecision(3))}`);
  }
  if (node.chance) facts.push("chance");
  if (node.leaf === "end") facts.push("game over");
  if (node.truncated) facts.push("(more was searched than is shown)");
  if (node.unfinished) facts.push("(the budget ran out here)");
  return facts.join("  ");
}

function cutOf(node) {
  const count = node.skipped.length;
  return count ? `cut: ${count} not searched (${node.skipped.join(" ")})` : "cut: it cannot be the best";
}

function accountOf(node, isValued, root) {
  const where = node.line.join(" → ") || "The root";
  if (node.chance) {
    const weights = node.children.some((child) => "probability" in child) ? "by their probabilities" : "as often as they were drawn";
    return `${where}: chance has a say in this move. It is worth ${valueOf(node)}, the mean of its outcomes ${weights}.`;
  }
  if ("first_value" in node && node.parent) {
    const first = `Simulation ${node.order} added ${where}, and scored it ${signed(node.first_value)}.`;
    return `${first} In the end it had ${node.visits} of the visits, and a mean of ${valueOf(node)}.`;
  }
  const side = "player" in node && node.children.length ? (node.player === root.player ? " It maximises." : " It minimises.") : "";
  if (!isValued) return `${where}: searching${"alpha" in node ? ` within ${windowOf(node)}` : ""}.${side}`;
  const source = { estimate: ", by the evaluation", end: ", as the game is over" }[node.leaf] ?? "";
  const cut = node.cut ? " That cannot be better than a choice already found, so the rest is cut." : "";
  return `${where} is worth ${valueOf(node)}${source}.${"visits" in node ? "" : side}${cut}`;
}

class TreeView {
  /** `rival` holds the other search's nodes by their lines, if there is one to compare. */
  constructor(parent, nodes, firstFrame, rival) {
    Object.assign(this, { nodes, firstFrame, rival, events: eventsOf(nodes), root: nodes[0] });
    const [left, right] = [make("div"), make("div")];
    this.outline = make("div", { className: "outline" });
    this.account = make("p", { className: "account" });
    const last = this.events.length - 1;
    this.scrubber = new Scrubber(parent, last, 2, (step) => {
      this.choose(this.events[step], true);
      return `step ${step} of ${last}`;
    });
    this.isSorted = true;
    this.sorter = make("button", { type: "button" });
    this.sorter.onclick = () => {
      this.isSorted = !this.isSorted;
      this.draw();
    };
    const fold = (isOpen) => () => {
      for (const node of nodes) node.isOpen = isOpen || !node.parent;
      this.draw();
    };
    left.append(this.outline, make("div", { className: "bar" }, button("Unfold all", fold(true)), button("Fold all", fold(false)), this.sorter));
    if (rival) left.append(make("p", { className: "muted" }, "* marks a line that the other search certainly left out."));
    this.board = new Board(right);
    parent.append(this.account, make("div", { className: "pair" }, left, right));
    const takeKeys = () => (document.onkeydown = (event) => this.scrubber.obey(event));
    parent.onpointerdown = takeKeys;
    parent.addEventListener("focusin", takeKeys);
    if (!document.onkeydown) takeKeys();
    this.scrubber.slider.value = last;
    this.scrubber.label.textContent = `step ${last} of ${last}`;
    this.choose(this.root, false);
  }

  choose(node, unfolds) {
    this.chosen = node;
    for (let above = node.parent; unfolds && above; above = above.parent) above.isOpen = true;
    this.board.show(reel.frame(this.firstFrame + node.id));
    this.account.textContent = accountOf(node, node.valued <= this.scrubber.step, this.root);
    this.draw();
    const row = this.outline.querySelector(".chosen");
    if (unfolds) this.outline.scrollTop = row.offsetTop - this.outline.clientHeight / 2;
  }

  /** Whether the other search certainly did not go down this line. */
  isUnshared(node) {
    let shared = node;
    while (this.rival && !this.rival.has(shared.line.join())) shared = shared.parent;
    const other = shared !== node && this.rival.get(shared.line.join());
    return Boolean(other) && !other.truncated && !this.rival.get("").other_passes;
  }

  /** The best for whoever moves there first; but as they were searched, while stepping through. */
  childrenOf(node) {
    if (!this.isSorted || this.scrubber.step < this.scrubber.last) return node.children;
    const sign = (node.player ?? this.root.player) === this.root.player ? 1 : -1;
    const worth = (child) => (child.value === null ? -Number.MAX_VALUE : sign * child.value);
    return [...node.children].sort((a, b) => worth(b) - worth(a));
  }

  draw() {
    const rows = [], step = this.scrubber.step;
    this.sorter.textContent = this.isSorted ? "Order as searched" : "Order by value";
    const indented = (depth, properties, ...parts) => {
      rows.push(make("div", properties, ...parts));
      rows.at(-1).style.setProperty("--depth", depth);
    };
    const add = (node) => {
      if (node.entered > step) return;
      const isUnshared = this.isUnshared(node);
      const folder = button(node.isOpen ? "▾" : "▸", () => (node.isOpen = !node.isOpen), node.isOpen ? "Fold" : "Unfold");
      folder.disabled = !node.children.length && !node.truncated && !node.cut;
      const className = `${node === this.chosen ? "chosen" : ""} ${isUnshared ? "unshared" : ""}`;
      const text = `${node.chance ? "⚄ " : ""}${node.name}${isUnshared ? "*" : ""}  ${factsOf(node, node.valued <= step)}`;
      const mark = node.cut && node.valued <= step ? make("span", { className: "cut" }, "  cut") : "";
      indented(node.depth, { className, onclick: () => this.choose(node, false) }, folder, text, mark);
      if (!node.isOpen) return;
      this.childrenOf(node).forEach(add);
      if (node.valued > step) return;
      if (node.truncated) indented(node.depth + 3, { className: "muted" }, "more, not shown");
      if (node.cut) indented(node.depth + 3, { className: "cut" }, cutOf(node));
    };
    add(this.root);
    this.outline.replaceChildren(...rows);
  }
}

const trees = DATA.decisions.map(({ tree }) => tree && flatten(tree));
document.querySelectorAll(".decision").forEach((section, place) => {
  const { heat, first } = DATA.decisions[place], other = trees[1 - place];
  new Board(section.querySelector(".heat")).show(reel.frame(heat));
  const rival = other && new Map(other.map((node) => [node.line.join(), node]));
  if (trees[place]) new TreeView(section.querySelector(".search"), trees[place], first, rival);
});
