// random_graphs FIRST_SEED GRAPHS LAUNCHES: launches seeded graphs in turn, and changes them
// between launches. Each node is made in a range that holds its number. Prints `graph launch node
// size` for all that ran, where a kernel's size is its grid, and a copy's or a memset's its bytes.
#include "common.cuh"
#include <random>

constexpr int MOST_NODES = 40, SLOTS = 1 << 20;

struct Entry {
  int node, size;
};

__device__ int entry_count;

__global__ void write_down(Entry *entries, int node) {
  if (blockIdx.x == 0) entries[atomicAdd(&entry_count, 1)] = {node, static_cast<int>(gridDim.x)};
}

enum class Kind { Kernel, Memset, Copy, Empty, Child };

struct Node {
  Kind kind;
  int parent;
  std::vector<int> after;
  int size = 0;
  bool is_on = true;
  cudaGraphNode_t handle = nullptr;
};

static Entry *entries;
static char *scratch;

struct RandomGraph {
  std::mt19937 random;
  bool is_captured;
  std::vector<Node> nodes;
  cudaGraphExec_t exec;

  int below(size_t limit) { return static_cast<int>(random() % limit); }

  explicit RandomGraph(int seed) : random(seed), is_captured(seed % 3 == 0) {
    for (int id = 0, count = 2 + below(MOST_NODES - 1); id < count; id++) {
      const Kind kinds[] = {Kind::Memset, Kind::Copy, Kind::Empty, Kind::Child};
      Node node{below(3) == 0 ? kinds[below(is_captured ? 2 : 4)] : Kind::Kernel, -1, {}};
      for (int other = 0; other < id; other++)
        if (nodes[other].kind == Kind::Child && below(3) == 0) node.parent = other;
      for (int other = 0; other < id; other++)
        if (nodes[other].parent == node.parent && below(id) < 2) node.after.push_back(other);
      nodes.push_back(node);
    }
    resize();
    cudaGraph_t graph = build();
    exec = instantiate(graph);
    remember_handles(graph, -1);
  }

  // No two nodes have one size, and a node's new size may have been another's.
  void resize() {
    std::vector<int> sizes(nodes.size());
    std::iota(sizes.begin(), sizes.end(), 1);
    std::shuffle(sizes.begin(), sizes.end(), random);
    for (size_t id = 0; id < nodes.size(); id++) nodes[id].size = 4 * sizes[id];
  }

  void remember_handles(cudaGraph_t graph, int parent) {
    std::vector<cudaGraphNode_t> handles(MOST_NODES);
    size_t count = handles.size(), next = 0;
    CHECK(cudaGraphGetNodes(graph, handles.data(), &count));
    for (int id = 0; id < static_cast<int>(nodes.size()); id++) {
      if (nodes[id].parent != parent) continue;
      nodes[id].handle = handles[next++];
      if (nodes[id].kind != Kind::Child) continue;
      cudaGraph_t child;
      CHECK(cudaGraphChildGraphNodeGetGraph(nodes[id].handle, &child));
      remember_handles(child, id);
    }
  }

  cudaGraph_t build() { return is_captured ? by_capture() : by_hand(-1); }

  cudaGraph_t by_capture() {
    static std::vector<cudaStream_t> streams;
    while (streams.size() <= MOST_NODES) streams.push_back(new_stream());
    cudaStream_t origin = streams.back();
    return capture(origin, [&] {
      for (int id = 0; id < static_cast<int>(nodes.size()); id++) {
        const Node &node = nodes[id];
        order(origin, streams[id]);
        for (const int other : node.after) order(streams[other], streams[id]);
        nvtxRangePushA(std::to_string(id).c_str());
        if (node.kind == Kind::Kernel) write_down<<<node.size, 1, 0, streams[id]>>>(entries, id);
        if (node.kind == Kind::Memset) CHECK(cudaMemsetAsync(scratch, 1, node.size, streams[id]));
        if (node.kind == Kind::Copy)
          CHECK(
              cudaMemcpyAsync(scratch, scratch + 1024, node.size, cudaMemcpyDefault, streams[id]));
        nvtxRangePop();
      }
      for (size_t id = 0; id < nodes.size(); id++) order(streams[id], origin);
    });
  }

