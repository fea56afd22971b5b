// Three threads, on two GPUs, each build random graphs with every type of node, and change them
// between launches. Before each launch a thread prints what must run:
//   THREAD  NODE:FIRST:PAST ...
// where a dispatch of NODE has a simulator tag from FIRST to before PAST.
#include "common.h"
#include <algorithm>
#include <atomic>
#include <deque>
#include <random>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

__global__ void other(int *sum, int tag) { *sum += tag; }
TWIN(other)

enum Type {
  Kernel,
  Copy,
  Upload,
  Staged,
  Download,
  Rows,
  Fill,
  FillRows,
  Host,
  Empty,
  Record,
  Wait,
  Child,
  Allocate,
  Free
};

constexpr size_t slot_bytes = 1024, slots = 1024;
static std::atomic<int> tags{1};

// Untraced, HIP 7.2 crashes, hangs or drops nodes on each of these, so they are left out there: a
// child graph on a branch, destroying a branching exec just after its launch, and a disabled node.
constexpr bool is_hip_7 = HIP_VERSION_MAJOR >= 7;

struct Node {
  Type type;
  hipGraphNode_t handle = nullptr;
  int parent = -1;
  unsigned place = 0; // in its child graph
  bool enabled = true;
  uint64_t tag = 0; // for a copy or a fill, its destination

  bool is_work() const { return type <= FillRows; }
};

class Worker {
public:
  Worker(unsigned seed, int gpu) : random(seed) {
    CHECK(hipSetDevice(gpu));
    stream = new_stream();
    CHECK(hipMalloc(&device, slots * slot_bytes));
    CHECK(hipHostMalloc(&pinned, slots * slot_bytes));
  }

  // HIP can neither clone a graph that allocates, nor update it as a whole.
  void live_once(bool allocates) {
    build(allocates);
    if (!allocates && pick(2)) clone();
    hipGraphInstantiateParams parameters{};
    const unsigned variant = pick(3);
    if (variant == 0) exec = instantiate(graph);
    if (variant == 1) CHECK(hipGraphInstantiateWithFlags(&exec, graph, 0));
    if (variant == 2) CHECK(hipGraphInstantiateWithParams(&exec, graph, &parameters));
    for (int round = 0; round < 6; round++) {
      for (unsigned left = 1 + pick(3); left > 0; left--) launch();
      CHECK(hipStreamSynchronize(stream));
      for (unsigned left = pick(4); left > 0; left--) change(nodes[pick(nodes.size())], allocates);
    }
    if (!is_hip_7 || is_chain) CHECK(hipGraphExecDestroy(exec));
    CHECK(hipGraphDestroy(graph));
  }

private:
  std::mt19937 random;
  hipStream_t stream;
  char *device, *pinned;
  std::vector<char> pageable = std::vector<char>(slot_bytes);
  size_t used_slots = 0;
  hipGraph_t graph;
  hipGraphExec_t exec;
  bool is_chain;
  std::deque<Node> nodes; // by the id that the report must give them

  unsigned pick(size_t count) { return random() % count; }

  struct Copying {
    void *to;
    const void *from;
    hipMemcpyKind kind;
  };

  char *new_slot(Node &node) {
    char *slot =
        (node.type == Download ? pinned : device) + (1 + used_slots++ % (slots - 1)) * slot_bytes;
    node.tag = reinterpret_cast<uint64_t>(slot);
    return slot;
  }

  Copying new_copy(Node &node) {
    if (node.type == Copy) return {new_slot(node), device, hipMemcpyDeviceToDevice};
    if (node.type == Download) return {new_slot(node), device, hipMemcpyDeviceToHost};
    return {new_slot(node), node.type == Upload ? pinned : pageable.data(), hipMemcpyHostToDevice};
  }

  hipMemcpy3DParms new_rows(Node &node) {
    hipMemcpy3DParms rows{};
    rows.dstPtr = make_hipPitchedPtr(new_slot(node), 128, 128, 4);
    rows.srcPtr = make_hipPitchedPtr(device, 64, 64, 4);
    rows.extent = make_hipExtent(32, 4, 1);
    rows.kind = hipMemcpyDeviceToDevice;
    return rows;
  }

