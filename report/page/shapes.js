// The parts of a graph's drawing.

import { svg } from "./dom.js";
import { BOX, ROW_HEIGHT } from "./layout.js";
import { shadeOf } from "./selection.js";
import { duration, fitted, textWidth } from "./words.js";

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
 * A folded box shows the time of all its nodes together.
 * @param {ShownGraph} shown
 * @param {Box} box
 * @param {number} longest the time of the darkest box
 */
export function boxShape(shown, box, longest) {
  const [first, ns] = [shown.graph.nodes[box.nodes[0]], shown.timeOf(box.nodes)];
  const marked = box.nodes.filter((id) => shown.changes.has(id) || shown.inFlight.has(id));
  const change = shown.changes.get(marked[0]);
  const classes = ["box", shadeOf(ns, longest)];
  if (shown.inFlight.has(marked[0])) classes.push("in-flight");
  if (box.nodes.some((id) => shown.critical.has(id))) classes.push("critical");
  const isSelected = box.nodes.includes(shown.selected);
  if (isSelected) classes.push("selected");
  const { width, height } = BOX;
  const mark = change ? CHANGE_MARKS[change] : shown.inFlight.has(marked[0]) ? "In flight:" : "";
  const name = `${mark} ${first.short_name}`.trimStart();
  const count = box.nodes.length;
  const whose = count > 1 ? `${count} nodes from ${first.id} together` : `node ${first.id}`;
  const parts = [
    svg("title", {}, [`${first.full_name ?? first.name}, ${whose}`]),
    ...(count > 1 ? [svg("rect", { class: "stack", x: 4, y: 4, width, height, rx: 6 })] : []),
    svg("rect", { class: "ring", x: -5, y: -5, width: width + 10, height: height + 10, rx: 10 }),
    svg("rect", { class: "face", width, height, rx: 6 }),
    svg("text", { x: 9, y: 20.5, class: "name" }, [
      fitted(name, width - 26 - textWidth(duration(ns))),
    ]),
    svg("text", { x: width - 9, y: 20.5, class: "time" }, [duration(ns)]),
  ];
  const transform = `translate(${box.x - width / 2},${box.row * ROW_HEIGHT})`;
  // A click on a box that is marked leads to the node for which it is.
  const candidates = marked.length ? marked : box.nodes;
  const id = candidates.includes(shown.selected) ? shown.selected : candidates[0];
  const shape = svg("g", { class: classes.join(" "), transform, "data-node": id }, parts);
  shape.addEventListener("click", () => shown.select(id));
  return shape;
}

/**
 * @param {Box[]} boxes those of one folded block
 * @param {number} repeats
 * @param {() => void} unfold
 */
export function bracketShape(boxes, repeats, unfold) {
  /** @type {(value: (box: Box) => number) => number[]} */
  const extent = (value) => [Math.min(...boxes.map(value)), Math.max(...boxes.map(value))];
  const [[left, right], [top, bottom]] = [
    extent((it) => it.x),
    extent((it) => it.row * ROW_HEIGHT),
  ];
  const [x, y] = [left - BOX.width / 2 - 56, top - 9];
  const [width, height] = [right - left + BOX.width + 86, bottom - top + BOX.height + 20];
  const label = svg("text", { x: x + 8, y: y + 29 }, [`×${repeats}`]);
  const hint = svg("title", {}, ["A repeated block. Click its count to unfold it"]);
  label.addEventListener("click", unfold);
  return svg("g", { class: "bracket" }, [
    hint,
    svg("rect", { x, y, width, height, rx: 12 }),
    label,
  ]);
}
