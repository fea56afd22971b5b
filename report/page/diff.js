// What changed in one graph since the old run.

import { answerList, button, html, panel, plainTable } from "./dom.js";
import { duration, place } from "./words.js";

/**
 * Where the difference in time went.
 * @param {TimeDiff} time
 */
export function timeView(time) {
  /** @param {number} ns */
  const signed = (ns) => (ns < 0 ? "-" : "") + duration(Math.abs(ns));
  const rows = time.parts.map(({ name, source, old_ns, new_ns }) => [
    name,
    place(source),
    ...[old_ns, new_ns, new_ns - old_ns].map(signed),
  ]);
  return html("details", {}, [
    html("summary", {}, [time.answer.join(" ")]),
    plainTable(["part", "source", "old", "new", "difference"], 2, rows),
  ]);
}

/**
 * @param {import("./selection.js").Shown} shown
 * @param {GraphDiff} diff
 */
export function diffView(shown, diff) {
  /** @type {(change: string, node: LoneNode | ChangedNode, figures: string[]) => [number | "", (Node | string)[]]} */
  const row = (change, node, figures) => {
    const isGone = change === "removed";
    const name = isGone ? node.name : button(node.name, () => shown.select(node.id));
    const doubt =
      "has_equal_neighbour" in node && node.has_equal_neighbour ? ", or an equal neighbour" : "";
    const cells = [change, `${isGone ? "was " : ""}${node.id}${doubt}`, name, place(node.source)];
    return [isGone ? "" : node.id, [...cells, ...figures]];
  };
  const rows = [
    ...diff.changed.map((node) => {
      const { trend, old_median_ns, new_median_ns, percent } = node.time;
      return row(trend, node, [
        duration(old_median_ns),
        duration(new_median_ns),
        `${percent > 0 ? "+" : ""}${percent.toFixed(1)}%`,
      ]);
    }),
    ...diff.added.map((node) => row("added", node, ["", duration(node.median_ns), ""])),
    ...diff.removed.map((node) => row("removed", node, [duration(node.median_ns), "", ""])),
  ];
  const titles = ["change", "id", "name", "source", "old", "new", "by"];
  const table = plainTable(
    titles,
    4,
    rows.map(([, cells]) => cells),
    (index) => ({ "data-node": rows[index][0] }),
  );
  const mark = () => {
    for (const each of table.querySelectorAll("tr"))
      each.classList.toggle("selected", each.dataset.node === `${shown.selected}`);
  };
  shown.onSelect(mark);
  mark();
  return panel(
    "diff",
    "Since the old run",
    [],
    [answerList(diff.answers), ...(rows.length ? [table] : [])],
  );
}

/**
 * For a graph's tab: how it differs from the old run. The weight says which tab opens first.
 * @param {DiffData | null} diff
 * @param {Graph} graph
 */
export function difference(diff, graph) {
  const own = diff?.graphs.find((it) => it.id === graph.id);
  if (!own) return diff ? { words: "new", weight: 1 } : { words: "", weight: 0 };
  /** @param {string} trend */
  const count = (trend) => own.changed.filter((it) => it.time.trend === trend).length;
  const counts = Object.entries({
    slower: count("slower"),
    faster: count("faster"),
    added: own.added.length,
    removed: own.removed.length,
    rewired: own.added_edges.length + own.removed_edges.length,
  }).filter(([, number]) => number > 0);
  const moved = own.changed.map(({ time }) => Math.abs(time.new_median_ns - time.old_median_ns));
  const lone = [...own.added, ...own.removed].map((it) => it.median_ns ?? 0);
  return {
    words: counts.map(([what, number]) => `${number} ${what}`).join(", ") || "unchanged",
    weight: counts.length + [...moved, ...lone].reduce((sum, it) => sum + it, 0) * graph.launches,
  };
}
