// Reads the report's data, and shows one graph at a time.

import { detailsView } from "./details.js";
import { diffView, timeView } from "./diff.js";
import { answerList, button, html, panel } from "./dom.js";
import { graphView } from "./graph.js";
import { Shown } from "./selection.js";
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
function showGraph(graph) {
  const views = [panel("answers", graph.title, [], [answerList(graph.answers)])];
  if (graph.nodes.length > 0) {
    const diff = data.diff?.graphs.find((it) => it.id === graph.id);
    const shown = new Shown(graph, diff);
    if (diff) views.unshift(diffView(shown, diff));
    views.push(graphView(shown), detailsView(shown), timelineView(shown), tableView(shown));
  }
  part("main").replaceChildren(...views);
}

/** @param {Graph} first */
function graphChooser(first) {
  const isOneProcess = data.graphs.every((graph) => graph.process === first.process);
  /** @param {Graph} graph */
  const label = (graph) => graph.title.split(",")[0] + (isOneProcess ? "" : `, ${graph.process}`);
  if (data.graphs.length > MOST_TABS) {
    const list = html(
      "select",
      { "aria-label": "Graph" },
      data.graphs.map((it) => html("option", {}, [label(it)])),
    );
    list.selectedIndex = data.graphs.indexOf(first);
    list.addEventListener("change", () => showGraph(data.graphs[list.selectedIndex]));
    return [list];
  }
  const tabs = data.graphs.map((graph) => {
    const tab = button(label(graph), () => {
      for (const other of tabs) other.ariaPressed = `${other === tab}`;
      showGraph(graph);
    });
    tab.ariaPressed = `${graph === first}`;
    return tab;
  });
  return tabs;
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
if (data.graphs.length === 0) {
  part("main").append(
    ...paragraphs(["This trace has no graph. The text report lists its other work."]),
  );
} else {
  /** @param {Graph} graph */
  const work = (graph) => graph.work_time_ns?.total ?? 0;
  const heaviest = data.graphs.reduce((best, graph) => (work(graph) > work(best) ? graph : best));
  if (data.graphs.length > 1) part("#graphs").append(...graphChooser(heaviest));
  showGraph(heaviest);
}
