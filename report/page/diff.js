// What changed in one graph since the old run.

import { answerList, button, html, panel } from "./dom.js";
import { duration, place } from "./words.js";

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
  const titles = ["change", "id", "name", "source", "old", "new", "by"].map((title, index) =>
    html("th", { scope: "col", class: index > 3 ? "number" : "" }, [title]),
  );
  const table = html("table", {}, [
    html("thead", {}, [html("tr", {}, titles)]),
    html("tbody", {}, rows),
  ]);
  return panel(
    "diff",
    "Since the old run",
    [],
    [answerList(diff.answers), ...(rows.length ? [html("div", { class: "wide" }, [table])] : [])],
  );
}
