// The parts of a graph's drawing.

import { svg } from "./dom.js";
import { BOX, ROW_HEIGHT } from "./layout.js";
import { duration, shortened } from "./words.js";

/** @typedef {import("./selection.js").Shown} ShownGraph */

/** @type {Record<string, string>} */
const CHANGE_MARKS = { slower: "▲", faster: "▼", added: "+" };

/** @param {Link} link */
export function linkShape({ from, to, bends, isCritical }) {
  let [x, y] = [from.x, from.row * ROW_HEIGHT + BOX.height];
  let path = `M${x},${y}`;
  [...bends, to].forEach((stop, index) => {
    const top = (stop === to ? to.row : from.row + 1 + index) * ROW_HEIGHT;
    const middle = (y + top) / 2;
    path += `C${x},${middle} ${stop.x},${middle} ${stop.x},${top}`;
    [x, y] = [stop.x, top + BOX.height];
    if (stop !== to) path += `V${y}`;
  });
  return svg("path", { d: path, class: isCritical ? "link critical" : "link" });
}

/**
 * A folded box shows the mean of its nodes' medians.
 * @param {ShownGraph} shown
 * @param {Box} box
 */
export function boxShape(shown, box) {
  const nodes = box.nodes.map((id) => shown.graph.nodes[id]);
  const medians = nodes.flatMap((node) => node.time_ns?.median ?? []);
  const ns = medians.length ? medians.reduce((sum, it) => sum + it) / medians.length : null;
  const change = box.nodes.map((id) => shown.changes.get(id)).find(Boolean);
  const classes = ["box", shown.shade(ns)];
  if (box.nodes.some((id) => shown.critical.has(id))) classes.push("critical");
  const isSelected = box.nodes.includes(shown.selected);
  if (isSelected) classes.push("selected");
  const { width, height } = BOX;
  const name = `${change ? `${CHANGE_MARKS[change]} ` : ""}${nodes[0].name}`;
  const whose =
    nodes.length > 1 ? `${nodes.length} nodes from ${nodes[0].id}` : `node ${nodes[0].id}`;
  const parts = [
    svg("title", {}, [`${nodes[0].name}, ${whose}`]),
    ...(nodes.length > 1
      ? [svg("rect", { class: "stack", x: 4, y: 4, width, height, rx: 6 })]
      : []),
    svg("rect", { class: "ring", x: -5, y: -5, width: width + 10, height: height + 10, rx: 10 }),
    svg("rect", { class: "face", width, height, rx: 6 }),
    svg("text", { x: 9, y: 20.5, class: "name" }, [shortened(name, ns === null ? 24 : 17)]),
    svg("text", { x: width - 9, y: 20.5, class: "time" }, [duration(ns)]),
  ];
  const transform = `translate(${box.x - width / 2},${box.row * ROW_HEIGHT})`;
  const id = isSelected ? shown.selected : box.nodes[0];
  const shape = svg("g", { class: classes.join(" "), transform, "data-node": id }, parts);
  shape.addEventListener("click", () => shown.select(id));
  return shape;
}

/**
 * @param {Box[]} boxes those of one folded block
 * @param {() => void} unfold
 */
export function bracketShape(boxes, unfold) {
  /** @type {(value: (box: Box) => number) => number[]} */
  const extent = (value) => [Math.min(...boxes.map(value)), Math.max(...boxes.map(value))];
  const [[left, right], [top, bottom]] = [
    extent((it) => it.x),
    extent((it) => it.row * ROW_HEIGHT),
  ];
  const [x, y] = [left - BOX.width / 2 - 56, top - 9];
  const [width, height] = [right - left + BOX.width + 86, bottom - top + BOX.height + 20];
  const label = svg("text", { x: x + 8, y: y + 29 }, [`×${boxes[0].nodes.length}`]);
  const hint = svg("title", {}, ["A repeated block. Click its count to unfold it"]);
  label.addEventListener("click", unfold);
  return svg("g", { class: "bracket" }, [
    hint,
    svg("rect", { x, y, width, height, rx: 12 }),
    label,
  ]);
}
