// A graph's time by kernel, source line, range, module or operator, and the work outside graphs.

import { address, remember } from "./address.js";
import { button, html, menu, panel, plainTable } from "./dom.js";
import { duration, percent } from "./words.js";

const GROUPINGS = /** @type {const} */ (["kernel", "source", "range", "module", "op"]);
const MOST_ROWS = 500;

/** @param {Times | null} times */
const timeCells = (times) => [times?.total, times?.median, times?.p99].map(duration);

/** @param {number | undefined} amount */
const inBillions = (amount) => (amount === undefined ? "" : (amount / 1e9).toFixed(1));

/** @param {number} count */
function leftOut(count) {
  const sentence = `… and ${count - MOST_ROWS} with less time. The JSON report has them all.`;
  return count > MOST_ROWS ? [html("p", { class: "legend" }, [sentence])] : [];
}

/**
 * @param {import("./selection.js").Shown} shown
 * @param {string | null} asked the grouping that the report was asked for
 */
export function groupsView(shown, asked) {
  const content = html("div");
  const offered = GROUPINGS.filter((by) => shown.graph.groups[by]);
  /** @param {number} index */
  const show = (index) => {
    /** @type {(Group & Partial<Branch>)[]} */
    const groups = shown.graph.groups[offered[index]] ?? [];
    const hasDerived = groups.some((group) => group.derived);
    const rows = groups
      .slice(0, MOST_ROWS)
      .map(({ key, nodes, share, time_ns, depth, derived }) => [
        Object.assign(
          button("\u2003".repeat(depth ?? 0) + (key ?? "(none)"), () => shown.select(nodes[0])),
          { title: key ?? "" },
        ),
        `${nodes.length}`,
        percent(share),
        ...timeCells(time_ns),
        ...(hasDerived ? [derived?.flops_per_s, derived?.bytes_per_s].map(inBillions) : []),
      ]);
    const titles = [offered[index], "nodes", "share", "total", "median", "p99"];
    if (hasDerived) titles.push("GFLOP/s (derived)", "GB/s (derived)");
    content.replaceChildren(plainTable(titles, 1, rows), ...leftOut(groups.length));
  };
  const wanted = address().get("by") ?? asked;
  const first = Math.max(0, offered.map(String).indexOf(`${wanted}`));
  const chooser = menu("Group by", offered, first, (index) => {
    remember({ by: offered[index] });
    show(index);
  });
  show(first);
  return panel("groups", "Time by", [chooser], [content]);
}

/** @param {Outside[]} work */
export function outsideView(work) {
  const isOneProcess = work.every((it) => it.process === work[0].process);
  const rows = work
    .slice(0, MOST_ROWS)
    .map((it) => [
      html("span", { title: it.full_name }, [it.name]),
      [it.place, isOneProcess ? "" : it.process].filter(Boolean).join(", "),
      `${it.count}`,
      ...timeCells(it.time_ns),
    ]);
  const table = plainTable(["name", "source", "count", "total", "median", "p99"], 2, rows);
  return panel("outside", "Outside graphs", [], [table, ...leftOut(work.length)]);
}
