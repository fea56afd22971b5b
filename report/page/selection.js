// What a graph's views share: the selected node, and each node's colour and marks.

export const SHADES = 5;

export class Shown {
  /** @type {(() => void)[]} */
  #listeners = [];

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
    const heaviest = graph.nodes.reduce(
      (best, node) => ((node.share ?? 0) > (graph.nodes[best].share ?? 0) ? node.id : best),
      0,
    );
    this.selected = this.changes.keys().next().value ?? heaviest;
  }

  /** @param {number | null | undefined} id */
  select(id) {
    if (id === null || id === undefined) return;
    this.selected = id;
    for (const listener of this.#listeners) listener();
  }

  /** @param {() => void} listener */
  onSelect(listener) {
    this.#listeners.push(listener);
  }

  /**
   * Each shade covers half the times of the next.
   * @param {number | null | undefined} ns
   */
  shade(ns) {
    if (ns === null || ns === undefined) return "unmeasured";
    const halvings = Math.floor(Math.log2(Math.max(this.longest, 1) / Math.max(ns, 1)));
    return `shade${Math.max(0, SHADES - 1 - Math.max(0, halvings))}`;
  }
}
