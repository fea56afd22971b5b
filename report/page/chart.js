// Step time over the run.

import { html, svg } from "./dom.js";
import { duration } from "./words.js";

const CHART_HEIGHT = 100;

/** @param {PageLoop} loop */
export function chartView({ over_time: { steps_each, mean_ns, max_ns }, time_ns, count, slow }) {
  // One very slow step must not flatten all others, so a longer bar is cut off.
  const longest = max_ns.reduce((/** @type {number} */ most, it) => Math.max(most, it ?? 0), 1);
  const top = Math.min(longest, 4 * (time_ns?.median ?? longest));
  /** @type {(x: number, ns: number, look: string) => SVGElement} */
  const column = (x, ns, look) => {
    const height = CHART_HEIGHT * Math.min(1, ns / top);
    return svg("rect", { class: look, x, y: CHART_HEIGHT - height, width: 1, height });
  };
  const columns = mean_ns.flatMap((mean, index) => {
    const [max, first] = [max_ns[index], index * steps_each];
    if (mean === null || max === null) return [];
    const hint =
      steps_each > 1
        ? `Steps ${first} to ${first + steps_each - 1}: mean ${duration(mean)}, longest ${duration(max)}`
        : `Step ${first}: ${duration(mean)}`;
    const look = max > (slow.limit_ns ?? Infinity) ? "slow" : "longest";
    const shapes = [
      column(index, max, look),
      ...(steps_each > 1 ? [column(index, mean, "mean")] : []),
    ];
    return [svg("g", {}, [svg("title", {}, [hint]), ...shapes])];
  });
  const viewBox = `0 0 ${Math.max(mean_ns.length, 1)} ${CHART_HEIGHT}`;
  const label = "Step time over the run";
  const scale = `up to ${duration(top)}${top < longest ? ", and cut off there" : ""}`;
  return html("figure", { class: "chart" }, [
    html("h4", {}, [label]),
    svg("svg", { viewBox, preserveAspectRatio: "none", role: "img", "aria-label": label }, columns),
    html(
      "p",
      { class: "ends" },
      ["step 0", scale, `step ${count - 1}`].map((it) => html("span", {}, [it])),
    ),
  ]);
}
