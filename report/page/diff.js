// What changed in one graph since the old run.

import { answerList, button, html, panel } from "./dom.js";
import { duration, place } from "./words.js";

/**
 * @param {string[]} titles
 * @param {number} texts How many columns come before the numbers.
 * @param {HTMLElement[]} rows
 */
function diffTable(titles, texts, rows) {
  const heads = titles.map((title, index) =>
    html("th", { scope: "col", class: index < texts ? "" : "number" }, [title]),
  );
  const parts = [html("thead", {}, [html("tr", {}, heads)]), html("tbody", {}, rows)];
  return html("div", { class: "wide" }, [html("table", {}, parts)]);
}

/**
 * Where the difference in time went.
 * @param {TimeDiff} time
 */
export function timeView(time) {
  /** @param {number} ns */
  const signed = (ns) => (ns < 0 ? "-" : "") + duration(Math.abs(ns));
  const rows = time.parts.map(({ name, source, old_ns, new_ns }) =>
    html("tr", {}, [
      ...[name, place(source)].map((cell) => html("td", {}, [cell])),
      ...[old_ns, new_ns, new_ns - old_ns].map((ns) =>
        html("td", { class: "number" }, [signed(ns)]),
      ),
    ]),
  );
  return html("details", {}, [
    html("summary", {}, [time.answer.join(" ")]),
    diffTable(["part", "source", "old", "new", "difference"], 2, rows),
  ]);
}

/**
 * @param {import("./selection.js").Shown} shown
 * @param {GraphDiff} diff
 */
export function diffView(shown, diff) {
  /** @type {(change: string, node: LoneNode | ChangedNode, figures: string[]) => HTMLElement} */
  const row = (change, node, figures) => {
    const isGone = change === "removed";
    const name = isGone ? node.name : button(node.name, () => shown.select(node.id));
    const doubt =
      "has_equal_neighbour" in node && node.has_equal_neighbour ? ", or an equal neighbour" : "";
    const cells = [change, `${isGone ? "was " : ""}${node.id}${doubt}`, name, place(node.source)];
    return html("tr", { "data-node": isGone ? "" : node.id }, [
      ...cells.map((cell) => html("td", {}, [cell])),
      ...figures.map((cell) => html("td", { class: "number" }, [cell])),
    ]);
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
  const mark = () => {
    for (const each of rows)
      each.classList.toggle("selected", each.dataset.node === `${shown.selected}`);
  };
  shown.onSelect(mark);
  mark();
  const table = diffTable(["change", "id", "name", "source", "old", "new", "by"], 4, rows);
  return panel(
    "diff",
    "Since the old run",
    [],
    [answerList(diff.answers), ...(rows.length ? [table] : [])],
  );
}
