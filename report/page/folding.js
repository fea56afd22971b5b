// Turns nodes and edges into boxes and links. A folded block shows each of its places once.

/**
 * @param {Graph} graph
 * @param {boolean[]} isFolded by repeat
 * @returns {Drawing}
 */
export function fold(graph, isFolded) {
  /** @type {Box[]} */
  const boxOf = graph.nodes.map(({ id }) => {
    return { nodes: [id], before: [], after: [], repeat: null, row: 0, x: 0 };
  });
  const blockOf = graph.nodes.map(() => 0);
  graph.repeats.forEach((blocks, repeat) => {
    if (!isFolded[repeat]) return;
    blocks[0].forEach((first, place) => {
      const box = Object.assign(boxOf[first], { repeat, nodes: blocks.map((it) => it[place]) });
      box.nodes.forEach((id, block) => {
        boxOf[id] = box;
        blockOf[id] = block;
      });
    });
  });

  const path = graph.critical_path ?? [];
  const nextOnPath = new Map(path.map((id, index) => [id, path[index + 1]]));
  const inside = graph.nodes.flatMap(({ id, parent }) => (parent === null ? [] : [[parent, id]]));
  const entered = new Set(graph.edges.map(([, to]) => to));
  /** @type {Map<string, Link>} */
  const links = new Map();
  for (const [source, target] of [...graph.edges, ...inside.filter(([, id]) => !entered.has(id))]) {
    const [from, to] = [boxOf[source], boxOf[target]];
    // The bracket around a folded block stands for the edges from one repeat to the next.
    if (from.repeat !== null && from.repeat === to.repeat && blockOf[source] !== blockOf[target]) {
      continue;
    }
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
