// One launch, with a lane for each queue.

import { html, menu, onKeys, panel } from "./dom.js";
import { tracks } from "./tracks.js";
import { duration } from "./words.js";

/**
 * The kept launch whose time is nearest to the median.
 * @param {Graph} graph
 */
function typical({ timelines, later_launches_ns }) {
  /** @param {Timeline} launch */
  const distance = (launch) =>
    Math.abs(launch.split_ns.total - (later_launches_ns?.total.median ?? 0));
  return timelines.reduce((best, it) => (distance(it) < distance(best) ? it : best));
}

/**
 * The first bar is the call.
 * @param {import("./selection.js").Shown} shown
 * @param {Timeline} launch
 * @returns {Bars}
 */
function launchBars(shown, launch) {
  const { graph } = shown;
  const queues = [...new Set(launch.queue)].sort((one, other) => one - other);
  const [called, returned] = launch.call_ns;
  return {
    time: launch.split_ns.total,
    lanes: [
      "launch call",
      ...queues.map((it) => (it === 0 ? "DMA engines" : `${graph.lane} ${it}`)),
    ],
    lane: [0].concat(launch.queue.map((it) => 1 + queues.indexOf(it))),
    start: [called].concat(launch.start_ns),
    duration: [returned - called].concat(launch.duration_ns),
    isSelected: (bar) => launch.node[bar - 1] === shown.selected,
    describe: (bar) => {
      if (bar === 0) return { name: "launch call", look: "submit" };
      const node = graph.nodes[launch.node[bar - 1] ?? -1];
      const [name, look] = [node?.short_name ?? "node unknown", shown.shade(node?.time_ns?.median)];
      return { name, look, node: node?.id, choose: () => shown.select(node?.id) };
    },
  };
}

/** @param {import("./selection.js").Shown} shown */
export function timelineView(shown) {
  const { graph } = shown;
  if (graph.timelines.length === 0) {
    return panel(
      "timeline",
      "One launch",
      [],
      [html("p", { class: "legend" }, ["No whole launch was measured."])],
    );
  }
  const chosen = () => graph.timelines.find((it) => it.launch === shown.launch) ?? typical(graph);
  const { element, pane, tools, show } = tracks("One launch", launchBars(shown, chosen()));
  const slow = new Set(graph.slow_launches?.slowest.map((it) => it.launch));
  const options = graph.timelines.map((it) => {
    const remark = it.launch === 0 ? ", the first" : slow.has(it.launch) ? ", slow" : "";
    return `Launch ${it.launch}: ${duration(it.split_ns.total)}${remark}`;
  });
  const chooser = menu("Launch", options, 0, (index) => {
    shown.launch = graph.timelines[index].launch;
    shown.announce();
  });
  const caption = html("p", { class: "legend" });

  const update = () => {
    const launch = chosen();
    const { delay, busy, gaps } = launch.split_ns;
    const early =
      launch.call_ns[1] < 0 ? `. Its call returned ${duration(-launch.call_ns[1])} earlier` : "";
    caption.replaceChildren(
      `${duration(delay)} delay, ${duration(busy)} busy, ${duration(gaps)} gaps: ${launch.bound}${early}`,
      html("span", {}, ["For other launches: dagprof report --launches"]),
    );
    chooser.selectedIndex = graph.timelines.indexOf(launch);
    show(launchBars(shown, launch));
  };
  /** @param {number} side */
  const step = (side) => {
    const ids = [...new Set(chosen().node)].filter((id) => id !== null);
    shown.select(ids[ids.indexOf(shown.selected) + side]);
  };
  onKeys(pane, { ArrowLeft: () => step(-1), ArrowRight: () => step(1) });
  shown.onSelect(update);
  update();
  return panel("timeline", "One launch", [chooser, ...tools], [element, caption]);
}
