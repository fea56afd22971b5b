// The graph's drawing. Only what is in view is in the document, so its size does not matter.

import { button, html, onKeys, onViewChange, panel, svg } from "./dom.js";
import { fold } from "./folding.js";
import { BOX, layOut, ROW_HEIGHT } from "./layout.js";
import { SHADES } from "./selection.js";
import { boxShape, bracketShape, linkShape } from "./shapes.js";
import { duration } from "./words.js";

const MARGIN = { x: 64, y: 20 };
/** A smaller repeat starts unfolded. */
const FOLD_FROM = { repeats: 4, nodes: 16 };
const MOST_LINKS = 4000;

/** @param {import("./selection.js").Shown} shown */
function legend(shown) {
  if (shown.longest === 0) return html("p", { class: "legend" }, ["Node times are not measured."]);
  const shades = Array.from({ length: SHADES }, (_, it) => html("i", { class: `shade${it}` }));
  const scale = [
    `up to ${duration(shown.longest / 2 ** (SHADES - 1))}`,
    ...shades,
    duration(shown.longest),
  ];
  const path = shown.critical.size ? [html("i", { class: "critical" }), "critical path"] : [];
  const hint = html("span", {}, ["Arrow keys follow the edges"]);
  return html("p", { class: "legend" }, [...scale, ...path, hint]);
}

/** @param {import("./selection.js").Shown} shown */
export function graphView(shown) {
  const { graph } = shown;
  const isFolded = graph.repeats.map(
    (blocks) => blocks.length >= FOLD_FROM.repeats && blocks.flat().length >= FOLD_FROM.nodes,
  );
  let drawing = fold(graph, isFolded);
  let size = layOut(drawing);
  let zoom = 1;
  const picture = svg("svg", { role: "img", "aria-label": graph.title });
  const pane = html(
    "div",
    { class: "pane", tabindex: 0, role: "application", "aria-label": "Nodes and edges" },
    [picture],
  );

  const draw = () => {
    const [top, bottom] = [-200, pane.clientHeight + 200].map(
      (it) => (pane.scrollTop + it) / zoom / ROW_HEIGHT,
    );
    const [left, right] = [-400, pane.clientWidth + 400].map((it) => (pane.scrollLeft + it) / zoom);
    /** @type {(from: Box, to: Box) => boolean} */
    const isInView = (from, to) =>
      to.row >= top &&
      from.row <= bottom &&
      Math.max(from.x, to.x) >= left &&
      Math.min(from.x, to.x) <= right;
    const links = drawing.links.filter(({ from, to }) => isInView(from, to));
    links.sort((one, other) => Number(one.isCritical) - Number(other.isCritical));
    const boxes = drawing.boxes.filter((box) => isInView(box, box));
    const repeats = [...new Set(boxes.flatMap((box) => box.repeat ?? []))];
    const brackets = repeats.map((repeat) =>
      bracketShape(
        graph.repeats[repeat][0].map((id) => drawing.boxOf[id]),
        () => refold((it) => it !== repeat && isFolded[it]),
      ),
    );
    const shapes = [
      ...brackets,
      ...links.slice(-MOST_LINKS).map(linkShape),
      ...boxes.map((it) => boxShape(shown, it)),
    ];
    picture.replaceChildren(
      svg("g", { transform: `scale(${zoom}) translate(${MARGIN.x},${MARGIN.y})` }, shapes),
    );
  };

  const reveal = () => {
    picture.setAttribute("width", String((size.width + 2 * MARGIN.x) * zoom));
    picture.setAttribute("height", String((size.height + 2 * MARGIN.y) * zoom));
    const box = drawing.boxOf[shown.selected];
    const [x, y] = [(box.x + MARGIN.x) * zoom, (box.row * ROW_HEIGHT + MARGIN.y) * zoom];
    const [across, down] = [x - pane.scrollLeft, y - pane.scrollTop];
    const half = (BOX.width / 2) * zoom;
    if (across < half || across > pane.clientWidth - half)
      pane.scrollLeft = x - pane.clientWidth / 2;
    if (down < 0 || down > pane.clientHeight - BOX.height * zoom)
      pane.scrollTop = y - pane.clientHeight / 2;
    draw();
  };

  const folding = button("", () => {
    const anyFolded = isFolded.includes(true);
    refold(() => !anyFolded);
  });
  const labelFolding = () => {
    folding.textContent = folding.ariaLabel = isFolded.includes(true)
      ? "Unfold repeats"
      : "Fold repeats";
  };
  /** @param {(repeat: number) => boolean} shouldFold */
  const refold = (shouldFold) => {
    for (const repeat of isFolded.keys()) isFolded[repeat] = shouldFold(repeat);
    drawing = fold(graph, isFolded);
    size = layOut(drawing);
    labelFolding();
    reveal();
  };
  /** @param {number} factor */
  const zoomBy = (factor) => {
    zoom = Math.min(2, Math.max(0.2, zoom * factor));
    reveal();
  };

  /** @param {(box: Box) => Box[]} candidates the nearest of which is selected */
  const step = (candidates) => {
    const box = drawing.boxOf[shown.selected];
    /** @param {Box} other */
    const distance = (other) => Math.abs(other.x - box.x) + 1e6 * Math.abs(other.row - box.row);
    const next = candidates(box).toSorted((one, other) => distance(one) - distance(other))[0];
    shown.select(next?.nodes[next.repeat === box.repeat ? box.nodes.indexOf(shown.selected) : 0]);
  };
  /** @type {(side: number) => (box: Box) => Box[]} */
  const beside = (side) => (box) =>
    drawing.boxes.filter((it) => it.row === box.row && (it.x - box.x) * side > 0);
  onKeys(pane, {
    ArrowDown: () => step((box) => box.after),
    ArrowUp: () => step((box) => box.before),
    ArrowLeft: () => step(beside(-1)),
    ArrowRight: () => step(beside(1)),
    "+": () => zoomBy(1.25),
    "-": () => zoomBy(0.8),
  });

  onViewChange(pane, draw);
  shown.onSelect(reveal);
  labelFolding();
  requestAnimationFrame(() => {
    const across = pane.clientWidth / (size.width + 2 * MARGIN.x);
    const fitting = Math.min(1.3, across, pane.clientHeight / (size.height + 2 * MARGIN.y + 2));
    zoomBy(fitting >= 0.65 ? fitting : 0.85);
  });
  const zooming = [
    button("−", () => zoomBy(0.8), "Zoom out"),
    button("+", () => zoomBy(1.25), "Zoom in"),
  ];
  return panel(
    "graph",
    "Graph",
    [...(graph.repeats.length ? [folding] : []), ...zooming],
    [pane, legend(shown)],
  );
}
