// loops CASE [planted|mended] [steps N]: a loop with one fault, or its twin without. It prints the
// mean time of the middle half of its steps, in microseconds.
#include "common.h"
#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <numeric>
#include <unistd.h>

struct TimedArguments {
  int *data;
  int ns;
};

#define TIMED(name)                                                                                \
  __global__ void name(int *, int) {}                                                              \
  extern "C" void twin_##name(const TimedArguments *arguments, SimDispatch *dispatch) {            \
    dispatch->duration_ns = arguments->ns;                                                         \
  }

TIMED(work)
TIMED(suspect)
TIMED(tiny)

using Step = std::function<void()>;
constexpr int US = 1000, MS = 1000 * US;

static char **arguments;
static bool is_planted;
static hipStream_t stream;
static int *ours, *theirs;

static hipGraph_t capture(const Step &body) {
  hipGraph_t graph;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  body();
  CHECK(hipStreamEndCapture(stream, &graph));
  return graph;
}

// Each has its own line, so that no one kernel outweighs the fault.
static void four_kernels(int *data, int ns, hipStream_t on = stream) {
  work<<<1, 64, 0, on>>>(data, ns);
  work<<<2, 64, 0, on>>>(data, ns);
  work<<<3, 64, 0, on>>>(data, ns);
  work<<<4, 64, 0, on>>>(data, ns);
}

static hipGraphExec_t usual_exec() {
  return instantiate(capture([] { four_kernels(ours, 2 * MS); }));
}

static void launch(hipGraphExec_t exec) { CHECK(hipGraphLaunch(exec, stream)); }
static void wait() { CHECK(hipStreamSynchronize(stream)); }
static void work_on_host() { usleep(5000); }

static Step launching(const Step &body) {
  return [exec = instantiate(capture(body))] { launch(exec), wait(); };
}

static void order(hipStream_t first, hipStream_t then) {
  hipEvent_t reached;
  CHECK(hipEventCreate(&reached));
  CHECK(hipEventRecord(reached, first));
  CHECK(hipStreamWaitEvent(then, reached, 0));
}

static Step slow_node() {
  return launching([] {
    for (int layer = 0; layer < 8; layer++) work<<<1, 64, 0, stream>>>(ours, 500 * US);
    suspect<<<1, 64, 0, stream>>>(ours, is_planted ? 6 * MS : US); // the slow node
  });
}

static Step slow_kernel() {
  return launching([] {
    for (int layer = 0; layer < 8; layer++)
      suspect<<<1, 64, 0, stream>>>(ours, is_planted ? MS : US); // the slow kernel
    work<<<1, 64, 0, stream>>>(ours, 4 * MS);
  });
}

static Step needless_edge() {
  return launching([side = new_stream()] {
    order(stream, side);
    four_kernels(ours, MS);
    hipStream_t second = is_planted ? stream : side;
    suspect<<<1, 64, 0, second>>>(theirs, 2 * MS);
    suspect<<<2, 64, 0, second>>>(theirs, 2 * MS);
    order(side, stream);
  });
}

static Step tiny_kernels() {
  return launching([] {
    four_kernels(ours, 500 * US);
    for (int left = is_planted ? 1000 : 1; left > 0; left--)
      tiny<<<1, 64, 0, stream>>>(ours, 2 * US); // the tiny kernel
  });
}

static Step host_node() {
  return launching([] {
    four_kernels(ours, MS);
    if (is_planted) CHECK(hipLaunchHostFunc(stream, [](void *) { work_on_host(); }, nullptr));
    suspect<<<1, 64, 0, stream>>>(ours, MS);
  });
}

// It takes long to build, and little time to run.
static hipGraph_t wide_graph() {
  hipGraph_t graph = capture([] { four_kernels(ours, 100 * US); });
  hipGraphNode_t node = nullptr;
  for (int count = 0; count < 1500; count++) {
    hipGraphNode_t before = node;
    CHECK(hipGraphAddEmptyNode(&node, graph, before ? &before : nullptr, before ? 1 : 0));
  }
  return graph;
}

static Step rebuild() {
  return [exec = instantiate(wide_graph())]() mutable {
    if (is_planted) {
      CHECK(hipGraphExecDestroy(exec));
      hipGraph_t graph = wide_graph();
      exec = instantiate(graph);
      CHECK(hipGraphDestroy(graph));
    }
    launch(exec), wait();
  };
}

static Step needless_update() {
  hipGraph_t graph = capture([] {
    for (int count = 0; count < 100; count++) work<<<1, 64, 0, stream>>>(ours, 6 * US);
  });
  return [graph, exec = instantiate(graph)] {
    hipGraphNode_t failed;
    hipGraphExecUpdateResult result;
    for (int left = is_planted ? 40 : 0; left > 0; left--)
      CHECK(hipGraphExecUpdate(exec, graph, &failed, &result));
    launch(exec), wait();
  };
}

static Step host_bound_loop() {
  return [exec = usual_exec()] {
    if (is_planted) work_on_host();
    CHECK(hipGraphLaunch(exec, stream)); // the late launch
    if (!is_planted) work_on_host();
    wait();
  };
}

static Step blocking_copy() {
  return [exec = usual_exec(), result = new_sum()] {
    launch(exec);
    if (is_planted)
      CHECK(hipMemcpyWithStream(result, ours, sizeof *result, hipMemcpyDeviceToHost, stream));
    else
      CHECK(hipMemcpyAsync(result, ours, sizeof *result, hipMemcpyDeviceToHost, stream));
    work_on_host();
    if (!is_planted) wait();
  };
}

