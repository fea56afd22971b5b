// `rings seed N`: threads launch graphs on several streams, far ahead of the GPU, with plain
// kernels in between. Most graphs are chains of about as many packets as HIP 7 writes in one batch.
// A node's tag is its id, and a plain kernel's is `plain`. It prints how many dispatches the graphs
// must have.
#include "common.h"
#include <atomic>
#include <mutex>
#include <random>
#include <thread>

constexpr int plain = 64 * 1000;
static std::atomic<long> expected_sum, expected_dispatches;
static std::mutex building;

static void launch_graphs(unsigned seed, int *sum) {
  std::mt19937 random(seed);
  const auto pick = [&](size_t count) { return static_cast<int>(random() % count); };
  CHECK(hipSetDevice(pick(4) == 0));
  std::vector<hipStream_t> streams(1 + pick(3));
  for (hipStream_t &stream : streams) stream = new_stream();

  std::vector<std::pair<hipGraphExec_t, int>> execs(streams.size());
  for (auto &[exec, count] : execs) {
    const bool is_chain = pick(4) != 0;
    const int sizes[] = {1 + pick(40), 253 + pick(7), 253 + pick(7), 510 + pick(5), 1100};
    count = sizes[is_chain ? pick(5) : 0];
    // Untraced too, HIP 7.2 may drop nodes for good when two threads build graphs at once.
    const std::lock_guard one_at_a_time(building);
    hipGraph_t graph = new_graph();
    std::vector<hipGraphNode_t> nodes{add_tagged(graph, sum, 0)};
    for (int id = 1; id < count; id++)
      nodes.push_back(add_tagged(graph, sum, id, {nodes[is_chain ? id - 1 : pick(id)]}));
    exec = instantiate(graph);
  }

  for (int left = 10 + pick(15); left > 0; left--) {
    const int chosen = pick(streams.size());
    const auto [exec, count] = execs[chosen];
    CHECK(hipGraphLaunch(exec, streams[chosen]));
    expected_sum += count * (count - 1) / 2;
    expected_dispatches += count;
    for (int extra = pick(3); extra > 0; extra--)
      tagged<<<1, 64, 0, streams[pick(streams.size())]>>>(nullptr, plain);
    if (pick(12) == 0) CHECK(hipStreamSynchronize(streams[chosen]));
  }
  for (hipStream_t stream : streams) CHECK(hipStreamSynchronize(stream));
}

int main(int, char **argv) {
  const unsigned seed = number(argv, "seed");
  int *sum = new_sum();
  std::vector<std::thread> threads(1 + seed % 4);
  for (unsigned index = 0; index < threads.size(); index++)
    threads[index] = std::thread(launch_graphs, 4 * seed + index, sum);
  for (std::thread &thread : threads) thread.join();
  printf("%ld\n", expected_dispatches.load());
  return *sum != expected_sum;
}
