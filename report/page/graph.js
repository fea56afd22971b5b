// The graph's drawing. Only what is in view is in the document, so its size does not matter.

import { button, html, onKeys, onViewChange, panel, svg } from "./dom.js";
import { fold } from "./folding.js";
import { BOX, layOut, ROW_HEIGHT } from "./layout.js";
import { SHADES } from "./selection.js";
import { boxShape, bracketShape, linkShape } from "./shapes.js";
import { duration } from "./words.js";

const MARGIN = { x: 64, y: 20 };
const MOST_LINKS = 4000;

/**
 * @param {import("./selection.js").Shown} shown
 * @param {number} longest
 */
function legend(shown, longest) {
  if (!shown.graph.edges) return ["The edges are not known."];
  if (longest === 0) return ["Node times are not measured."];
  const shades = Array.from({ length: SHADES }, (_, it) => html("i", { class: `shade${it}` }));
  const scale = [`up to ${duration(longest / 2 ** (SHADES - 1))}`, ...shades, duration(longest)];
  const path = shown.critical.size ? [html("i", { class: "critical" }), "critical path"] : [];
  return [...scale, ...path, html("span", {}, ["Arrow keys follow the edges"])];
}

/** @param {import("./selection.js").Shown} shown */
export function graphView(shown) {
  const { graph } = shown;
  const isFolded = graph.folds.map((it) => it.is_large);
  const caption = html("p", { class: "legend" });
  const arranged = () => {
    const made = fold(graph, isFolded);
    const longest = made.boxes.reduce((most, it) => Math.max(most, shown.timeOf(it.nodes) ?? 0), 0);
    caption.replaceChildren(...legend(shown, longest));
    return { ...made, ...layOut(made), longest };
  };
  let drawing = arranged();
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
    const blocks = [...new Set(boxes.flatMap((box) => box.block ?? []))];
    const brackets = blocks.map((block) =>
      bracketShape(
        graph.folds[block].boxes.map((nodes) => drawing.boxOf[nodes[0]]),
        graph.blocks[block].repeats,
        () => refold((it) => it !== block && isFolded[it]),
      ),
    );
    const shapes = [
      ...brackets,
      ...links.slice(-MOST_LINKS).map(linkShape),
      ...boxes.map((it) => boxShape(shown, it, drawing.longest)),
    ];
    picture.replaceChildren(
      svg("g", { transform: `scale(${zoom}) translate(${MARGIN.x},${MARGIN.y})` }, shapes),
    );
  };

  const resize = () => {
    picture.setAttribute("width", String((drawing.width + 2 * MARGIN.x) * zoom));
    picture.setAttribute("height", String((drawing.height + 2 * MARGIN.y) * zoom));
  };
  const reveal = () => {
    resize();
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
    drawing = arranged();
    labelFolding();
    reveal();
  };
  /** @param {number} factor */
  const zoomBy = (factor) => {
    // What is in the middle stays there.
    const [across, down] = [pane.clientWidth / 2, pane.clientHeight / 2];
    const [x, y] = [(pane.scrollLeft + across) / zoom, (pane.scrollTop + down) / zoom];
    zoom = Math.min(2, Math.max(0.2, zoom * factor));
    resize();
    pane.scrollTo(x * zoom - across, y * zoom - down);
    draw();
  };

  /** @param {(box: Box) => Box[]} candidates the nearest of which is selected */
  const step = (candidates) => {
    const box = drawing.boxOf[shown.selected];
    /** @param {Box} other */
    const distance = (other) => Math.abs(other.x - box.x) + 1e6 * Math.abs(other.row - box.row);
    const next = candidates(box).toSorted((one, other) => distance(one) - distance(other))[0];
    const repeats = box.block === null ? [] : graph.blocks[box.block].nodes;
    const repeat = new Set(repeats.find((it) => it.includes(shown.selected)));
    shown.select(next?.nodes.find((id) => repeat.has(id)) ?? next?.nodes[0]);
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
    const across = pane.clientWidth / (drawing.width + 2 * MARGIN.x);
    const fitting = Math.min(1.3, across, pane.clientHeight / (drawing.height + 2 * MARGIN.y + 2));
    zoom = fitting >= 0.65 ? fitting : 0.85;
    reveal();
  });
  const zooming = [
    button("−", () => zoomBy(0.8), "Zoom out"),
    button("+", () => zoomBy(1.25), "Zoom in"),
  ];
  return panel(
    "graph",
    "Graph",
    [...(graph.folds.length ? [folding] : []), ...zooming],
    [pane, caption],
  );
}
