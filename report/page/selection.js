// What a graph's views share: the selected node and launch, and each node's colour and marks.

import { remember } from "./address.js";

export const SHADES = 5;

/**
 * Each shade covers half the times of the next.
 * @param {number | null | undefined} ns
 * @param {number} longest
 */
export function shadeOf(ns, longest) {
  if (ns === null || ns === undefined) return "unmeasured";
  const halvings = Math.floor(Math.log2(Math.max(longest, 1) / Math.max(ns, 1)));
  return `shade${Math.max(0, SHADES - 1 - Math.max(0, halvings))}`;
}

export class Shown {
  /** @type {(() => void)[]} */
  #listeners = [];
  /** @type {number | undefined} */
  launch;

  /**
   * @param {Graph} graph
   * @param {GraphDiff | undefined} diff
   */
  constructor(graph, diff) {
    this.graph = graph;
    this.critical = new Set(graph.critical_path);
    this.longest = graph.nodes.reduce((most, it) => Math.max(most, it.time_ns?.median ?? 0), 0);
    /** @type {Map<number, string>} */
    this.changes = new Map();
    for (const { id, time } of diff?.changed ?? []) this.changes.set(id, time.trend);
    for (const { id } of diff?.added ?? []) this.changes.set(id, "added");
    /** Those that a launch had reached when the trace ended. */
    this.inFlight = new Set(graph.unfinished_launches.earliest[0]?.next_nodes);
    const marked = [...this.changes.keys(), ...this.inFlight];
    this.selected = marked[0] ?? graph.groups.kernel.find((it) => it.nodes.length)?.nodes[0] ?? 0;
  }

  /** @param {number | null | undefined} id */
  select(id) {
    if (id === null || id === undefined || id >= this.graph.nodes.length) return;
    this.selected = id;
    this.announce();
  }

  announce() {
    remember({ graph: this.graph.id, node: this.selected, launch: this.launch });
    for (const listener of this.#listeners) listener();
  }

  /** @param {() => void} listener */
  onSelect(listener) {
    this.#listeners.push(listener);
  }

  /** @param {number | null | undefined} ns */
  shade(ns) {
    return shadeOf(ns, this.longest);
  }

  /**
   * The sum of their medians, or null if none has one.
   * @param {number[]} ids
   */
  timeOf(ids) {
    const medians = ids.flatMap((id) => this.graph.nodes[id].time_ns?.median ?? []);
    return medians.length ? medians.reduce((sum, it) => sum + it) : null;
  }
}
