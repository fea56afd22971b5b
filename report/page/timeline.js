// One launch, with a lane for each queue.

import { button, html, onKeys, onViewChange, panel, svg } from "./dom.js";
import { duration, shortened } from "./words.js";

const LANE = 28;
const AXIS = 22;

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
 * @param {number} scale pixels for a nanosecond
 * @param {number[]} view its left and right edge
 * @param {number} height
 */
function axis(scale, [left, right], height) {
  const rough = 110 / scale;
  const power = 10 ** Math.floor(Math.log10(rough));
  const spacing = power * ([1, 2, 5].find((it) => it * power >= rough) ?? 10);
  const marks = [];
  for (let tick = Math.floor(left / scale / spacing); tick * spacing * scale < right; tick++) {
    const x = tick * spacing * scale;
    // Three digits would repeat themselves in a close view.
    const label = tick < 100 ? duration(tick * spacing) : `${(tick * spacing) / 1000} us`;
    marks.push(
      svg("line", { x1: x, x2: x, y2: height }),
      svg("text", { x: x + 4, y: 14 }, [label]),
    );
  }
  return svg("g", { class: "axis" }, marks);
}

/** @param {import("./selection.js").Shown} shown */
export function timelineView(shown) {
  const { graph } = shown;
  if (graph.timelines.length === 0) {
    return panel(
      "timeline",
      "Timeline",
      [],
      [html("p", { class: "legend" }, ["No whole launch was measured."])],
    );
  }
  let launch = typical(graph);
  let zoom = 1;
  const picture = svg("svg", { role: "img", "aria-label": "Dispatches by time" });
  const pane = html(
    "div",
    { class: "pane", tabindex: 0, role: "application", "aria-label": "One launch" },
    [picture],
  );
  const [lanes, caption] = [html("div", { class: "lanes" }), html("p", { class: "legend" })];
  const scale = () => ((pane.clientWidth - 4) * zoom) / Math.max(1, launch.split_ns.total);
  const queues = () => [...new Set(launch.queue)].sort((one, other) => one - other);

  /** @type {(index: number, lane: number, x: number, width: number) => SVGElement} */
  const bar = (index, lane, x, width) => {
    const [id, y] = [launch.node[index], AXIS + (lane + 1) * LANE + 3];
    const node = id === null ? null : graph.nodes[id];
    const name = node?.name ?? "node unknown";
    const classes = ["slice", shown.shade(node?.time_ns?.median)];
    if (id === shown.selected) classes.push("selected");
    const label =
      width > 40
        ? [svg("text", { x: x + 5, y: y + 15 }, [shortened(name, Math.floor((width - 8) / 7.3))])]
        : [];
    const hint = svg("title", {}, [`${name}: ${duration(launch.duration_ns[index])}`]);
    const face = svg("rect", {
      class: "face",
      x,
      y,
      width,
      height: LANE - 6,
      rx: width > 8 ? 3 : 0,
    });
    const shape = svg("g", { class: classes.join(" "), "data-node": id ?? "" }, [
      hint,
      face,
      ...label,
    ]);
    shape.addEventListener("click", () => shown.select(id));
    return shape;
  };

  const draw = () => {
    if (!pane.isConnected) return;
    const [pixels, order] = [scale(), queues()];
    const view = [pane.scrollLeft, pane.scrollLeft + pane.clientWidth];
    const reached = order.map(() => -1);
    /** @type {SVGElement[][]} */
    const [others, chosen] = [[], []];
    launch.node.forEach((id, index) => {
      const [x, width] = [launch.start_ns[index] * pixels, launch.duration_ns[index] * pixels];
      const lane = order.indexOf(launch.queue[index]);
      if (x + width < view[0] || x > view[1]) return;
      if (id === shown.selected) {
        chosen.push(bar(index, lane, x, Math.max(3, width)));
      } else if (x + width >= reached[lane] + 1) {
        // Several dispatches within one pixel are drawn as one.
        reached[lane] = x + Math.max(1, width);
        others.push(bar(index, lane, x, Math.max(1, width)));
      }
    });
    const [start, end] = launch.call_ns.map(
      (it) => Math.min(launch.split_ns.total, Math.max(0, it)) * pixels,
    );
    const call =
      launch.call_ns[1] > 0
        ? svg("rect", {
            class: "call",
            x: start,
            y: AXIS + 9,
            width: Math.max(1, end - start),
            height: 10,
            rx: 3,
          })
        : svg("text", { class: "note", x: 6, y: AXIS + 18 }, [
            `returned ${duration(-launch.call_ns[1])} earlier`,
          ]);
    picture.replaceChildren(
      axis(pixels, view, AXIS + (order.length + 1) * LANE),
      call,
      ...others,
      ...chosen,
    );
  };

  const reveal = () => {
    const names = [
      "launch call",
      ...queues().map((it) => (it === 0 ? "DMA engines" : `${graph.lane} ${it}`)),
    ];
    lanes.replaceChildren(...names.map((name) => html("div", {}, [name])));
    const [delay, busy, gaps] = [
      launch.split_ns.delay,
      launch.split_ns.busy,
      launch.split_ns.gaps,
    ].map(duration);
    const hint = html("span", {}, ["For other launches: dagprof report --launches"]);
    caption.replaceChildren(`${delay} delay, ${busy} busy, ${gaps} gaps: ${launch.bound}`, hint);
    picture.style.width = `${100 * zoom}%`;
    picture.style.height = `${AXIS + names.length * LANE}px`;
    const x = launch.start_ns[launch.node.indexOf(shown.selected)] * scale();
    if (x < pane.scrollLeft || x > pane.scrollLeft + pane.clientWidth - 20) {
      pane.scrollLeft = x - pane.clientWidth / 2;
    }
    draw();
  };
  /** @param {number} factor */
  const zoomBy = (factor) => {
    zoom = Math.min(4096, Math.max(1, zoom * factor));
    reveal();
  };
  /** @param {number} side */
  const step = (side) => {
    const ids = [...new Set(launch.node)].filter((id) => id !== null);
    shown.select(ids[ids.indexOf(shown.selected) + side]);
  };

  const slow = new Set(graph.slow_launches?.slowest.map((it) => it.launch));
  const options = graph.timelines.map((it) => {
    const remark = it.launch === 0 ? ", the first" : slow.has(it.launch) ? ", slow" : "";
    return html("option", {}, [`Launch ${it.launch}: ${duration(it.split_ns.total)}${remark}`]);
  });
  const chooser = html("select", { "aria-label": "Launch" }, options);
  chooser.selectedIndex = graph.timelines.indexOf(launch);
  chooser.addEventListener("change", () => {
    launch = graph.timelines[chooser.selectedIndex];
    reveal();
  });
  onKeys(pane, {
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    "+": () => zoomBy(2),
    "-": () => zoomBy(0.5),
  });
  onViewChange(pane, draw);
  shown.onSelect(reveal);
  requestAnimationFrame(reveal);
  const tools = [
    chooser,
    button("−", () => zoomBy(0.5), "Show more time"),
    button("+", () => zoomBy(2), "Show less time"),
  ];
  return panel("timeline", "Timeline", tools, [
    html("div", { class: "tracks" }, [lanes, pane]),
    caption,
  ]);
}
