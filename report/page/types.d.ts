// What the page reads of the report's JSON. docs/report.md describes the fields.

interface Source {
  file: string;
  line: number;
}

interface Times {
  min: number;
  median: number;
  p99: number;
  max: number;
  total: number;
  count: number;
}

interface GraphNode {
  id: number;
  kind: string;
  name: string;
  full_name: string | null;
  source: Source | null;
  stack: (Source & { function: string | null })[];
  ranges: string[];
  parent: number | null;
  lost: number | null;
  time_ns: Times | null;
  first_launch_ns: number | null;
  share: number | null;
  slack_ns: number | null;
  gain_ns: number | null;
  histogram: number[] | null;
}

interface Timeline {
  launch: number;
  bound: string;
  split_ns: { total: number; delay: number; busy: number; gaps: number };
  call_ns: [number, number];
  node: (number | null)[];
  queue: number[];
  start_ns: number[];
  duration_ns: number[];
}

type Answers = [topic: string, sentences: string[]][];

interface Graph {
  id: number;
  title: string;
  process: string;
  lane: string;
  answers: Answers;
  nodes: GraphNode[];
  edges: [number, number][];
  critical_path: number[] | null;
  work_time_ns: Times | null;
  later_launches_ns: { total: Times } | null;
  slow_launches: { slowest: { launch: number }[] } | null;
  repeats: number[][][];
  timelines: Timeline[];
}

interface LoneNode {
  id: number;
  name: string;
  source: Source | null;
  median_ns: number | null;
  has_equal_neighbour: boolean;
}

interface ChangedNode {
  id: number;
  name: string;
  source: Source | null;
  time: { trend: string; old_median_ns: number; new_median_ns: number; percent: number };
}

interface GraphDiff {
  id: number;
  answers: Answers;
  changed: ChangedNode[];
  added: LoneNode[];
  removed: LoneNode[];
}

interface PageData {
  command: string | null;
  is_whole: boolean;
  completeness: string[];
  graphs: Graph[];
  diff: { answer: string[]; graphs: GraphDiff[] } | null;
}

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
