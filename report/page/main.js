// Reads the report's data, and shows its steps and one graph at a time.

import { numberInAddress, remember } from "./address.js";
import { detailsView } from "./details.js";
import { difference, diffView, timeView } from "./diff.js";
import { answerList, button, html, menu, panel } from "./dom.js";
import { graphView } from "./graph.js";
import { groupsView, outsideView } from "./groups.js";
import { graphNumbered, linked } from "./links.js";
import { Shown } from "./selection.js";
import { loopViews } from "./steps.js";
import { tableView } from "./table.js";
import { timelineView } from "./timeline.js";

/** With more graphs than this, a list takes the place of the tabs. */
const MOST_TABS = 4;

/** @param {string} selector */
function part(selector) {
  const found = document.querySelector(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @type {PageData} */
const data = JSON.parse(part("#data").textContent ?? "");

/** @param {Graph} graph */
function answersView(graph) {
  /** @param {string} sentence */
  const render = (sentence) => linked(sentence, data.graphs, graph);
  const list = answerList(graph.answers, render);
  const more = graph.more_queue_waits;
  if (more.length > 0) {
    const rest = html("details", {}, [html("summary", {}, [`Show ${more.length} more`])]);
    const fill = () =>
      rest.append(
        html(
          "ul",
          {},
          more.map((it) => html("li", {}, render(it))),
        ),
      );
    rest.addEventListener("toggle", fill, { once: true });
    list.querySelector('[data-topic="Queues"]')?.append(html("dd", {}, [rest]));
  }
  return panel("answers", graph.title, [], [list]);
}

/**
 * A graph keeps its views, and so its selection, while another is shown.
 * @type {Map<Graph, { shown: Shown, views: HTMLElement[] }>}
 */
const opened = new Map();

/** @param {Graph} graph */
function viewsOf(graph) {
  const diff = data.diff?.graphs.find((it) => it.id === graph.id);
  const [shown, views] = [new Shown(graph, diff), [answersView(graph)]];
  if (graph.nodes.length > 0) {
    if (diff) views.unshift(diffView(shown, diff));
    const groups = graph.work_time_ns ? [groupsView(shown, data.group_by)] : [];
    views.push(
      graphView(shown),
      detailsView(shown),
      timelineView(shown),
      ...groups,
      tableView(shown),
    );
  }
  return { shown, views };
}

/** @param {Graph} graph */
function showGraph(graph) {
  const own = opened.get(graph) ?? viewsOf(graph);
  opened.set(graph, own);
  if (!own.views[0].isConnected) part("main").replaceChildren(...own.views);
  const index = data.graphs.indexOf(graph);
  for (const [place, tab] of [...part("#graphs").children].entries()) {
    if (tab instanceof HTMLSelectElement) tab.selectedIndex = index;
    else tab.ariaPressed = `${place === index}`;
  }
  return own.shown;
}

function graphChooser() {
  const isOneProcess = data.graphs.every((graph) => graph.process === data.graphs[0].process);
  const labels = data.graphs.map((graph) => {
    const gpus = graph.gpus.length ? `GPU ${graph.gpus.join(", ")}` : "";
    const facts = [gpus, isOneProcess ? "" : graph.process, difference(data.diff, graph).words];
    return [graph.title.split(",")[0], ...facts.filter(Boolean)].join(", ");
  });
  /** @param {number} index */
  const choose = (index) => showGraph(data.graphs[index]).announce();
  if (labels.length > MOST_TABS) return [menu("Graph", labels, 0, choose)];
  return labels.map((label, index) => button(label, () => choose(index)));
}

/** Returns whether the address names a graph. */
function followAddress() {
  const graph = graphNumbered(data.graphs, numberInAddress("graph"));
  if (!graph) return false;
  const [shown, node, launch] = [
    showGraph(graph),
    numberInAddress("node"),
    numberInAddress("launch"),
  ];
  shown.launch = launch ?? shown.launch;
  shown.select(node ?? shown.selected);
  const target = node !== undefined ? "#graph" : launch !== undefined ? "#timeline" : "#answers";
  document.querySelector(target)?.scrollIntoView({ block: "nearest" });
  return true;
}

/** @param {number} index */
function showLoop(index) {
  const names = data.loops.map((it) => it.process);
  const chooser = menu("Process", names, index, (chosen) => {
    remember({ loop: chosen });
    showLoop(chosen);
  });
  const tools = names.length > 1 ? [chooser] : [];
  part("#loop").replaceChildren(...loopViews(data.loops[index], data.graphs, tools));
}

/** @param {string[]} sentences */
const paragraphs = (sentences) => sentences.map((it) => html("p", {}, [it]));

document.title = `dagprof: ${data.command ?? ""}`;
part("#command").textContent = data.command;
part("#completeness").append(...paragraphs(data.completeness));
part("#completeness").classList.toggle("warning", !data.is_whole);
if (data.diff)
  part("#diff-answer").append(timeView(data.diff.time), ...paragraphs(data.diff.answer));
part("#theme").addEventListener("click", () => {
  const root = document.documentElement.style;
  const isDark = root.colorScheme
    ? root.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = isDark ? "light" : "dark";
});
if (data.loops.length > 0) showLoop(Math.min(numberInAddress("loop") ?? 0, data.loops.length - 1));
if (data.outside_graphs.length > 0) part("#other-work").append(outsideView(data.outside_graphs));
if (data.graphs.length > 1) part("#graphs").append(...graphChooser());
if (data.graphs.length === 0) {
  part("main").append(...paragraphs(["This trace has no graph."]));
} else if (!followAddress()) {
  // They come by their time, and in a diff the greatest change goes first.
  /** @param {Graph} graph */
  const change = (graph) => difference(data.diff, graph).weight;
  showGraph(data.graphs.reduce((best, graph) => (change(graph) > change(best) ? graph : best)));
}
addEventListener("hashchange", followAddress);
