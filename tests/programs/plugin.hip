// A library that builds a graph. Two builds of it differ only in the line that LINE gives its node.
#include <hip/hip_runtime.h>

#ifndef LINE
#define LINE 100
#endif

extern "C" int build_graph() {
  hipGraph_t graph;
  hipGraphNode_t node;
  hipGraphExec_t exec;
  int status = hipGraphCreate(&graph, 0);
#line LINE
  status |= hipGraphAddEmptyNode(&node, graph, nullptr, 0);
  return status | hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0);
}
