// Generated from the report's structs: UPDATE_EXPECT=1 cargo test

type Action = { kind: string, name: string, gpu: number | null, count: number, time_ns: number, source: Line | null, caller: string | null, };
type AsGraph = { saves_ns: number, obstacles: Array<string>, };
type Block = { name: string | null, repeats: number, nodes: Array<Array<number>>, parallel: boolean, repeat_time_ns: Array<number | null>, places: Array<BlockPlace>, standouts: Array<Standout>, blocks: Array<Block>, };
type BlockDiff = { first_node: [number, number], repeats: [number, number], time_ns: [number | null, number | null], changed_nodes: number, };
type BlockPlace = { nodes: Array<number | null>, spread_ns: Times | null, };
type Bounds = { "host-bound": number, "gap-bound": number, "kernel-bound": number, };
type Branch = { depth: number, derived: Derived | null, key: string | null, nodes: Array<number>, share: number | null, time_ns: Times | null, };
type Change = { node: number, field: string, cause: string, count: number, every: number | null, first_launch: number, last_launch: number, last_values: [string, string], };
type ChangedField = { node: number, field: string, values: [string, string], };
type ChangedNode = { id: number, old_id: number, name: string, source: Source | null, time: Shift, };
type Derived = { flops: number, bytes: number, flops_per_s: number, bytes_per_s: number, };
type DiffData = { schema: number, answer: Array<string>, gate: string | null, graphs: Array<GraphDiff>, added_graphs: Array<number>, removed_graphs: Array<number>, reasons: Array<string>, time: TimeDiff, steps: StepDiff | null, };
type Dispatches = { expected: number | null, seen: number | null, attributed: number | null, among_equal_nodes: number | null, launch_only: number | null, lost: number | null, };
type EqualNodes = { nodes: Array<number>, dispatches: number, lost: number, time_ns: Times | null, };
type Finding = { kind: string, saves_ns: number, share: number | null, graph: number | null, nodes: Array<number>, evidence: string, remedy: string, source: Line | null, caller: string | null, };
type Fold = { boxes: Array<Array<number>>, is_large: boolean, };
type Graph = { title: string, process: string, lane: string, answers: Array<[string, Array<string>]>, 
/**
 * The sentences about queues that the answers leave out.
 */
more_queue_waits: Array<string>, 
/**
 * The numbers of the later graphs that count here too.
 */
rebuilt_as: Array<number>, 
/**
 * For each of `blocks`, the nodes of each of its boxes.
 */
folds: Array<Fold>, id: number, pid: number, rank: number | null, runtime: string, gpus: Array<number>, source: Source | null, unrevealed: Array<string>, caveats: Array<string>, execs: Array<number>, unlisted_execs?: number, merged_rebuilds?: number, changed_from: number | null, launches: number, failed_launches: number, unreturned_launches: number, updates: number, dispatches: Dispatches, device_time_ns: Times | null, host_time_ns: Times | null, whole_launches: WholeLaunches, edges: Array<[number, number]> | null, critical_path: Array<number> | null, best_time_ns: number | null, equal_nodes: Array<EqualNodes>, nodes: Array<GraphNode>, verdict: string | null, tracing_cost: TracingCost | null, first_launch_ns: Split | null, later_launches_ns: LaterLaunches | null, work_time_ns: Times | null, unplaced_time_ns: Times | null, groups: Groups, queue_waits: Array<QueueWait>, slow_launches: SlowLaunches | null, changes: Array<Change>, update_time_ns: Times | null, instantiation_time_ns: Times | null, rebuild: Rebuild | null, unfinished_launches: UnfinishedLaunches, repeats: Array<Array<Array<number>>>, timelines: Array<Timeline>, blocks: Array<Block>, longest_off_path: number | null, };
type GraphDiff = { id: number, old_id: number, answers: Array<[string, Array<string>]>, busy: Shift | null, launch: Shift | null, changed: Array<ChangedNode>, added: Array<LoneNode>, removed: Array<LoneNode>, added_edges: Array<[number, number]>, removed_edges: Array<[number, number]>, unchanged: Array<ChangedNode>, blocks: Array<BlockDiff>, };
type GraphNode = { id: number, kind: string, name: string, short_name: string, full_name: string | null, later_names: Array<string>, source: Source | null, caller: string | null, stack: Array<StackFrame>, ranges: Array<string>, attributes?: { [key in string]: string }, module?: string, op?: string, input_shapes?: Array<Array<number>>, input_types?: Array<string>, derived?: Derived, parent: number | null, graph_node_id: number | null, dispatches: number | null, lost: number | null, time_ns: Times | null, first_launch_ns: number | null, share: number | null, slack_ns: number | null, gain_ns: number | null, histogram: Array<number> | null, };
type Group = { key: string | null, nodes: Array<number>, share: number | null, time_ns: Times | null, };
type Groups = { kernel: Array<Group>, source: Array<Group>, range: Array<Group>, module?: Array<Branch>, op?: Array<Branch>, };
type KernelTime = { name: string, time_ns: number, };
type LaterLaunches = { total: Times, delay: Times, busy: Times, gaps: Times, gaps_in_call: Times, bounds: Bounds, };
type Line = { file: string, line: number, };
type LoneNode = { id: number, name: string, source: Source | null, median_ns: number | null, has_equal_neighbour: boolean, };
type Outside = { process: string, name: string, full_name: string, place: string, count: number, time_ns: Times | null, };
type OverTime = { steps_each: number, mean_ns: Array<number | null>, max_ns: Array<number | null>, };
type PageData = { command: string | null, is_whole: boolean, completeness: Array<string>, group_by: string | null, loops: Array<PageLoop>, graphs: Array<Graph>, outside_graphs: Array<Outside>, diff: DiffData | null, };
type PageLoop = { title: string, process: string, answers: Array<[string, Array<string>]>, findings: Array<Finding>, part_names: Array<[string, string]>, timelines: Array<StepTimeline>, pid: number, rank: number | null, range: string | null, sequence: string, actions: Array<Action>, kernels: Array<KernelTime>, blocks: Array<SharedBlock>, slow: SlowSteps, as_graph: AsGraph | null, over_time: OverTime, other_loops_ns: number, count: number, time_ns: Times | null, warm_up_ns: Times | null, parts_ns: { [key in string]: number }, };
type QueueWait = { node: number, behind: number, time_ns: Times | null, };
type Rebuild = { of: number, added: Array<number>, removed: Array<number>, changed: Array<ChangedField>, };
type SharedBlock = { repeats: number, graphs: Array<number>, time_ns: number | null, };
type Shift = { trend: string, old_median_ns: number, new_median_ns: number, percent: number, };
type SlowLaunch = { launch: number, time_ns: number, cause: string, node: number | null, excess_ns: number, };
type SlowLaunches = { limit_ns: number, count: number, slowest: Array<SlowLaunch>, };
type SlowStep = { step: number, time_ns: number, parts_ns: { [key in string]: number }, cause: string, excess_ns: number, action: string | null, };
type SlowSteps = { limit_ns: number | null, count: number, slowest: Array<SlowStep>, };
type Source = { file: string, line: number, };
type Split = { total: number, delay: number, busy: number, gaps: number, gaps_in_call: number, };
type StackFrame = { function: string | null, file: string, line: number, };
type Standout = { repeat: number, node: number, };
type StepDiff = { count: [number, number], time: Shift, parts_ns: { [key in string]: [number, number] }, };
type StepTimeline = { step: number, role: string, time_ns: number, lanes: Array<string>, 
/**
 * The name and the kind of each.
 */
actions: Array<[string, string]>, lane: Array<number>, action: Array<number>, graph: Array<number | null>, node: Array<number | null>, start_ns: Array<number>, duration_ns: Array<number>, };
type TimeDiff = { answer: [string, string], old_ns: number, new_ns: number, unjudged_share: number, parts: Array<TimePart>, };
type TimePart = { kind: string, name: string, source: Source | null, old_count: number | null, new_count: number | null, old_ns: number, new_ns: number, };
type Timeline = { launch: number, bound: string, split_ns: Split, call_ns: [number, number], node: Array<number | null>, queue: Array<number>, start_ns: Array<number>, duration_ns: Array<number>, };
type Times = { min: number, median: number, p99: number, max: number, total: number, count: number, exact: boolean, };
type TracingCost = { on_gpu_ns: number, in_delay_ns: number, launch_without_ns: Split, };
type UnfinishedLaunch = { launch: number, returned: boolean, next_nodes: Array<number>, };
type UnfinishedLaunches = { count: number, earliest: Array<UnfinishedLaunch>, };
type WholeLaunches = { count: number, unmeasured: number, time_ns: Times | null, };
