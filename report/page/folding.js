// Turns nodes and edges into boxes and links. A folded block shows each of its places once.

/**
 * @param {Graph} graph
 * @param {boolean[]} isFolded by block
 * @returns {Drawing}
 */
export function fold(graph, isFolded) {
  /** @type {(nodes: number[], block: number | null, place: number) => Box} */
  const newBox = (nodes, block, place) => ({
    nodes,
    block,
    place,
    before: [],
    after: [],
    row: 0,
    x: 0,
  });
  /** @type {Box[]} */
  const folded = [];
  /** @type {number[]} */
  const repeatOf = [];
  graph.folds.forEach(({ boxes }, block) => {
    if (!isFolded[block]) return;
    boxes.forEach((nodes, place) => {
      const box = newBox(nodes, block, place);
      for (const id of nodes) folded[id] = box;
    });
    graph.blocks[block].nodes.forEach((nodes, repeat) => {
      for (const id of nodes) repeatOf[id] = repeat;
    });
  });
  const boxOf = graph.nodes.map(({ id }) => folded[id] ?? newBox([id], null, 0));

  const path = graph.critical_path ?? [];
  const nextOnPath = new Map(path.map((id, index) => [id, path[index + 1]]));
  const inside = graph.nodes.flatMap(({ id, parent }) => (parent === null ? [] : [[parent, id]]));
  const edges = graph.edges ?? [];
  const entered = new Set(edges.map(([, to]) => to));
  /** @type {Map<string, Link>} */
  const links = new Map();
  for (const [source, target] of [...edges, ...inside.filter(([, id]) => !entered.has(id))]) {
    const [from, to] = [boxOf[source], boxOf[target]];
    // The bracket around a folded block stands for the edges from one repeat to the next.
    const isOnward = repeatOf[source] === repeatOf[target] && from.place < to.place;
    if (from.block !== null && from.block === to.block && !isOnward) continue;
    const key = `${from.nodes[0]} ${to.nodes[0]}`;
    const link = links.get(key) ?? { from, to, bends: [], isCritical: false };
    if (!links.has(key)) {
      links.set(key, link);
      from.after.push(to);
      to.before.push(from);
    }
    link.isCritical ||= nextOnPath.get(source) === target;
  }
  return { boxes: [...new Set(boxOf)], links: [...links.values()], boxOf };
}
