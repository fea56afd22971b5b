// The page's own types. Those of the data that it is given are in data.d.ts.

type Answers = Graph["answers"];

/** One node in the drawing, or the nodes in one place of a folded block. */
interface Box {
  nodes: number[];
  before: Box[];
  after: Box[];
  /** The index of its entry in `Graph.blocks`, and its place among that one's boxes. */
  block: number | null;
  place: number;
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

/** What a timeline draws. The last three lists are columns, with an entry for each bar. */
interface Bars {
  time: number;
  lanes: string[];
  describe(bar: number): { name: string; look: string; node?: number | null; choose?: () => void };
  isSelected(bar: number): boolean;
  lane: number[];
  start: number[];
  duration: number[];
}
