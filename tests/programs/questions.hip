// Graphs whose answers are known by construction. The first argument names the case.
#include "common.h"
#include <csignal>
#include <map>
#include <random>
#include <unistd.h>

// Takes `ns`, or 300 ms in the run numbered `slow_run`. With 0 ns it never ends.
struct TimedArguments {
  int ns, slow_run;
};

static int noise_percent, noise_seed;

static void run_timed(const TimedArguments *arguments, SimDispatch *dispatch) {
  static int runs;
  static std::mt19937 random(noise_seed);
  const bool is_slow = arguments->slow_run && runs++ == arguments->slow_run;
  const double noise = noise_percent / 100.0 * std::uniform_real_distribution<>(-1, 1)(random);
  dispatch->duration_ns =
      is_slow ? 300'000'000 : static_cast<uint64_t>(arguments->ns * (1 + noise));
  dispatch->hold_completion = arguments->ns == 0;
}

#define TIMED(name)                                                                                \
  __global__ void name(int, int) {}                                                                \
  extern "C" void twin_##name(const TimedArguments *arguments, SimDispatch *dispatch) {            \
    run_timed(arguments, dispatch);                                                                \
  }

TIMED(load)
TIMED(solve)
TIMED(store)

using Kernel = void (*)(int, int);
using Nodes = std::vector<hipGraphNode_t>;

struct Timed {
  TimedArguments arguments;
  void *pointers[2];
  hipKernelNodeParams parameters{};

  Timed(Kernel kernel, int ns, unsigned blocks = 1, int slow_run = 0)
      : arguments{ns, slow_run}, pointers{&arguments.ns, &arguments.slow_run} {
    parameters.func = reinterpret_cast<void *>(kernel);
    parameters.gridDim = dim3(blocks);
    parameters.blockDim = dim3(64);
    parameters.kernelParams = pointers;
  }
};

static char **arguments;
static hipStream_t stream;

static hipGraphNode_t add(hipGraph_t graph, const Timed &timed, const Nodes &after = {}) {
  hipGraphNode_t node;
  CHECK(hipGraphAddKernelNode(&node, graph, after.data(), after.size(), &timed.parameters));
  return node;
}

static void append(hipGraph_t graph, Nodes &chain, const Timed &timed) {
  chain.push_back(add(graph, timed, chain.empty() ? Nodes{} : Nodes{chain.back()}));
}

static void launch(hipGraphExec_t exec, int times, bool waits = true) {
  for (int left = number(arguments, "launches", times); left > 0; left--) {
    CHECK(hipGraphLaunch(exec, stream));
    if (waits) CHECK(hipStreamSynchronize(stream));
  }
  CHECK(hipStreamSynchronize(stream));
}

