// Sentences in which the numbers of graphs, nodes and launches lead to them.

import { addressOf } from "./address.js";
import { html } from "./dom.js";

/** A word, and the number or the list of numbers after it. */
const MENTION =
  /(?<!old )\b(graph|nodes?|launch|path:) (\d+(?:(?:-|, )\d+\b(?!%|\.\d| \w))*)(?! nodes)\b/gi;

/**
 * @param {Graph[]} graphs
 * @param {number | null | undefined} id that of a graph, or of a later one that counts for it
 */
export function graphNumbered(graphs, id) {
  return graphs.find((it) => it.id === id || it.rebuilt_as.includes(id ?? -1));
}

/**
 * @param {string} text
 * @param {Graph[]} graphs
 * @param {Graph | undefined} graph the one whose nodes and launches it is about
 */
export function linked(text, graphs, graph) {
  /** @type {(word: string, number: number) => string | undefined} */
  const target = (word, number) => {
    if (word === "graph") {
      const other = graphNumbered(graphs, number);
      return other && addressOf({ graph: other.id });
    }
    if (word !== "launch") {
      return graph?.nodes[number] && addressOf({ graph: graph.id, node: number });
    }
    const isKept = graph?.timelines.some((it) => it.launch === number);
    return isKept ? addressOf({ graph: graph?.id, launch: number }) : undefined;
  };
  /** @type {(Node | string)[]} */
  const parts = [];
  let reached = 0;
  for (const { 1: word, 2: numbers, index } of text.matchAll(MENTION)) {
    for (const number of numbers.matchAll(/\d+/g)) {
      const [href, start] = [
        target(word.toLowerCase(), Number(number[0])),
        index + word.length + 1 + number.index,
      ];
      if (!href) continue;
      parts.push(text.slice(reached, start), html("a", { href }, [number[0]]));
      reached = start + number[0].length;
    }
  }
  return [...parts, text.slice(reached)];
}
