// A graph whose nodes differ only in one argument: each has its place in the order of creation.
//   nodes N, launches N    its size, and how often it is launched
//   seed N                 random edges in place of a chain
//   equal 1                no node differs from another
//   hold N                 every Nth node never completes
//   end HOW                kill, segv, abort or _exit, in place of waiting and returning
//   status N               the exit status
#include "common.h"
#include <algorithm>
#include <csignal>
#include <random>
#include <unistd.h>

int main(int, char **argv) {
  const int count = number(argv, "nodes", 64), seed = number(argv, "seed");
  const int hold = number(argv, "hold");
  int *sum = new_sum();
  hipGraph_t graph = new_graph();
  std::vector<hipGraphNode_t> nodes(count);
  for (int id = 0; id < count; id++) {
    const int tag = number(argv, "equal") ? 1 : id;
    nodes[id] = add_tagged(graph, sum, hold && id % hold == 3 ? tag | held : tag);
  }

  std::mt19937 random(seed);
  if (seed) std::shuffle(nodes.begin(), nodes.end(), random);
  for (int to = 1; to < count; to++)
    for (int from = seed ? std::max(0, to - 8) : to - 1; from < to; from++)
      if (!seed || random() % 4 == 0)
        CHECK(hipGraphAddDependencies(graph, &nodes[from], &nodes[to], 1));

  hipGraphExec_t exec = instantiate(graph);
  hipStream_t stream = new_stream();
  for (int left = number(argv, "launches", 100); left > 0; left--)
    CHECK(hipGraphLaunch(exec, stream));

  const std::string end = option(argv, "end");
  if (end == "kill") raise(SIGKILL);
  if (end == "segv") raise(SIGSEGV);
  if (end == "abort") abort();
  if (end == "_exit") _exit(7);
  CHECK(hipStreamSynchronize(stream));
  printf("sum %d\n", *sum);
  return number(argv, "status");
}
