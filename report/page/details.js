// The selected node: its times, and where it came from.

import { button, html, panel } from "./dom.js";
import { duration, percent, place } from "./words.js";

/**
 * @param {number[]} counts
 * @param {Times} times
 */
function distribution(counts, { min, max, count }) {
  const most = Math.max(...counts);
  /** @param {number} bin */
  const edge = (bin) =>
    duration(Math.max(min, 1) * (max / Math.max(min, 1)) ** (bin / counts.length));
  const bars = counts.map((own, bin) => {
    const made = html("div", { title: `${own} from ${edge(bin)} to ${edge(bin + 1)}` });
    made.style.height = own ? `max(3px, ${(100 * own) / most}%)` : "0";
    return made;
  });
  const label = `${count} times from ${duration(min)} to ${duration(max)}`;
  const ends = [duration(min), `${count} times`, duration(max)].map((it) => html("span", {}, [it]));
  return [
    html("div", { class: "histogram", role: "img", "aria-label": label }, bars),
    html("p", { class: "ends" }, ends),
  ];
}

/** @param {GraphNode} node */
function figures(node) {
  const all = [
    ["median", duration(node.time_ns?.median)],
    ["p99", duration(node.time_ns?.p99)],
    ["first launch", duration(node.first_launch_ns)],
    ["share", percent(node.share)],
    ["slack", duration(node.slack_ns)],
    ["gain at most", duration(node.gain_ns)],
    ["not seen to end", node.lost ? `${node.lost}` : ""],
  ];
  const known = all.filter(([, value]) => value);
  const entries = known.map(([name, value]) =>
    html("div", {}, [html("dt", {}, [name]), html("dd", {}, [value])]),
  );
  return html("dl", { class: "figures" }, entries);
}

/**
 * @param {import("./selection.js").Shown} shown
 * @param {number[]} ids the nodes in one place of a block
 */
function overRepeats(shown, ids) {
  const nodes = ids.map((id) => shown.graph.nodes[id]);
  const medians = nodes.flatMap((it) => it.time_ns?.median ?? []).sort((one, other) => one - other);
  if (medians.length === 0) return [];
  const share = percent(nodes.reduce((sum, it) => sum + (it.share ?? 0), 0));
  const spread = `${duration(medians[0])} to ${duration(medians.at(-1))}`;
  return [
    html("h4", {}, [`All ${ids.length} repeats`]),
    html("p", {}, [
      `${duration(shown.timeOf(ids))} together, ${share} of the time; each ${spread}.`,
    ]),
  ];
}

/** @param {GraphNode} node */
function origin({ stack, source, caller, ranges, attributes }) {
  const frames = stack.length || !source ? stack : [{ ...source, function: null }];
  const lines = frames.map((frame) =>
    html("li", { title: frame.file }, [
      html("code", {}, [place(frame)]),
      frame.function ? ` in ${frame.function}` : "",
    ]),
  );
  if (lines.length === 0)
    lines.push(
      html("li", {}, [
        caller
          ? `Made in ${caller}, at a line that is not known.`
          : "Its source line is not known.",
      ]),
    );
  if (ranges.length) lines.push(html("li", {}, [`Range: ${ranges.join(" / ")}`]));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    lines.push(html("li", {}, [`${name}: ${value}`]));
  }
  return html("ul", {}, lines);
}

/** @param {import("./selection.js").Shown} shown */
export function detailsView(shown) {
  const content = html("div", { "aria-live": "polite" });
  /** The nodes in the selected one's place in each repeat. */
  const siblings = () => {
    const boxes = shown.graph.folds.flatMap((it) => it.boxes);
    return boxes.find((nodes) => nodes.length > 1 && nodes.includes(shown.selected)) ?? [];
  };
  /** @param {number} side */
  const step = (side) => shown.select(siblings()[siblings().indexOf(shown.selected) + side]);
  const position = html("span", { class: "count" });
  const stepping = html("span", { class: "group" }, [
    position,
    button("‹", () => step(-1), "Previous repeat"),
    button("›", () => step(1), "Next repeat"),
  ]);

  const show = () => {
    const [node, repeats] = [shown.graph.nodes[shown.selected], siblings()];
    stepping.hidden = repeats.length === 0;
    position.textContent = `repeat ${repeats.indexOf(node.id) + 1} of ${repeats.length}`;
    const facts = [
      `Node ${node.id}`,
      node.kind.replace("_", " "),
      shown.critical.has(node.id) && "on the critical path",
      shown.inFlight.has(node.id) && "in flight when the trace ended",
      shown.changes.get(node.id),
    ];
    const times =
      node.histogram && node.time_ns
        ? distribution(node.histogram, node.time_ns)
        : [html("p", {}, ["Not measured."])];
    content.replaceChildren(
      html("h3", { "data-node": node.id }, [node.short_name]),
      html("p", { class: "facts" }, [facts.filter(Boolean).join(" · ")]),
      figures(node),
      ...overRepeats(shown, repeats),
      html("h4", {}, ["Distribution"]),
      ...times,
      html("h4", {}, ["Origin"]),
      origin(node),
      html("code", { class: "facts" }, [
        node.full_name === node.short_name ? "" : (node.full_name ?? ""),
      ]),
    );
  };
  shown.onSelect(show);
  show();
  return panel("details", "Selected", [stepping], [content]);
}
