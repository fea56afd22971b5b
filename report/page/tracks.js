// Bars over time, in lanes. Only what is in view is in the document.

import { button, html, onKeys, onViewChange, svg } from "./dom.js";
import { duration, fitted } from "./words.js";

const LANE = 28;
const AXIS = 22;
/** Bars thinner than a pixel that touch are drawn as one, up to this width. */
const WIDEST_GROUP = 12;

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

/**
 * @param {Bars} bars
 * @param {number} bar
 * @param {number} x
 * @param {number} width
 */
function barShape(bars, bar, x, width) {
  const { name, look, node, choose } = bars.describe(bar);
  const y = AXIS + bars.lane[bar] * LANE + 3;
  const parts = [
    svg("title", {}, [`${name}: ${duration(bars.duration[bar])}`]),
    svg("rect", { class: "face", x, y, width, height: LANE - 6, rx: width > 8 ? 3 : 0 }),
    ...(width > 40 ? [svg("text", { x: x + 5, y: y + 15 }, [fitted(name, width - 8)])] : []),
  ];
  const classes = `slice ${look}${bars.isSelected(bar) ? " selected" : ""}`;
  const shape = svg("g", { class: classes, "data-node": node ?? "" }, parts);
  if (choose) shape.addEventListener("click", choose);
  return shape;
}

/**
 * @param {string} label
 * @param {Bars} bars
 */
export function tracks(label, bars) {
  let zoom = 1;
  const picture = svg("svg", { role: "img", "aria-label": "Work by time" });
  const pane = html(
    "div",
    { class: "pane", tabindex: 0, role: "application", "aria-label": label },
    [picture],
  );
  const lanes = html("div", { class: "lanes" });
  const scale = () => ((pane.clientWidth - 4) * zoom) / Math.max(1, bars.time);

  const draw = () => {
    if (pane.clientWidth === 0) return;
    const [pixels, view] = [scale(), [pane.scrollLeft, pane.scrollLeft + pane.clientWidth]];
    /** @type {{ bar: number, x: number, end: number }[][]} */
    const [latest, others, chosen] = [[], [], []];
    bars.lane.forEach((lane, bar) => {
      const x = Math.max(0, bars.start[bar]) * pixels;
      const end = Math.min(bars.time, bars.start[bar] + bars.duration[bar]) * pixels;
      if (end < x || end < view[0] || x > view[1]) return;
      const before = latest[lane];
      if (bars.isSelected(bar)) {
        chosen.push({ bar, x, end: Math.max(end, x + 4) });
      } else if (before && end - x < 1 && x < before.end + 1 && end - before.x < WIDEST_GROUP) {
        before.end = Math.max(before.end, end);
      } else {
        latest[lane] = { bar, x, end: Math.max(end, x + 1.5) };
        others.push(latest[lane]);
      }
    });
    const shapes = others.concat(chosen).map(({ bar, x, end }) => barShape(bars, bar, x, end - x));
    picture.replaceChildren(axis(pixels, view, AXIS + bars.lanes.length * LANE), ...shapes);
  };
  /** @param {number} factor */
  const zoomBy = (factor) => {
    const middle = (pane.scrollLeft + pane.clientWidth / 2) / zoom;
    zoom = Math.min(4096, Math.max(1, zoom * factor));
    picture.style.width = `${100 * zoom}%`;
    pane.scrollLeft = middle * zoom - pane.clientWidth / 2;
    draw();
  };
  /**
   * Also brings the selected bar into view.
   * @param {Bars} next
   */
  const show = (next) => {
    bars = next;
    lanes.replaceChildren(...bars.lanes.map((name) => html("div", {}, [name])));
    picture.style.height = `${AXIS + bars.lanes.length * LANE}px`;
    if (!pane.isConnected) return;
    const x = bars.start[bars.lane.findIndex((_, bar) => bars.isSelected(bar))] * scale();
    if (x < pane.scrollLeft || x > pane.scrollLeft + pane.clientWidth - 20) {
      pane.scrollLeft = x - pane.clientWidth / 2;
    }
    draw();
  };

  picture.style.width = "100%";
  show(bars);
  onKeys(pane, { "+": () => zoomBy(2), "-": () => zoomBy(0.5) });
  onViewChange(pane, draw);
  const tools = [
    button("−", () => zoomBy(0.5), "Show more time"),
    button("+", () => zoomBy(2), "Show less time"),
  ];
  return { element: html("div", { class: "tracks" }, [lanes, pane]), pane, tools, show };
}
