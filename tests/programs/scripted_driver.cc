// The driver's half of the scripted CUDA. It runs no code: a kernel takes a microsecond for each of
// its blocks, and nodes run in the order in which they were made. Each rule marked "As on an H100"
// copies what CUDA 13.0 does there.
#include "scripted_cupti.h"
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <dlfcn.h>
#include <optional>
#include <string>
#include <unistd.h>
#include <utility>
#include <vector>

// What timing a node adds before it.
constexpr uint64_t TIMING_COST_NS = 700, TRANSFER_NS = 1000, CALL_NS = 20'000, LOOP_ROUNDS = 3;

// Each takes one argument, of eight bytes.
struct CUfunc_st {
  std::string name;
};

struct CUgraphNode_st {
  CUgraphNodeParams parameters;
  uint64_t id;
  std::vector<CUgraphNode> after;
  CUgraph inner = nullptr;
  CUgraphNode original = nullptr;
  bool is_on = true;
  uint64_t argument = 0;
  void *arguments = &argument;

  void set(const CUDA_KERNEL_NODE_PARAMS &kernel) {
    memcpy(&parameters.kernel, &kernel, sizeof kernel);
    argument = *static_cast<uint64_t *>(kernel.kernelParams[0]);
    parameters.kernel.kernelParams = &arguments;
  }
};

struct CUgraph_st {
  uint64_t id;
  std::vector<CUgraphNode> nodes;
};

struct CUgraphExec_st {
  CUgraph graph;
  bool can_be_timed_whole, is_instrumented = false;
  // The numbers of the records whose end times it writes.
  std::vector<size_t> written;
  // The number of its last launch's record, if that was timed as a whole.
  std::optional<size_t> last_whole;
};

