// The nodes, sorted and searched, a page at a time.

import { button, html, onKeys, panel } from "./dom.js";
import { duration, percent, placeOrCaller } from "./words.js";

const PAGE_ROWS = 12;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(node: GraphNode) => number | string | null | undefined} value
 * @property {(value: number) => string} [format] only numbers have one
 */

/** @type {Column[]} */
const COLUMNS = [
  { title: "id", value: (node) => node.id, format: String },
  { title: "name", value: (node) => node.short_name },
  { title: "source", value: (node) => placeOrCaller(node) || null },
  { title: "range", value: (node) => node.ranges.join("/") || null },
  { title: "count", value: (node) => node.time_ns?.count, format: String },
  { title: "total", value: (node) => node.time_ns?.total, format: duration },
  { title: "share", value: (node) => node.share, format: percent },
  { title: "median", value: (node) => node.time_ns?.median, format: duration },
  { title: "p99", value: (node) => node.time_ns?.p99, format: duration },
  { title: "first", value: (node) => node.first_launch_ns, format: duration },
  { title: "slack", value: (node) => node.slack_ns, format: duration },
  { title: "gain", value: (node) => node.gain_ns, format: duration },
];
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/**
 * What was not measured comes last, whichever way.
 * @param {GraphNode[]} nodes
 * @param {Column} column
 * @param {number} direction
 */
function sortedBy(nodes, column, direction) {
  const keyed = nodes.map((node) => ({ node, key: column.value(node) ?? null }));
  keyed.sort(({ key: one }, { key: other }) => {
    if (one === null || other === null) return Number(one === null) - Number(other === null);
    return (
      direction * (column.format ? Number(one) - Number(other) : naturalOrder(`${one}`, `${other}`))
    );
  });
  return keyed.map((it) => it.node);
}

/**
 * A number alone is an id. Among other words, it must be a whole number in the text.
 * @param {GraphNode[]} nodes
 * @param {string} query
 */
function matching(nodes, query) {
  if (/^\d*$/.test(query)) return query ? nodes.filter((it) => it.id === Number(query)) : nodes;
  const escaped = query.split(/\s+/).map((word) => word.replace(/[^\w]/g, "\\$&"));
  const patterns = escaped.map(
    (word) =>
      new RegExp(
        `${/^\d/.test(word) ? "(?<![\\d:])" : ""}${word}${/\d$/.test(word) ? "(?!\\d)" : ""}`,
        "i",
      ),
  );
  return nodes.filter((node) => {
    const text = [node.name, node.full_name, placeOrCaller(node), ...node.ranges].join(" ");
    return patterns.every((pattern) => pattern.test(text));
  });
}

/** @param {import("./selection.js").Shown} shown */
export function tableView(shown) {
  const { nodes } = shown.graph;
  const columns = COLUMNS.filter((column) =>
    nodes.some((node) => (column.value(node) ?? null) !== null),
  );
  let sorted = columns.find((it) => it.title === "total") ?? columns[0];
  let direction = sorted === columns[0] ? 1 : -1;
  let [rows, page] = [nodes, 0];
  const search = html("input", {
    type: "search",
    placeholder: "An id, a name, a range, or :line",
    "aria-label": "Search nodes",
  });
  const [body, count] = [html("tbody", { tabindex: 0 }), html("span", { class: "count" })];

  /** @param {GraphNode} node */
  const row = (node) => {
    const cells = columns.map(({ value, format }) => {
      const own = value(node) ?? null;
      const text = own === null ? "" : format ? format(Number(own)) : `${own}`;
      return html("td", format ? { class: "number" } : { title: text }, [text]);
    });
    cells[1].prepend(
      html("i", {
        class: `${shown.shade(node.time_ns?.median)}${shown.critical.has(node.id) ? " critical" : ""}`,
      }),
    );
    cells[1].title = node.full_name ?? node.name;
    if (shown.inFlight.has(node.id)) cells[1].append(html("b", {}, [" in flight"]));
    const made = html(
      "tr",
      { "data-node": node.id, class: node.id === shown.selected ? "selected" : "" },
      cells,
    );
    made.addEventListener("click", () => shown.select(node.id));
    return made;
  };
  /** @param {number} wanted */
  const turnTo = (wanted) => {
    page = Math.max(0, Math.min(wanted, Math.ceil(rows.length / PAGE_ROWS) - 1));
    const some = rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    body.replaceChildren(...some.map(row));
    const first = page * PAGE_ROWS;
    count.textContent = some.length
      ? `${first + 1}–${first + some.length} of ${rows.length}`
      : "No node matches";
  };
  const arrange = () => {
    rows = sortedBy(matching(nodes, search.value.trim()), sorted, direction);
    titles.forEach((title, index) => {
      title.ariaSort =
        columns[index] !== sorted ? null : direction > 0 ? "ascending" : "descending";
    });
    turnTo(0);
  };
  const titles = columns.map((column) => {
    const sort = () => {
      direction = column === sorted ? -direction : column.format && column.title !== "id" ? -1 : 1;
      sorted = column;
      arrange();
    };
    return html("th", { scope: "col", class: column.format ? "number" : "" }, [
      button(column.title, sort),
    ]);
  });

  const position = () => rows.findIndex((node) => node.id === shown.selected);
  shown.onSelect(() => {
    if (position() < 0) {
      search.value = "";
      arrange();
    }
    turnTo(Math.floor(position() / PAGE_ROWS));
  });
  search.addEventListener("input", arrange);
  onKeys(search, { Enter: () => shown.select(rows[0]?.id) });
  onKeys(body, {
    ArrowDown: () => shown.select(rows[position() + 1]?.id),
    ArrowUp: () => shown.select(rows[position() - 1]?.id),
  });
  arrange();
  turnTo(Math.floor(position() / PAGE_ROWS));
  const paging = [
    button("‹", () => turnTo(page - 1), "Previous rows"),
    button("›", () => turnTo(page + 1), "Next rows"),
  ];
  const table = html("table", {}, [html("thead", {}, [html("tr", {}, titles)]), body]);
  return panel(
    "nodes",
    "Nodes",
    [search, count, ...(nodes.length > PAGE_ROWS ? paging : [])],
    [html("div", { class: "wide" }, [table])],
  );
}
