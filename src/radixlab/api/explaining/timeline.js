"use strict";
// Only the rows in view exist as elements. Text goes in through textContent alone.
const byId = (id) => document.getElementById(id);
const { instructions, headings, rows, stages } = JSON.parse(byId("data").textContent);
const [view, sheet, search] = ["view", "sheet", "search"].map(byId);
const HEIGHT = 18;
const COUNT = rows.position.length;
const CYCLES = rows.retired.reduce((a, b) => Math.max(a, b));
let labels, scale, shownTop = 0, selected = -1, matches = [], matched = new Set();

const startsInstruction = (row) => rows.position[row] !== rows.position[row - 1];
const topRow = () => Math.min(COUNT - 1, Math.floor(view.scrollTop / HEIGHT));

function element(tag, className, style, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

function label(...cells) {
  const spans = cells.map((textContent) =>
    Object.assign(document.createElement("span"), { textContent, title: textContent }));
  return element("div", "label", {}, ...spans);
}

function sourcesOf(row) {
  while (row > 0 && !startsInstruction(row)) row--;
  return new Set((rows.from[row] ?? []).map((source) => rows.position[source]));
}

function drawRow(row, sources) {
  const [text, , phase] = instructions[rows.kind[row]];
  const cells = startsInstruction(row) ? [rows.position[row], text, phase] : ["", "", ""];
  const bars = stages.map(({ start, end, colour }) => element("i", "", {
    left: `${labels + scale * rows[start][row]}px`,
    width: `${scale * (rows[end][row] - rows[start][row])}px`,
    background: colour,
  }));
  const made = element("div", "row", { top: `${row * HEIGHT}px` },
    label(...cells, rows.port[row]), ...bars);
  made.classList.toggle("match", matched.has(row));
  made.classList.toggle("source", sources.has(rows.position[row]));
  made.classList.toggle("selected", row === selected);
  made.onclick = () => select(row);
  return made;
}

function draw() {
  const first = topRow(), sources = sourcesOf(selected), drawn = [], ticks = [];
  if (byId("follow").checked && view.scrollTop !== shownTop) follow();
  shownTop = view.scrollTop;
  for (let row = first; row < Math.min(COUNT, first + view.clientHeight / HEIGHT + 1); row++)
    drawn.push(drawRow(row, sources));
  const step = [5, 10, 20, 50, 100].find((cycles) => cycles * scale >= 60);
  const last = Math.min(CYCLES, (view.scrollLeft + view.clientWidth) / scale);
  for (let cycle = step * Math.floor(view.scrollLeft / scale / step); cycle <= last; cycle += step)
    ticks.push(element("b", "", { left: `${labels + cycle * scale}px` }, cycle));
  byId("ruler").replaceChildren(label("", ...headings), ...ticks);
  byId("rows").replaceChildren(...drawn);
  Object.assign(byId("rows").style,
    { backgroundSize: `${step * scale}px`, backgroundPositionX: `${labels}px` });
}

function follow() {
  view.scrollLeft = scale * rows.issued[topRow()] - 10;
}

function layOut() {
  scale = Number(byId("zoom").value);
  labels = Math.min(520, Math.round(0.6 * view.clientWidth));
  sheet.style.setProperty("--labels", `${labels}px`);
  sheet.style.width = `${scale * CYCLES + view.clientWidth}px`;
  sheet.style.height = `${HEIGHT * (COUNT + 1)}px`;
  follow();
  draw();
}

function select(row) {
  selected = row;
  const [text, inFunction, phase, note] = instructions[rows.kind[row]];
  const times = [stages[0].start, ...stages.map(({ end }) => end)]
    .map((time) => `${time} ${rows[time][row]}`);
  const place = [inFunction, phase, rows.port[row], times.join(", ")].filter(Boolean);
  byId("details").textContent = `${text}${note && `   # ${note}`}\n${place.join(" · ")}`;
  draw();
}

function jump(direction) {
  if (!matches.length) return;
  const row = direction > 0
    ? matches.find((each) => each > selected) ?? matches[0]
    : matches.findLast((each) => each < selected) ?? matches.at(-1);
  byId("matches").value = `${matches.indexOf(row) + 1} of ${matches.length}`;
  view.scrollTop = HEIGHT * (row - 6);
  follow();
  select(row);
}

search.oninput = () => {
  const wanted = search.value.trim().replace(/\s+/g, " ").toLowerCase();
  const hits = instructions.map((parts) => parts.join("\n").toLowerCase().includes(wanted));
  const matchesRow = (row) => rows.port[row] === wanted ||
    (startsInstruction(row) && (hits[rows.kind[row]] || `#${rows.position[row]}` === wanted));
  matches = wanted ? [...rows.position.keys()].filter(matchesRow) : [];
  matched = new Set(matches);
  byId("matches").value = wanted ? "no match" : "";
  selected = -1;
  jump(1);
  draw();
};
search.onkeydown = (event) => {
  if (event.key === "Enter") jump(event.shiftKey ? -1 : 1);
};
byId("next").onclick = () => jump(1);
byId("previous").onclick = () => jump(-1);
byId("zoom").oninput = window.onresize = layOut;
view.onscroll = draw;
layOut();
