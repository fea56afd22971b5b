// A loop: where a step's time goes, what to change, and whole steps over time.

import { addressOf, numberInAddress, remember } from "./address.js";
import { chartView } from "./chart.js";
import { answerList, html, menu, panel } from "./dom.js";
import { graphNumbered, linked } from "./links.js";
import { tracks } from "./tracks.js";
import { duration, percent } from "./words.js";

/** @param {PageLoop} loop */
function partsView({ parts_ns, part_names }) {
  const total = Object.values(parts_ns).reduce((sum, it) => sum + it, 0);
  const pieces = part_names.flatMap(([part, name]) => {
    const title = `${name}: ${duration(parts_ns[part])}, ${percent(parts_ns[part] / total)}`;
    const made = html("div", { class: part, title }, [parts_ns[part] > total / 8 ? name : ""]);
    made.style.flexGrow = `${parts_ns[part] / total}`;
    return parts_ns[part] > 0 ? [made] : [];
  });
  return html("div", { class: "parts", role: "img", "aria-label": "The parts of a step" }, pieces);
}

/**
 * @param {Finding[]} findings
 * @param {Graph[]} graphs
 */
function findingsView(findings, graphs) {
  const items = findings.map((it) => {
    const graph = graphNumbered(graphs, it.graph);
    const saving = `${duration(it.saves_ns)}, ${percent(it.share)}`;
    const href = graph && addressOf({ graph: graph.id, node: it.nodes[0] });
    return html("li", { "data-kind": it.kind }, [
      href
        ? html("a", { href, class: "saving" }, [saving])
        : html("b", { class: "saving" }, [saving]),
      html("span", {}, linked(`${it.evidence} ${it.remedy}`, graphs, graph)),
    ]);
  });
  const none = html("p", {}, ["Nothing was found that would save 1% of a step."]);
  const title = "What to change, by the time that it saves in a step";
  return panel("findings", title, [], [items.length ? html("ol", {}, items) : none]);
}

/**
 * @param {StepTimeline} step
 * @param {Graph[]} graphs
 * @returns {Bars}
 */
function stepBars(step, graphs) {
  return {
    time: step.time_ns,
    lanes: step.lanes,
    lane: step.lane,
    start: step.start_ns,
    duration: step.duration_ns,
    isSelected: () => false,
    describe: (bar) => {
      const [name, look] = step.actions[step.action[bar]];
      const graph = graphNumbered(graphs, step.graph[bar]);
      const node = graph?.nodes[step.node[bar] ?? -1];
      const choose =
        graph && (() => location.assign(addressOf({ graph: graph.id, node: node?.id })));
      return { name: node?.short_name ?? name, look, node: node?.id, choose };
    },
  };
}

/**
 * @param {StepTimeline[]} steps
 * @param {Graph[]} graphs
 */
function stepTimelineView(steps, graphs) {
  const first = Math.max(0, steps.map((it) => it.step).indexOf(numberInAddress("step") ?? -1));
  const { element, tools, show } = tracks("One step", stepBars(steps[first], graphs));
  const options = steps.map((it) => `Step ${it.step}, the ${it.role}: ${duration(it.time_ns)}`);
  const chooser = menu("Step", options, first, (index) => {
    remember({ step: steps[index].step });
    show(stepBars(steps[index], graphs));
  });
  const looks = {
    launch: "graph",
    kernel: "other kernel",
    copy: "copy",
    wait: "host waits",
    submit: "other call",
  };
  const key = Object.entries(looks).flatMap(([look, name]) => [html("i", { class: look }), name]);
  return panel(
    "step",
    "One step",
    [chooser, ...tools],
    [element, html("p", { class: "legend key" }, key)],
  );
}

/**
 * @param {PageLoop} loop
 * @param {Graph[]} graphs
 * @param {Node[]} tools
 */
export function loopViews(loop, graphs, tools) {
  const answers = answerList(loop.answers, (it) => linked(it, graphs, undefined));
  return [
    panel("steps", loop.title, tools, [
      html("div", { class: "beside" }, [
        html("div", {}, [partsView(loop), answers]),
        chartView(loop),
      ]),
    ]),
    findingsView(loop.findings, graphs),
    ...(loop.timelines.length ? [stepTimelineView(loop.timelines, graphs)] : []),
  ];
}