// 100 us, then 3 ms beside 1 ms, then 200 us.
static void diamond(hipGraph_t graph) {
  roctxRangePushA("input");
  hipGraphNode_t top = add(graph, {load, 100'000});
  roctxRangePop();
  roctxRangePushA("solver");
  hipGraphNode_t left = add(graph, {solve, 3'000'000}, {top});
  hipGraphNode_t right = add(graph, {solve, 1'000'000}, {top});
  roctxRangePop();
  add(graph, {store, 200'000}, {left, right});
  launch(instantiate(graph), 20, false);
}

static void short_kernel(hipGraph_t graph) {
  add(graph, {load, 100});
  launch(instantiate(graph), 50);
}

static void host_work_between(hipGraph_t graph) {
  hipGraphNode_t first = add(graph, {load, 2'000'000}), pause;
  const hipHostNodeParams sleep{[](void *) { usleep(20'000); }, nullptr};
  CHECK(hipGraphAddHostNode(&pause, graph, &first, 1, &sleep));
  add(graph, {store, 1000}, {pause});
  launch(instantiate(graph), 10);
}

// Branches of 2 ms each, after one root.
static void branches(hipGraph_t graph) {
  hipGraphNode_t root = add(graph, {load, 5'000'000});
  for (int branch = 0; branch < number(arguments, "count"); branch++)
    add(graph, {solve, 2'000'000 + branch}, {root});
  launch(instantiate(graph), 10);
}

static void one_slow_launch(hipGraph_t graph) {
  Nodes chain;
  for (int id = 0; id < 5; id++)
    append(graph, chain, {id == 3 ? store : solve, 50'000 + id, 1, id == 3 ? 17 : 0});
  launch(instantiate(graph), 40);
}

static hipGraph_t chain_of(int count, unsigned sixth_blocks, Nodes &chain) {
  hipGraph_t graph = new_graph();
  for (int id = 0; id < count; id++)
    append(graph, chain, {id < 8 ? solve : store, 1000 + id, id == 6 ? sixth_blocks : 1});
  return graph;
}

// Node 6 gets one more block every 128 launches: by `set`, `update`, `rebuild` or `grow`.
static void growing_grid(hipGraph_t) {
  const std::string how = option(arguments, "by");
  Nodes chain, ignored;
  hipGraphExec_t exec = instantiate(chain_of(8, 1, chain));
  launch(exec, 128, false);
  for (unsigned blocks = 2; blocks <= 5; blocks++) {
    ignored.clear();
    if (how == "set") {
      const Timed wider(solve, 1006, blocks);
      CHECK(hipGraphExecKernelNodeSetParams(exec, chain[6], &wider.parameters));
    } else if (how == "update") {
      hipGraphNode_t failed;
      hipGraphExecUpdateResult result;
      CHECK(hipGraphExecUpdate(exec, chain_of(8, blocks, ignored), &failed, &result));
    } else {
      CHECK(hipGraphExecDestroy(exec));
      exec = instantiate(how == "grow" ? chain_of(9, 1, ignored) : chain_of(8, blocks, ignored));
    }
    launch(exec, 128, false);
  }
}

static void changing_argument(hipGraph_t) {
  Nodes chain;
  hipGraphExec_t exec = instantiate(chain_of(8, 1, chain));
  for (int step = 1; step <= 10; step++) {
    const Timed next(solve, 1002, 1, -step);
    CHECK(hipGraphExecKernelNodeSetParams(exec, chain[2], &next.parameters));
    launch(exec, 1);
  }
}

// In launch 5, node 2 never ends.
static void dies_waiting(hipGraph_t) {
  Nodes chain;
  hipGraphExec_t exec = instantiate(chain_of(4, 1, chain));
  launch(exec, 5);
  const Timed stuck(solve, 0);
  CHECK(hipGraphExecKernelNodeSetParams(exec, chain[2], &stuck.parameters));
  CHECK(hipGraphLaunch(exec, stream));
  sleep(1);
  raise(SIGKILL);
}

// 200 nodes of 3 kernels from one line. `slower` takes 20% more, and a node goes before `insert`.
// With `on_rank`, only that rank has the slower node.
static void long_chain(hipGraph_t graph) {
  const Kernel kernels[] = {load, solve, solve, store};
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  const bool is_spared = rank && option(arguments, "on_rank", rank) != rank;
  const int slower = is_spared ? -1 : number(arguments, "slower", -1);
  Nodes chain;
  for (int id = 0; id < number(arguments, "nodes", 200); id++) {
    if (id == number(arguments, "insert", -1)) append(graph, chain, {solve, 7777});
    const int ns = 5000 + 500 * (id % 7);
    append(graph, chain, {kernels[id % 4], id == slower ? ns * 6 / 5 : ns});
  }
  launch(instantiate(graph), 30, false);
}

// One exec, launched ahead on two streams in turn. Each waits for the other's last launch.
static void alternating(hipGraph_t graph) {
  Nodes chain;
  for (int id = 0; id < 2; id++) append(graph, chain, {solve, 5'000'000 + id});
  hipGraphExec_t exec = instantiate(graph);
  const hipStream_t streams[] = {stream, new_stream()};
  hipEvent_t done;
  CHECK(hipEventCreateWithFlags(&done, hipEventDisableTiming));
  for (int launch = 0; launch < 40; launch++) {
    CHECK(hipGraphLaunch(exec, streams[launch % 2]));
    CHECK(hipEventRecord(done, streams[launch % 2]));
    CHECK(hipStreamWaitEvent(streams[1 - launch % 2], done, 0));
  }
  CHECK(hipDeviceSynchronize());
}

// A step of three kernels, as a graph or, with `plain 1`, without. `solve` takes `us`. A host node
// takes `host_us`, and the program is killed after `killed_after` steps.
static void steps(hipGraph_t graph) {
  const Timed step[] = {
      {load, 500'000}, {solve, 1000 * number(arguments, "us", 2000)}, {store, 300'000}};
  Nodes chain;
  for (const Timed &timed : step) {
    append(graph, chain, timed);
    if (!number(arguments, "host_us") || chain.size() > 1) continue;
    const hipHostNodeParams sleep{[](void *) { usleep(number(arguments, "host_us")); }, nullptr};
    hipGraphNode_t pause;
    CHECK(hipGraphAddHostNode(&pause, graph, chain.data(), 1, &sleep));
    chain.push_back(pause);
  }
  hipGraphExec_t exec = number(arguments, "plain") ? nullptr : instantiate(graph);
  for (int done = 1; done <= 40; done++) {
    if (exec) CHECK(hipGraphLaunch(exec, stream));
    for (const Timed &timed : step) {
      const hipKernelNodeParams &own = timed.parameters;
      if (!exec)
        CHECK(hipLaunchKernel(own.func, own.gridDim, own.blockDim, own.kernelParams, 0, stream));
    }
    CHECK(hipStreamSynchronize(stream));
    if (done == number(arguments, "killed_after")) raise(SIGKILL);
  }
}

int main(int, char **argv) {
  const std::map<std::string, void (*)(hipGraph_t)> cases{{"diamond", diamond},
                                                          {"short", short_kernel},
                                                          {"host", host_work_between},
                                                          {"branches", branches},
                                                          {"slow", one_slow_launch},
                                                          {"grid", growing_grid},
                                                          {"argument", changing_argument},
                                                          {"dies", dies_waiting},
                                                          {"alternating", alternating},
                                                          {"steps", steps},
                                                          {"chain", long_chain}};
  arguments = argv;
  noise_percent = number(argv, "noise");
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  noise_seed = number(argv, "seed") + (rank ? std::stoi(rank) : 0);
  stream = new_stream();
  cases.at(argv[1])(new_graph());
}