namespace {
std::atomic<uint64_t> busy_until, graphs;
std::atomic<uint32_t> calls;
thread_local uint32_t current_call;

template <class Work>
CUresult traced(CUpti_CallbackId id, const void *arguments, const char *symbol, Work work) {
  CUresult status = CUDA_SUCCESS;
  uint64_t kept = 0;
  CUpti_CallbackData call = {CUPTI_API_ENTER,
                             "",
                             arguments,
                             &status,
                             symbol,
                             reinterpret_cast<CUcontext>(&calls),
                             1,
                             &kept,
                             current_call = ++calls};
  call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  {
    const std::lock_guard lock(cupti().guard);
    status = work();
  }
  call.callbackSite = CUPTI_API_EXIT;
  call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  return status;
}

#define TRACED(function, ...)                                                                      \
  const function##_params arguments = {__VA_ARGS__};                                               \
  return traced(CUPTI_DRIVER_TRACE_CBID_##function, &arguments, nullptr, work)

template <class Value> CUresult give(Value *place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

void announce(CUpti_CallbackIdResource id, CUgraphNode node, CUgraphNode original = nullptr) {
  CUpti_GraphData graph = {};
  graph.node = node, graph.originalNode = original;
  const CUpti_ResourceData resource = {nullptr, {}, &graph};
  call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

CUgraphNode add(CUgraph graph, const CUgraphNodeParams &parameters) {
  auto *node = new CUgraphNode_st{parameters, graph->id << 32 | graph->nodes.size(), {}};
  if (parameters.type == CU_GRAPH_NODE_TYPE_KERNEL)
    node->set(reinterpret_cast<const CUDA_KERNEL_NODE_PARAMS &>(parameters.kernel));
  graph->nodes.push_back(node);
  announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node);
  return node;
}

CUgraph clone(CUgraph original) {
  auto *graph = new CUgraph_st{++graphs, {}};
  for (CUgraphNode from : original->nodes) {
    CUgraphNode node = add(graph, from->parameters);
    for (CUgraphNode earlier : from->after)
      node->after.push_back(graph->nodes[earlier->id & 0xffff]);
    node->original = from, node->inner = from->inner != nullptr ? clone(from->inner) : nullptr;
    announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, node, from);
  }
  return graph;
}

// As on an H100: the nodes of inner graphs get new ids, and a memset there is replaced.
void flatten(CUgraph graph, uint64_t &next_id, bool is_inner) {
  for (CUgraphNode &node : graph->nodes) {
    if (is_inner) node->id = next_id++;
    if (node->inner != nullptr) flatten(node->inner, next_id, true);
    if (!is_inner || node->parameters.type != CU_GRAPH_NODE_TYPE_MEMSET) continue;
    CUgraphNode replaced = std::exchange(node, new CUgraphNode_st(*node));
    announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node);
    announce(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, replaced);
    replaced->id = 0;
  }
}

CUgraphNode find(CUgraph graph, CUgraphNode original) {
  for (CUgraphNode node : graph->nodes)
    if (node->original == original) return node;
  abort();
}

template <class Own> void note(Own &record, CUpti_ActivityKind kind, uint64_t ns, uint32_t call) {
  record.kind = kind, record.correlationId = call, record.streamId = 7;
  record.start = busy_until, record.end = busy_until += ns;
}

void execute(const CUgraphNodeParams &work, uint64_t node, uint32_t call, bool is_timed) {
  Record record = {};
  if (work.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    auto &own = record.kernel;
    note(own, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, 1000ULL * work.kernel.gridDimX, call);
    own.name = work.kernel.func->name.c_str(), own.graphNodeId = node;
    own.gridX = static_cast<int>(work.kernel.gridDimX);
    own.gridY = own.gridZ = own.blockX = own.blockY = own.blockZ = 1;
  } else if (work.type == CU_GRAPH_NODE_TYPE_MEMSET) {
    note(record.memset, CUPTI_ACTIVITY_KIND_MEMSET, TRANSFER_NS, call);
    record.memset.bytes = work.memset.width, record.memset.graphNodeId = node;
  } else if (work.type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    note(record.copy, CUPTI_ACTIVITY_KIND_MEMCPY, TRANSFER_NS, call);
    record.copy.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    record.copy.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  }
  // As on an H100: a copy needs memsets to be timed too.
  const bool is_left_out =
      work.type == CU_GRAPH_NODE_TYPE_MEMCPY && !cupti().is_on(CUPTI_ACTIVITY_KIND_MEMSET);
  if (is_timed && cupti().is_on(record.any.kind) && !is_left_out) cupti().records.push_back(record);
}

void execute(CUgraph graph, uint32_t call, bool is_timed, bool is_slowed) {
  for (CUgraphNode node : graph->nodes) {
    if (node->parameters.type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
      // As on an H100: these records name no call.
      for (uint64_t round = 0; round < LOOP_ROUNDS; round++)
        execute(node->inner, 0, is_timed, is_slowed);
    } else if (node->inner != nullptr) {
      execute(node->inner, call, is_timed, is_slowed);
    } else if (node->is_on) {
      busy_until += is_slowed ? TIMING_COST_NS : 0;
      execute(node->parameters, node->id, call, is_timed);
    }
  }
}

CUresult execute_plain(const CUgraphNodeParams &work) {
  busy_until = std::max<uint64_t>(busy_until, wall_clock_ns());
  execute(work, 0, current_call, true);
  return CUDA_SUCCESS;
}

CUresult launch(CUgraphExec exec) {
  const bool is_whole = cupti().is_on(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
  const bool is_by_node = !is_whole && cupti().is_on(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  // As on an H100, both.
  if (is_whole && !exec->can_be_timed_whole) abort();
  if (cupti().was_finalized && !is_by_node && !exec->written.empty())
    return CUDA_ERROR_ILLEGAL_ADDRESS;

  auto &records = cupti().records;
  const uint64_t start = busy_until = std::max<uint64_t>(busy_until, wall_clock_ns());
  const size_t first = cupti().delivered + records.size();
  // As on an H100: timing whole launches does not undo what timing nodes did to the exec.
  exec->is_instrumented = is_whole ? exec->is_instrumented : is_by_node;
  execute(exec->graph, current_call, is_by_node, exec->is_instrumented);
  if (is_by_node) exec->written.clear();
  // As on an H100: it goes on writing the end times of the last launch that was timed by node.
  for (const size_t number : exec->written)
    if (number >= cupti().delivered) records[number - cupti().delivered].end() = busy_until;
  for (size_t number = first; number < cupti().delivered + records.size(); number++)
    exec->written.push_back(number);
  if (is_whole) {
    auto &whole = records.emplace_back().whole;
    note(whole, CUPTI_ACTIVITY_KIND_GRAPH_TRACE, 0, current_call);
    // As on an H100, both.
    const bool is_early = cupti().is_on(CUPTI_ACTIVITY_KIND_MEMSET) &&
                          exec->graph->nodes[0]->parameters.type == CU_GRAPH_NODE_TYPE_MEMSET;
    whole.start = start - (is_early ? CALL_NS : 0);
    if (is_early && exec->last_whole && *exec->last_whole >= cupti().delivered)
      records[*exec->last_whole - cupti().delivered].whole.start = start;
  }
  exec->last_whole.reset();
  if (is_whole) exec->last_whole = cupti().delivered + records.size() - 1;
  return CUDA_SUCCESS;
}
} // namespace

CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t *id) {
  *id = graph->id;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) {
  *id = node->id;
  return CUPTI_SUCCESS;
}

CUresult cuInit(unsigned) {
  const char *path = getenv("CUDA_INJECTION64_PATH");
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the real driver loads it too.
  if (void *tool = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr)
    reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return give(version, 13000); }
CUresult cuDeviceGetCount(int *count) { return give(count, 1); }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule *, const void *) { return CUDA_SUCCESS; }
CUresult cuMemAlloc(CUdeviceptr *address, size_t) { return give(address, 0x7f00'0000'0000ULL); }
CUresult cuKernelGetName(const char **, CUkernel) { return CUDA_ERROR_INVALID_HANDLE; }
CUresult cuKernelGetParamInfo(CUkernel, size_t, size_t *, size_t *) {
  return CUDA_ERROR_INVALID_HANDLE;
}
CUresult cuFuncGetName(const char **name, CUfunction own) { return give(name, own->name.c_str()); }
CUresult cuGraphCreate(CUgraph *graph, unsigned) {
  return give(graph, new CUgraph_st{++graphs, {}});
}