  cudaGraph_t by_hand(int parent) {
    cudaGraph_t graph;
    CHECK(cudaGraphCreate(&graph, 0));
    std::vector<cudaGraphNode_t> made(nodes.size());
    for (int id = 0; id < static_cast<int>(nodes.size()); id++) {
      const Node &node = nodes[id];
      if (node.parent != parent) continue;
      std::vector<cudaGraphNode_t> after;
      after.reserve(node.after.size());
      for (const int other : node.after) after.push_back(made[other]);
      cudaGraph_t child = node.kind == Kind::Child ? by_hand(id) : nullptr;
      void *arguments[] = {static_cast<void *>(&entries), &id};
      const cudaKernelNodeParams kernel = kernel_of(node, arguments);
      const cudaMemsetParams memset = {scratch, 0, 1, 1, static_cast<size_t>(node.size), 1};
      cudaGraphNode_t *own = &made[id], *list = after.data();
      nvtxRangePushA(std::to_string(id).c_str());
      switch (node.kind) {
      case Kind::Kernel:
        CHECK(cudaGraphAddKernelNode(own, graph, list, after.size(), &kernel));
        break;
      case Kind::Memset:
        CHECK(cudaGraphAddMemsetNode(own, graph, list, after.size(), &memset));
        break;
      case Kind::Empty:
        CHECK(cudaGraphAddEmptyNode(own, graph, list, after.size()));
        break;
      case Kind::Child:
        CHECK(cudaGraphAddChildGraphNode(own, graph, list, after.size(), child));
        break;
      case Kind::Copy:
        CHECK(cudaGraphAddMemcpyNode1D(own, graph, list, after.size(), scratch, scratch + 1024,
                                       node.size, cudaMemcpyDefault));
      }
      nvtxRangePop();
      if (child != nullptr) CHECK(cudaGraphDestroy(child));
    }
    return graph;
  }

  static cudaKernelNodeParams kernel_of(const Node &node, void **arguments) {
    return {reinterpret_cast<void *>(write_down), dim3(node.size), dim3(1), 0, arguments, nullptr};
  }

  void change() {
    int id = below(nodes.size());
    Node &node = nodes[id];
    const int choice = below(8);
    if (choice == 0) {
      resize();
      cudaGraph_t graph = build();
      cudaGraphExecUpdateResultInfo result;
      CHECK(cudaGraphExecUpdate(exec, graph, &result));
      CHECK(cudaGraphDestroy(graph));
    } else if (choice < 3 && node.kind == Kind::Kernel) {
      node.size = 4 * (MOST_NODES + 1 + id + MOST_NODES * below(4));
      void *arguments[] = {static_cast<void *>(&entries), &id};
      const cudaKernelNodeParams kernel = kernel_of(node, arguments);
      CHECK(cudaGraphExecKernelNodeSetParams(exec, node.handle, &kernel));
    } else if (choice < 6 && node.kind <= Kind::Copy) {
      node.is_on = !node.is_on;
      CHECK(cudaGraphNodeSetEnabled(exec, node.handle, node.is_on));
    }
  }
};

int main(int, char **arguments) {
  const int first_seed = number(arguments[1]), count = number(arguments[2]);
  CHECK(cudaMallocHost(&entries, SLOTS * sizeof(Entry)));
  scratch = reinterpret_cast<char *>(new_memory(4096));
  cudaStream_t stream = new_stream();
  std::vector<RandomGraph> graphs;
  graphs.reserve(count);
  for (int index = 0; index < count; index++) graphs.emplace_back(first_seed + index);

  // Nothing waits until the end, so the kernels that are on tell which launch an entry is from.
  std::vector<std::pair<int, int>> launch_of_entry;
  for (int launch = 0; launch < number(arguments[3]); launch++) {
    for (int index = 0; index < count; index++) {
      RandomGraph &graph = graphs[index];
      graph.change();
      CHECK(cudaGraphLaunch(graph.exec, stream));
      for (size_t id = 0; id < graph.nodes.size(); id++) {
        const Node &node = graph.nodes[id];
        if (node.is_on && node.kind == Kind::Kernel)
          launch_of_entry.emplace_back(index, launch);
        else if (node.is_on && node.kind <= Kind::Copy)
          printf("%d %d %zu %d\n", index, launch, id, node.size);
      }
    }
  }
  CHECK(cudaStreamSynchronize(stream));
  const Entry *entry = entries;
  for (const auto &[index, launch] : launch_of_entry) {
    printf("%d %d %d %d\n", index, launch, entry->node, entry->size);
    entry++;
  }
}
