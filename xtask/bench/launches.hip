// A graph of 256 nodes that differ only in an argument: `launches chain|branching WHAT COUNT`.
//   time     prints a node's CPU time inside hipGraphLaunch, and that plus all other threads'
//   launch   prints the resident MiB after a tenth of the launches, and after all
//   rebuild  the same, for cycles that make, launch and destroy a graph of 4 nodes
#include "clocks.h"
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <hip/hip_runtime.h>
#include <sim_gpu.h>
#include <string>
#include <unistd.h>
#include <vector>

__global__ void step(int *value, int node) { *value = node; }

namespace {

constexpr int nodes = 256;
std::atomic<long> dispatches;

void check(hipError_t status) {
  if (status != hipSuccess) exit(99);
}

// A branching graph forks into three and joins again, over and over.
hipGraph_t build(int count, bool is_chain) {
  hipGraph_t graph;
  check(hipGraphCreate(&graph, 0));
  std::vector<hipGraphNode_t> made(count);
  for (int node = 0; node < count; node++) {
    int *value = nullptr;
    void *list[] = {static_cast<void *>(&value), &node};
    const hipKernelNodeParams kernel{64, nullptr, reinterpret_cast<void *>(step), 1, list, 0};
    const bool joins = !is_chain && node % 4 == 0;
    const int first = is_chain ? node - 1 : joins ? node - 3 : node / 4 * 4;
    const size_t before = node == 0 ? 0 : joins ? 3 : 1;
    check(hipGraphAddKernelNode(&made[node], graph, before ? &made[first] : nullptr, before,
                                &kernel));
  }
  return graph;
}

double other_threads_ns() {
  double sum = 0;
  for (const auto &thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    double ns = 0;
    std::ifstream(thread.path() / "comm") >> name;
    std::ifstream(thread.path() / "schedstat") >> ns;
    if (name != "sim-gpu" && thread.path().filename() != std::to_string(getpid())) sum += ns;
  }
  return sum;
}

// It waits by sleeping, since HIP's own waits spin.
void time_launches(hipGraphExec_t exec, hipStream_t stream, int count) {
  long expected = 0;
  const auto run = [&](int launches) {
    double inside = 0;
    for (; launches > 0; launches--) {
      const double start = thread_ns();
      check(hipGraphLaunch(exec, stream));
      inside += thread_ns() - start;
      for (expected += nodes; dispatches < expected;) usleep(20);
    }
    usleep(25'000);
    return inside;
  };
  run(count / 4);
  const double before = other_threads_ns(), inside = run(count);
  printf("%f %f\n", inside / count / nodes, (inside + other_threads_ns() - before) / count / nodes);
}

void print_resident_mib() {
  double size, resident;
  std::ifstream("/proc/self/statm") >> size >> resident;
  printf("%f\n", resident / 256);
}

} // namespace

extern "C" void twin_step(const void *, SimDispatch *dispatch) {
  dispatch->duration_ns = 100;
  dispatches++;
}

int main(int, char **argv) {
  const std::string shape = argv[1], what = argv[2];
  const int count = std::stoi(argv[3]);
  hipStream_t stream;
  hipGraphExec_t exec;
  check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  check(hipGraphInstantiateWithFlags(&exec, build(nodes, shape == "chain"), 0));
  if (what == "time") time_launches(exec, stream, count);
  for (int round = 1; what != "time" && round <= count; round++) {
    hipGraph_t graph = what == "rebuild" ? build(4, shape == "chain") : nullptr;
    if (graph) check(hipGraphInstantiateWithFlags(&exec, graph, 0));
    check(hipGraphLaunch(exec, stream));
    if (graph || round % 16 == 0) check(hipStreamSynchronize(stream));
    if (graph) check(hipGraphExecDestroy(exec)), check(hipGraphDestroy(graph));
    if (round == count / 10 || round == count) print_resident_mib();
  }
  check(hipStreamSynchronize(stream));
}
