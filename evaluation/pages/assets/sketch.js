// Draws a sketch, as envs/rendering/drawing.py describes one. It knows no game.

const DATA = JSON.parse(document.getElementById("data").textContent);
const UNIT = 100; // of SVG for a cell, since browsers round very small letters
const MARGIN = 0.2, ROUNDING = 0.11; // cells

// After a click on a control, the keys should still work the game and not that control.
addEventListener("click", (event) => event.detail && document.activeElement.blur());

/** An element. Children that are strings stay text. */
function make(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

function button(label, onclick, title = label) {
  const made = make("button", { type: "button", onclick, title }, label);
  made.setAttribute("aria-label", title);
  return made;
}

function svg(name, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

function drawShape([kind, numbers, fill, edge, size, text]) {
  const points = [];
  for (let i = 0; i < numbers.length; i += 2) points.push([numbers[i + 1] * UNIT, numbers[i] * UNIT]);
  const [[x, y], [right, bottom] = []] = points;
  const paint = { fill: fill ?? "none", stroke: edge ?? "none", "stroke-width": size * UNIT };
  const inset = edge ? (size * UNIT) / 2 : 0; // an outline lies inside its shape
  const width = right - x - 2 * inset, height = bottom - y - 2 * inset, rx = ROUNDING * UNIT;
  switch (kind) {
    case "box":
      return svg("rect", { x: x + inset, y: y + inset, width, height, rx, ...paint });
    case "oval":
      return svg("ellipse", { cx: (x + right) / 2, cy: (y + bottom) / 2, rx: width / 2, ry: height / 2, ...paint });
    case "cells": {
      const side = 0.92 * UNIT - 2 * rx;
      let d = "";
      for (let top = y; top <= bottom; top += UNIT) {
        for (let left = x; left <= right; left += UNIT) d += `M${left - side / 2} ${top - side / 2}h${side}v${side}h${-side}z`;
      }
      return svg("path", { d, fill, stroke: fill, "stroke-width": 2 * rx, "stroke-linejoin": "round" });
    }
    case "line":
      return svg("polyline", { points: points.join(" "), "stroke-linecap": "round", "stroke-linejoin": "round", ...paint });
    case "polygon":
      return svg("polygon", { points: points.join(" "), ...paint });
    case "image":
      return svg("image", { x, y, width, height, href: `data:image/png;base64,${text}`, style: "image-rendering:pixelated" });
    default:
      return svg("text", { x, y, fill, "font-size": size * UNIT, "text-anchor": kind === "text" ? "middle" : "start" }, text);
  }
}

/** The captions and the board, inside `parent`. */
class Board {
  constructor(parent) {
    this.badge = svg("svg", { viewBox: `${-UNIT / 2} ${-UNIT / 2} ${UNIT} ${UNIT}` });
    this.title = document.createTextNode("");
    [this.note, this.last] = [make("span"), make("span")];
    this.picture = svg("svg", { class: "board", role: "img", preserveAspectRatio: "xMinYMin" });
    const captions = make("figcaption", {}, make("b", {}, this.badge, this.title), this.note, this.last);
    parent.append(make("figure", {}, captions, this.picture));
  }

  show(sketch) {
    for (const key of ["title", "note", "last"]) this[key].textContent = sketch[key];
    const [rows, columns] = sketch.extent, start = -0.5 - MARGIN;
    const box = [start, start, columns + 2 * MARGIN, rows + 2 * MARGIN];
    this.picture.setAttribute("viewBox", box.map((each) => each * UNIT).join(" "));
    this.picture.setAttribute("aria-label", sketch.title);
    this.badge.replaceChildren(...sketch.badge.map(drawShape));
    this.picture.replaceChildren(...sketch.shapes.map(drawShape));
  }

  /** The row and column under a pointer. */
  placeOf(event) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.picture.getScreenCTM().inverse());
    return { row: point.y / UNIT, column: point.x / UNIT };
  }
}

/** Undoes `Reel.packed`: the count of frames, and a function that gives each. */
async function openReel(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const lines = (await new Response(stream).text()).split("\n");
  const first = 1 + Number(lines[0]), shapes = (numbers) => numbers.map((n) => JSON.parse(lines[1 + n]));
  const frame = (number) => {
    const found = JSON.parse(lines[first + number]);
    return { ...found, badge: shapes(found.badge), shapes: shapes(found.shapes) };
  };
  return { length: lines.length - first, frame };
}

/** A slider with buttons, over the steps from 0 to `last`. `show(step)` gives the step's label. */
class Scrubber {
  constructor(parent, last, perSecond, show) {
    Object.assign(this, { last, perSecond, show, timer: null, label: make("output", { className: "muted" }) });
    this.slider = make("input", { type: "range", min: 0, max: last, value: 0, ariaLabel: "Step" });
    this.slider.oninput = () => this.jump(this.step);
    this.toggler = button("Play", () => this.toggle());
    const buttons = [
      button("|<", () => this.jump(0), "Start"),
      button("<", () => this.jump(this.step - 1), "Back"),
      this.toggler,
      button(">", () => this.jump(this.step + 1), "Forward"),
      button(">|", () => this.jump(last), "End"),
    ];
    parent.append(make("div", { className: "bar" }, this.slider, ...buttons, this.label));
  }

  get step() {
    return Number(this.slider.value);
  }

  go(step) {
    this.slider.value = step;
    this.label.textContent = this.show(this.step);
  }

  jump(step) {
    this.pause();
    this.go(step);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    this.toggler.textContent = "Play";
  }

  toggle() {
    if (this.timer) return this.pause();
    if (this.step === this.last) this.go(0);
    this.toggler.textContent = "Pause";
    this.timer = setInterval(() => (this.step < this.last ? this.go(this.step + 1) : this.pause()), 1000 / this.perSecond);
  }

  /** The arrows, Home, End and Space; but Space presses a button that Tab has come to. */
  obey(event) {
    const step = { ArrowLeft: this.step - 1, ArrowRight: this.step + 1, Home: 0, End: this.last }[event.key];
    if (event.altKey || event.metaKey || event.ctrlKey) return;
    if (step !== undefined) this.jump(step);
    else if (event.key === " " && event.target.tagName !== "BUTTON") this.toggle();
    else return;
    event.preventDefault();
  }
}