static Step blocking_wait() {
  return [exec = usual_exec()] {
    launch(exec);
    if (is_planted) CHECK(hipStreamSynchronize(stream)); // the needless wait
    work_on_host();
    suspect<<<1, 64, 0, stream>>>(ours, MS);
    wait();
  };
}

static Step serial_copy() {
  constexpr size_t BYTES = 4 << 20; // 4 ms, with SIM_GPU_BYTES_PER_NS=1
  void *batch, *on_gpu;
  CHECK(hipHostMalloc(&batch, BYTES));
  CHECK(hipMalloc(&on_gpu, BYTES));
  return [=, exec = usual_exec(), on = is_planted ? stream : new_stream()] {
    launch(exec);
    CHECK(hipMemcpyAsync(on_gpu, batch, BYTES, hipMemcpyHostToDevice, on)); // the long copy
    CHECK(hipDeviceSynchronize());
  };
}

static Step idle_gpu() {
  hipStream_t first = stream;
  hipGraphExec_t before = usual_exec();
  CHECK(hipSetDevice(1));
  stream = new_stream();
  return [=, after = instantiate(capture([] { four_kernels(nullptr, MS); }))] {
    CHECK(hipGraphLaunch(before, first));
    if (is_planted) CHECK(hipStreamSynchronize(first));
    launch(after), wait();
    if (!is_planted) CHECK(hipStreamSynchronize(first));
  };
}

// As in a framework, the host takes longer over each kernel than the GPU does.
static Step no_graph() {
  const Step body = [] {
    for (int layer = 0; layer < 10; layer++) {
      usleep(200), work<<<1, 64, 0, stream>>>(ours, 50 * US); // the first of a layer
      usleep(200), suspect<<<1, 64, 0, stream>>>(ours, 20 * US);
    }
    tiny<<<1, 64, 0, stream>>>(ours, 10 * US);
  };
  return is_planted ? Step([=] { body(), wait(); }) : launching(body);
}

static Step late_rank() {
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  const bool is_late = is_planted && rank != nullptr && std::string(rank) == "1";
  return [is_late, exec = usual_exec()] {
    if (is_late) work_on_host();
    launch(exec), wait();
  };
}

// Each range is three passes of the loop.
static Step marked() {
  return [exec = usual_exec(), count = 0]() mutable {
    roctxRangePushA(("batch " + std::to_string(count++)).c_str());
    for (int pass = 0; pass < 3; pass++) launch(exec), wait();
    roctxRangePop();
  };
}

// The shorter of two graphs has layers.
static Step one_slow_layer() {
  const Step layers = launching([] {
    for (int layer = 0; layer < 10; layer++) {
      work<<<1, 64, 0, stream>>>(ours, 100 * US);
      suspect<<<1, 64, 0, stream>>>(ours, (is_planted && layer == 6 ? 900 : 100) * US);
    }
  });
  return [layers, exec = usual_exec()] { launch(exec), layers(); };
}

// All that stops a capture.
static Step uncapturable() {
  return [count = 0U]() mutable {
    int *scratch, result;
    CHECK(hipMalloc(&scratch, sizeof *scratch));
    work<<<1 + count++ % 2, 64>>>(scratch, 100 * US);
    CHECK(hipMemcpy(&result, scratch, sizeof result, hipMemcpyDeviceToHost));
    suspect<<<1, 64>>>(scratch, 100 * US);
    CHECK(hipFree(scratch));
  };
}

// Launches, updates, other work and marks, at a pace that leaves time to drop old events.
static Step server() {
  hipGraph_t graph = new_graph();
  int *sum = new_sum();
  std::vector<hipGraphNode_t> nodes = {add_tagged(graph, sum, 1)};
  for (int tag = 2; tag <= 20; tag++) nodes.push_back(add_tagged(graph, sum, tag, {nodes.back()}));
  return [=, exec = instantiate(graph), count = 0]() mutable {
    if (++count % 10 == 0) {
      const Tagged changed(sum, count % 20 == 0 ? 1 : 40);
      CHECK(hipGraphExecKernelNodeSetParams(exec, nodes[0], &changed.parameters));
    }
    roctxMarkA(std::string(number(arguments, "mark", 1), 'x').c_str());
    launch(exec);
    work<<<1, 64, 0, stream>>>(ours, 7 * US);
    wait(), usleep(number(arguments, "pause", 1000));
  };
}

#define CASE(name) {#name, name}

int main(int, char **words) {
  const std::map<std::string, Step (*)()> cases = {
      CASE(slow_node),       CASE(slow_kernel),     CASE(needless_edge), CASE(tiny_kernels),
      CASE(rebuild),         CASE(needless_update), CASE(idle_gpu),      CASE(no_graph),
      CASE(host_bound_loop), CASE(blocking_copy),   CASE(blocking_wait), CASE(late_rank),
      CASE(marked),          CASE(uncapturable),    CASE(server),        CASE(one_slow_layer),
      CASE(host_node),       CASE(serial_copy)};
  arguments = words;
  is_planted = option(words, words[1]) == "planted";
  stream = new_stream();
  CHECK(hipMalloc(&ours, sizeof *ours));
  CHECK(hipMalloc(&theirs, sizeof *theirs));
  const Step step = cases.at(words[1])();
  std::vector<double> times(number(words, "steps", 20));
  for (double &time : times) {
    const auto start = std::chrono::steady_clock::now();
    step();
    time =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  const auto quarter = static_cast<long>(times.size() / 4);
  const double sum = std::accumulate(times.begin() + quarter, times.end() - quarter, 0.0);
  printf("%f\n", sum / static_cast<double>(times.size() - 2 * quarter));
}
