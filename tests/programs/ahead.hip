// Launches a fork and join ten times while the stream is held up, so the GPU starts on none.
#include "common.h"
#include <atomic>
#include <thread>

static std::atomic<bool> is_open;

int main() {
  hipGraph_t graph = new_graph();
  hipGraphNode_t top = add_tagged(graph, nullptr, 0);
  int *sum = new_sum();
  hipGraphNode_t left = add_tagged(graph, sum, 1, {top});
  hipGraphNode_t right = add_tagged(graph, nullptr, 2, {top});
  add_tagged(graph, nullptr, 3, {left, right});
  hipGraphExec_t exec = instantiate(graph);

  hipStream_t stream = new_stream();
  const auto hold_up = [](void *) {
    while (!is_open) std::this_thread::yield();
  };
  CHECK(hipLaunchHostFunc(stream, hold_up, nullptr));
  for (int launch = 0; launch < 10; launch++) CHECK(hipGraphLaunch(exec, stream));
  printf("sum %d\n", *sum);
  is_open = true;
  CHECK(hipStreamSynchronize(stream));
}
