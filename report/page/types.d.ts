// The page's own types. Those of the data that it is given are in data.d.ts.

type Answers = Graph["answers"];

/** One node in the drawing, or the nodes in one place of a folded block. */
interface Box {
  nodes: number[];
  before: Box[];
  after: Box[];
  /** The index of its entry in `Graph.repeats`. */
  repeat: number | null;
  row: number;
  x: number;
}

interface Link {
  from: Box;
  to: Box;
  /** Where it crosses the rows between the two. */
  bends: { x: number }[];
  isCritical: boolean;
}

interface Drawing {
  boxes: Box[];
  links: Link[];
  /** By node. */
  boxOf: Box[];
}
