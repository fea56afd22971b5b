// cuda_cases NAME LAUNCHES: one use of CUDA's driver for each name, for the scripted CUDA.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cupti.h>
#include <dlfcn.h>
#include <map>
#include <nvtx3/nvToolsExt.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static int launches;

static void check(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  fprintf(stderr, "CUDA gave error %d\n", status);
  exit(1);
}

static CUfunction function(const char *name) {
  CUfunction found;
  check(cuModuleGetFunction(&found, nullptr, name));
  return found;
}

// A graph whose nodes each follow the one before.
struct Chain {
  CUgraph graph = nullptr;
  std::vector<CUgraphNode> nodes;
  uint64_t argument = 0x7f00'0000'0000;
  void *arguments = &argument;

  explicit Chain(CUgraph given = nullptr) : graph(given) {
    if (graph == nullptr) check(cuGraphCreate(&graph, 0));
  }

  void add(CUgraphNodeParams &parameters) {
    CUgraphNode node, *last = nodes.empty() ? nullptr : &nodes.back();
    check(
        cuGraphAddNode(&node, graph, last, nullptr, last != nullptr ? 1 : 0, &parameters)); // added
    nodes.push_back(node);
  }

  CUDA_KERNEL_NODE_PARAMS kernel(const char *name, unsigned us) {
    return {function(name), us, 1, 1, 1, 1, 1, 0, &arguments, nullptr, nullptr, nullptr};
  }

  Chain &add_kernel(const char *name, unsigned us) {
    CUgraphNodeParams parameters = {CU_GRAPH_NODE_TYPE_KERNEL};
    parameters.kernel = {function(name), us,      1,       1,      1, 1, 1, 0,
                         &arguments,     nullptr, nullptr, nullptr};
    return add(parameters), *this;
  }

  Chain &add_memset() {
    CUgraphNodeParams parameters = {CU_GRAPH_NODE_TYPE_MEMSET};
    parameters.memset = {argument, 0, 0, 1, 64, 1, nullptr};
    return add(parameters), *this;
  }

  CUgraphExec instantiate() const {
    CUgraphExec exec;
    check(cuGraphInstantiate(&exec, graph, 0));
    return exec;
  }
};

static void run(CUgraphExec exec, int count) {
  for (int launch = 0; launch < count; launch++) check(cuGraphLaunch(exec, nullptr));
  check(cuCtxSynchronize());
}