  hipEvent_t new_event() {
    hipEvent_t event;
    CHECK(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    CHECK(hipEventRecord(event, stream));
    return event;
  }

  // An odd start makes HIP split the fill.
  hipMemsetParams new_fill(Node &node) {
    const bool has_rows = node.type == FillRows;
    return {new_slot(node) + (has_rows ? 0 : 3), 1, has_rows ? 3u : 1u, 128, 7, 100};
  }

  void add(Node &node, hipGraph_t into) {
    hipGraphNode_t *handle = &node.handle;
    const hipHostNodeParams host{[](void *) {}, nullptr};
    if (node.type == Kernel) {
      node.tag = tags++;
      const Tagged kernel(nullptr, static_cast<int>(node.tag), pick(3) ? tagged : other,
                          1 + pick(2));
      CHECK(hipGraphAddKernelNode(handle, into, nullptr, 0, &kernel.parameters));
    } else if (node.type <= Download) {
      const Copying copy = new_copy(node);
      CHECK(hipGraphAddMemcpyNode1D(handle, into, nullptr, 0, copy.to, copy.from, 256, copy.kind));
    } else if (node.type == Rows) {
      const hipMemcpy3DParms rows = new_rows(node);
      CHECK(hipGraphAddMemcpyNode(handle, into, nullptr, 0, &rows));
    } else if (node.is_work()) {
      const hipMemsetParams fill = new_fill(node);
      CHECK(hipGraphAddMemsetNode(handle, into, nullptr, 0, &fill));
    }
    if (node.type == Host) CHECK(hipGraphAddHostNode(handle, into, nullptr, 0, &host));
    if (node.type == Empty) CHECK(hipGraphAddEmptyNode(handle, into, nullptr, 0));
    if (node.type == Record)
      CHECK(hipGraphAddEventRecordNode(handle, into, nullptr, 0, new_event()));
    if (node.type == Wait) CHECK(hipGraphAddEventWaitNode(handle, into, nullptr, 0, new_event()));
  }

  void add_child(int id) {
    hipGraph_t child = new_graph();
    for (unsigned index = 0, count = 1 + pick(3); index < count; index++) {
      nodes.push_back({Kernel, nullptr, id, index});
      add(nodes.back(), child);
      if (index > 0) depend(child, nodes[nodes.size() - 2].handle, nodes.back().handle);
    }
    CHECK(hipGraphAddChildGraphNode(&nodes[id].handle, graph, nullptr, 0, child));
    CHECK(hipGraphDestroy(child));
  }

  static void depend(hipGraph_t in, hipGraphNode_t from, hipGraphNode_t to) {
    CHECK(hipGraphAddDependencies(in, &from, &to, 1));
  }

  void build(bool allocates) {
    graph = new_graph();
    nodes.clear();
    is_chain = pick(3) == 0;
    for (unsigned left = 4 + pick(20); left > 0; left--) {
      const Type type = pick(3) ? static_cast<Type>(pick(Child + 1)) : Kernel;
      nodes.push_back({is_hip_7 && !is_chain && type == Child ? Kernel : type});
    }
    if (allocates) nodes.insert(nodes.end(), {{Allocate}, {Free}});
    const int count = static_cast<int>(nodes.size());
    hipGraphNode_t doomed = add_tagged(graph, nullptr, 0);
    std::vector<hipGraphNode_t> order;
    for (int id = 0; id < count && nodes[id].type < Allocate; id++) {
      nodes[id].type == Child ? add_child(id) : add(nodes[id], graph);
      order.push_back(nodes[id].handle);
      if (id == 1) CHECK(hipGraphDestroyNode(doomed));
    }
    std::shuffle(order.begin(), order.end(), random);
    depend(graph, order[1], order[0]);
    CHECK(hipGraphRemoveDependencies(graph, &order[1], &order[0], 1));
    for (size_t to = 1; to < order.size(); to++)
      for (size_t from = 0; from < to; from++)
        if (is_chain ? from + 1 == to : pick(to + 1) < 2) depend(graph, order[from], order[to]);
    if (allocates) add_allocation(nodes[count - 2], nodes[count - 1], order.back());
  }

  void add_allocation(Node &allocate, Node &free, hipGraphNode_t last) {
    hipMemAllocNodeParams memory{};
    memory.bytesize = 4096;
    memory.poolProps.allocType = hipMemAllocationTypePinned;
    memory.poolProps.location.type = hipMemLocationTypeDevice;
    CHECK(hipGetDevice(&memory.poolProps.location.id));
    CHECK(hipGraphAddMemAllocNode(&allocate.handle, graph, &last, 1, &memory));
    CHECK(hipGraphAddMemFreeNode(&free.handle, graph, &allocate.handle, 1, memory.dptr));
  }

  void clone() {
    hipGraph_t original = graph;
    CHECK(hipGraphClone(&graph, original));
    for (Node &node : nodes)
      if (node.parent < 0) CHECK(hipGraphNodeFindInClone(&node.handle, node.handle, graph));
    CHECK(hipGraphDestroy(original));
  }

  // The graph gets each change too, so that a later update as a whole does not undo it.
  void change(Node &node, bool allocates) {
    if (!node.is_work()) return;
    // With its own threads, HIP waits forever for a disabled node on another branch.
    const bool can_disable = !is_hip_7 && (is_chain || !getenv("AMD_DIRECT_DISPATCH"));
    if (node.parent < 0 && can_disable && pick(3) == 0) {
      node.enabled = !node.enabled;
      CHECK(hipGraphNodeSetEnabled(exec, node.handle, node.enabled));
      return;
    }
    const bool as_a_whole = !allocates && pick(2);
    const auto still_needs_it = [&] { return !as_a_whole || !update_reaches(node); };
    if (node.type == Kernel) {
      node.tag = tags++;
      const Tagged kernel(nullptr, static_cast<int>(node.tag), pick(3) ? tagged : other,
                          1 + pick(2));
      if (node.parent >= 0) return change_in_child(node, kernel);
      CHECK(hipGraphKernelNodeSetParams(node.handle, &kernel.parameters));
      if (still_needs_it())
        CHECK(hipGraphExecKernelNodeSetParams(exec, node.handle, &kernel.parameters));
    } else if (node.type <= Download) {
      const auto [to, from, kind] = new_copy(node);
      CHECK(hipGraphMemcpyNodeSetParams1D(node.handle, to, from, 256, kind));
      if (still_needs_it())
        CHECK(hipGraphExecMemcpyNodeSetParams1D(exec, node.handle, to, from, 256, kind));
    } else if (node.type == Rows) {
      hipMemcpy3DParms rows = new_rows(node);
      CHECK(hipGraphMemcpyNodeSetParams(node.handle, &rows));
      if (still_needs_it()) CHECK(hipGraphExecMemcpyNodeSetParams(exec, node.handle, &rows));
    } else {
      const hipMemsetParams fill = new_fill(node);
      if (node.type == Fill) CHECK(hipGraphMemsetNodeSetParams(node.handle, &fill));
      if (node.type == FillRows || still_needs_it())
        CHECK(hipGraphExecMemsetNodeSetParams(exec, node.handle, &fill));
    }
  }

  // HIP refuses to update a fill of rows in memory without a pitch. By then it has changed the
  // nodes before that one.
  bool update_reaches(const Node &node) {
    hipGraphNode_t failed;
    hipGraphExecUpdateResult result;
    if (hipGraphExecUpdate(exec, graph, &failed, &result) == hipSuccess) return true;
    std::vector<hipGraphNode_t> order(nodes.size());
    size_t count = order.size();
    CHECK(hipGraphGetNodes(graph, order.data(), &count));
    const auto place = [&](hipGraphNode_t wanted) {
      return std::find(order.begin(), order.end(), wanted);
    };
    return place(node.handle) < place(failed);
  }

  // The parent holds a copy of the child graph. That is a chain, so it lists its nodes in order.
  void change_in_child(const Node &node, const Tagged &kernel) {
    hipGraph_t child;
    hipGraphNode_t parent = nodes[node.parent].handle, inside[3];
    size_t count = 3;
    CHECK(hipGraphChildGraphNodeGetGraph(parent, &child));
    CHECK(hipGraphGetNodes(child, inside, &count));
    CHECK(hipGraphKernelNodeSetParams(inside[node.place], &kernel.parameters));
    CHECK(hipGraphExecChildGraphNodeSetParams(exec, parent, child));
  }

  void launch() {
    std::string line = std::to_string(syscall(SYS_gettid));
    for (size_t id = 0; id < nodes.size(); id++) {
      const Node &node = nodes[id];
      const uint64_t past = node.tag + (node.type == Kernel ? 1 : slot_bytes);
      if (node.is_work() && node.enabled)
        line +=
            " " + std::to_string(id) + ":" + std::to_string(node.tag) + ":" + std::to_string(past);
    }
    puts(line.c_str());
    CHECK(pick(2) ? hipGraphLaunch(exec, stream) : hipGraphLaunch_spt(exec, stream));
    if (pick(4) == 0) tagged<<<1, 64, 0, stream>>>(nullptr, 0);
  }
};

int main(int, char **argv) {
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (int index = 0; index < number(argv, "threads", 3); index++)
    threads.emplace_back([=] {
      Worker worker(3 * number(argv, "seed") + index, index / 2);
      // Untraced too, HIP's own threads hang on a node that allocates virtual memory.
      const bool allocates = index == 0 && !getenv("AMD_DIRECT_DISPATCH");
      for (int life = 0; life < 4; life++) worker.live_once(allocates && life == 3);
    });
  for (auto &thread : threads) thread.join();
}