CUresult cuDeviceGetName(char *name, int size, CUdevice) {
  snprintf(name, size, "Scripted GPU");
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  const auto work = [] { return CUDA_SUCCESS; };
  TRACED(cuDevicePrimaryCtxRetain, context, device);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule, const char *name) {
  return give(function, new CUfunc_st{name});
}

CUresult cuFuncGetParamInfo(CUfunction, size_t index, size_t *, size_t *size) {
  return index == 0 ? give(size, sizeof(uint64_t)) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult wait_for_gpu() {
  while (wall_clock_ns() < busy_until) {
  }
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  return traced(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, nullptr, nullptr, wait_for_gpu);
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned,
                        unsigned, unsigned, unsigned, CUstream, void **, void **) {
  CUgraphNodeParams kernel = {CU_GRAPH_NODE_TYPE_KERNEL};
  kernel.kernel.func = function, kernel.kernel.gridDimX = blocks;
  return traced(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, nullptr, function->name.c_str(),
                [&] { return blocks > 0 ? execute_plain(kernel) : CUDA_ERROR_INVALID_VALUE; });
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t bytes) {
  const auto work = [] { return execute_plain({CU_GRAPH_NODE_TYPE_MEMSET}); };
  TRACED(cuMemsetD8_v2, address, value, bytes);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
  const auto work = [] { return execute_plain({CU_GRAPH_NODE_TYPE_MEMCPY}), wait_for_gpu(); };
  TRACED(cuMemcpyDtoH_v2, to, from, bytes);
}

CUresult cuGraphAddNode(CUgraphNode *place, CUgraph graph, const CUgraphNode *after,
                        const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *parameters) {
  const auto work = [&] {
    CUgraphNode node = add(graph, *parameters);
    node->after.assign(after, after + count);
    if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH) node->inner = clone(parameters->graph.graph);
    if (parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
      cuGraphCreate(parameters->conditional.phGraph_out = &node->inner, 0);
    return give(place, node);
  };
  TRACED(cuGraphAddNode_v2, place, graph, after, data, count, parameters);
}

CUresult cuGraphAddKernelNode(CUgraphNode *place, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel) {
  CUgraphNodeParams parameters = {CU_GRAPH_NODE_TYPE_KERNEL};
  memcpy(&parameters.kernel, kernel, sizeof *kernel);
  return cuGraphAddNode(place, graph, after, nullptr, count, &parameters);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
  if (nodes != nullptr) std::copy(graph->nodes.begin(), graph->nodes.end(), nodes);
  return give(count, graph->nodes.size());
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *,
                         size_t *count) {
  size_t edges = 0;
  for (CUgraphNode node : graph->nodes) {
    for (CUgraphNode earlier : node->after) {
      if (from != nullptr) from[edges] = earlier, to[edges] = node;
      edges++;
    }
  }
  return give(count, edges);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
  return give(type, node->parameters.type);
}
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph) {
  return give(graph, node->inner);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel) {
  memcpy(kernel, &node->parameters.kernel, sizeof *kernel);
  return CUDA_SUCCESS;
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *fill) {
  memcpy(fill, &node->parameters.memset, sizeof *fill);
  return CUDA_SUCCESS;
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *copy) {
  return give(copy, node->parameters.memcpy.copyParams);
}

CUresult cuGraphInstantiate(CUgraphExec *exec, CUgraph graph, unsigned long long flags) {
  const auto work = [&] {
    usleep(200);
    CUgraph own = clone(graph);
    announce(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATE_STARTING, nullptr);
    uint64_t next_id = own->id << 32 | own->nodes.size();
    flatten(own, next_id, false);
    const bool can_be_timed_whole = cupti().is_on(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    return give(exec, new CUgraphExec_st{own, can_be_timed_whole, false, {}, {}});
  };
  TRACED(cuGraphInstantiateWithFlags, exec, graph, flags);
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
  const auto work = [&] { return exec != nullptr ? launch(exec) : CUDA_ERROR_INVALID_VALUE; };
  TRACED(cuGraphLaunch, exec, stream);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned is_on) {
  const auto work = [&] { return give(&find(exec->graph, node)->is_on, is_on != 0); };
  TRACED(cuGraphNodeSetEnabled, exec, node, is_on);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *kernel) {
  const auto work = [&] { return find(exec->graph, node)->set(*kernel), CUDA_SUCCESS; };
  TRACED(cuGraphExecKernelNodeSetParams_v2, exec, node, kernel);
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *result) {
  const auto work = [&] {
    for (CUgraphNode from : graph->nodes) {
      if (from->parameters.type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
      CUgraphNode node = exec->graph->nodes[from->id & 0xffff];
      node->set(reinterpret_cast<const CUDA_KERNEL_NODE_PARAMS &>(from->parameters.kernel));
    }
    return CUDA_SUCCESS;
  };
  TRACED(cuGraphExecUpdate_v2, exec, graph, result);
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
  const auto work = [] { return CUDA_SUCCESS; };
  TRACED(cuGraphExecDestroy, exec);
}