static CUresult launch_plain(unsigned us) {
  return cuLaunchKernel(function("plain"), us, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
}

static CUgraphExec three_nodes() {
  return Chain().add_memset().add_kernel("first", 10).add_kernel("second", 20).instantiate();
}

static void chain() {
  run(three_nodes(), launches);
  check(launch_plain(5));
  check(cuMemcpyDtoH(nullptr, 0, 8));
  check(cuMemsetD8(0, 0, 8));
  check(cuCtxSynchronize());
  printf("%d %d\n", launch_plain(0), cuGraphLaunch(nullptr, nullptr));
}

static void changes() {
  Chain chain;
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event = {};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  const nvtxRangeId_t outer = nvtxRangeStartW(L"gr\u00f6\u00dfer");
  printf("%d\n", nvtxRangePushA("layer"));
  chain.add_kernel("first", 10);
  nvtxRangePop();
  nvtxDomainRangePushEx(domain, &event);
  chain.add_kernel("second", 20);
  nvtxDomainRangePop(domain);
  nvtxRangeEnd(outer);
  CUgraphExec exec = chain.add_kernel("third", 30).instantiate();
  run(exec, 1);
  check(cuGraphNodeSetEnabled(exec, chain.nodes[1], 0));
  run(exec, 1);
  const CUDA_KERNEL_NODE_PARAMS other = chain.kernel("other", 10);
  check(cuGraphExecKernelNodeSetParams(exec, chain.nodes[0], &other));
  run(exec, 1);
  check(cuGraphExecUpdate(
      exec, Chain().add_kernel("other", 10).add_kernel("second", 20).add_kernel("third", 40).graph,
      nullptr));
  run(exec, 1);
}

static void nested() {
  Chain outer;
  CUgraphNodeParams child = {CU_GRAPH_NODE_TYPE_GRAPH}, loop = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
  child.graph.graph = Chain().add_kernel("in_child", 3).add_memset().graph;
  loop.conditional.type = CU_GRAPH_COND_TYPE_WHILE, loop.conditional.size = 1;
  outer.add_kernel("first", 2).add(child);
  outer.add(loop);
  Chain(loop.conditional.phGraph_out[0]).add_kernel("in_loop", 4);
  run(outer.instantiate(), launches);
}

static void rebuilt() {
  for (int launch = 0; launch < launches; launch++) {
    CUgraphExec exec = three_nodes();
    run(exec, 1);
    check(cuGraphExecDestroy(exec));
  }
}

static void threads() {
  std::vector<std::thread> all(4);
  for (size_t index = 0; index < all.size(); index++) {
    all[index] = std::thread([index] {
      for (unsigned graph = 1; graph <= 20; graph++) {
        CUgraphExec exec =
            Chain().add_memset().add_kernel(std::to_string(index).c_str(), graph).instantiate();
        for (int launch = 0; launch < launches; launch++) {
          check(cuGraphLaunch(exec, nullptr));
          check(launch_plain(1));
          check(cuMemsetD8(0, 0, 8));
        }
      }
    });
  }
  for (std::thread &thread : all) thread.join();
  check(cuCtxSynchronize());
}

static void long_launches() {
  CUgraphExec exec = Chain().add_kernel("long", 60'000).instantiate();
  for (int launch = 0; launch < launches; launch++) {
    check(cuGraphLaunch(exec, nullptr));
    usleep(60'000); // a scripted wait would hold CUPTI up too
  }
  check(cuCtxSynchronize());
}

static void killed() {
  CUgraphExec exec = three_nodes();
  run(exec, launches);
  usleep(600'000);
  check(cuGraphLaunch(Chain().add_kernel("endless", 60'000'000).instantiate(), nullptr));
  check(launch_plain(1));
  raise(SIGKILL);
}

static std::atomic<int> own_records;

static void start_own_profiler(decltype(cuptiSubscribe) *subscribe) {
  CUpti_SubscriberHandle handle;
  printf(
      "subscribing gave %d\n",
      subscribe(
          &handle, [](void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *) {}, nullptr));
  cuptiActivityRegisterCallbacks(
      [](uint8_t **buffer, size_t *size, size_t *) {
        static uint8_t only[1 << 16];
        *buffer = only, *size = sizeof only;
      },
      [](CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used) {
        for (CUpti_Activity *record = nullptr;
             cuptiActivityGetNextRecord(buffer, used, &record) == 0;)
          own_records++;
      });
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static void end_own_profiler(CUgraphExec exec) {
  run(exec, 2);
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  printf("%d records\n", own_records.load());
  cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cuptiFinalize();
}

static void profiles(bool looks_up) {
  CUgraphExec early = three_nodes();
  run(early, launches);
  void *found = dlsym(dlopen("libcupti.so.13", RTLD_NOW), "cuptiSubscribe");
  start_own_profiler(looks_up ? reinterpret_cast<decltype(cuptiSubscribe) *>(found)
                              : cuptiSubscribe);
  end_own_profiler(three_nodes());
  run(early, 1);
}

int main(int, char **arguments) {
  const std::map<std::string, void (*)()> cases = {
      {"chain", chain},
      {"changes", changes},
      {"nested", nested},
      {"rebuilt", rebuilt},
      {"threads", threads},
      {"long", long_launches},
      {"killed", killed},
      {"profiles", [] { profiles(false); }},
      {"looks_up_profiler", [] { profiles(true); }},
      {"profiles_first", [] { end_own_profiler(three_nodes()); }}};
  launches = static_cast<int>(strtol(arguments[2], nullptr, 10));
  if (std::string(arguments[1]) == "profiles_first") start_own_profiler(cuptiSubscribe);
  check(cuInit(0));
  cases.at(arguments[1])();
}
