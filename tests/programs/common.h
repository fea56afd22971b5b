// What the HIP test programs share: a kernel that says which node it is.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <hip/hip_runtime.h>
#include <sim_gpu.h>
#include <string>
#include <vector>

// The pinned runtime comes without ROCTx. There, roctx.hip stands in for it.
extern "C" {
void roctxMarkA(const char *text);
int roctxRangePushA(const char *name);
int roctxRangePop();
uint64_t roctxRangeStartA(const char *name);
void roctxRangeStop(uint64_t handle);
int roctxProfilerPause(uint64_t thread);
int roctxProfilerResume(uint64_t thread);
}

#define CHECK(call) check(call, #call, __LINE__)

inline void check(hipError_t status, const char *call, int line) {
  if (status == hipSuccess) return;
  fprintf(stderr, "line %d: %s: %s\n", line, call, hipGetErrorName(status));
  _Exit(99);
}

// Tags with this bit have their completion held back.
constexpr int held = 1 << 30;

__global__ void tagged(int *sum, int tag) { *sum += tag; }

struct TaggedArguments {
  int *sum;
  int tag;
};

// Each tag takes its own time, so that a dispatch with the wrong node shows.
inline void run_tagged(const TaggedArguments *arguments, SimDispatch *dispatch) {
  const int tag = arguments->tag & ~held;
  if (arguments->sum) *arguments->sum += tag;
  dispatch->tag = tag;
  dispatch->duration_ns = 1000 + 200 * static_cast<uint64_t>(tag % 64);
  dispatch->hold_completion = (arguments->tag & held) != 0;
}

// The twin of a kernel with the same parameters as `tagged`.
#define TWIN(kernel)                                                                               \
  extern "C" void twin_##kernel(const TaggedArguments *arguments, SimDispatch *dispatch) {         \
    run_tagged(arguments, dispatch);                                                               \
  }

TWIN(tagged)

// The parameters of a kernel node. HIP copies what they point to.
struct Tagged {
  TaggedArguments arguments;
  void *pointers[2];
  hipKernelNodeParams parameters{};

  Tagged(int *sum, int tag, void (*kernel)(int *, int) = tagged, unsigned blocks = 1)
      : arguments{sum, tag}, pointers{static_cast<void *>(&arguments.sum), &arguments.tag} {
    parameters.func = reinterpret_cast<void *>(kernel);
    parameters.gridDim = dim3(blocks);
    parameters.blockDim = dim3(64);
    parameters.kernelParams = pointers;
  }
};

inline hipGraphNode_t add_tagged(hipGraph_t graph, int *sum, int tag,
                                 const std::vector<hipGraphNode_t> &after = {}) {
  hipGraphNode_t node;
  const Tagged kernel(sum, tag);
  CHECK(hipGraphAddKernelNode(&node, graph, after.data(), after.size(), &kernel.parameters));
  return node;
}

inline hipGraph_t new_graph() {
  hipGraph_t graph;
  CHECK(hipGraphCreate(&graph, 0));
  return graph;
}

inline hipStream_t new_stream() {
  hipStream_t stream;
  CHECK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

inline hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t exec;
  CHECK(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  return exec;
}

inline int *new_sum() {
  int *sum;
  CHECK(hipHostMalloc(&sum, sizeof *sum));
  *sum = 0;
  return sum;
}

// The value after `name` on the command line.
inline std::string option(char **argv, const std::string &name, const std::string &otherwise = "") {
  for (; *argv; argv++)
    if (*argv == name && argv[1]) return argv[1];
  return otherwise;
}

inline int number(char **argv, const std::string &name, int otherwise = 0) {
  return std::stoi(option(argv, name, std::to_string(otherwise)));
}
