// Prints the result of each call and the last error after it, for right and wrong calls, outside
// and during a capture.
#include "common.h"

#define SHOW(call) show(#call, call)

static void show(const char *call, hipError_t result) {
  printf("%s: %s, then %s\n", call, hipGetErrorName(result), hipGetErrorName(hipPeekAtLastError()));
}

int main() {
  int *sum = new_sum(), *other = new_sum();
  const Tagged kernel(sum, 5);
  hipStream_t stream, side = new_stream();
  hipGraph_t graph = nullptr, single = new_graph();
  hipGraphExec_t exec;
  hipGraphNode_t node = add_tagged(single, sum, 1), failed;
  hipGraphExecUpdateResult result;
  SHOW(hipStreamCreate(&stream));
  SHOW(hipMalloc(static_cast<void **>(nullptr), 4));
  SHOW(hipGetLastError());
  SHOW(hipGraphLaunch(nullptr, stream));
  SHOW(hipStreamEndCapture(stream, &graph));
  SHOW(hipGraphInstantiate(&exec, nullptr, nullptr, nullptr, 0));
  SHOW(hipGraphAddKernelNode(&failed, single, nullptr, 0, nullptr));

  SHOW(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  // Not the sum: with AMD_DIRECT_DISPATCH=0, the kernel may overtake the memset.
  SHOW(hipMemsetAsync(other, 0, sizeof *other, stream));
  tagged<<<1, 64, 0, stream>>>(sum, 2);
  SHOW(hipGetLastError());
  SHOW(hipStreamEndCapture(stream, &graph));
  SHOW(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  SHOW(hipGraphExecUpdate(exec, single, &failed, &result));
  SHOW(hipGraphExecKernelNodeSetParams(exec, node, &kernel.parameters));
  SHOW(hipGetLastError());
  SHOW(hipGraphLaunch(exec, stream));
  SHOW(hipStreamSynchronize(stream));

  SHOW(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  tagged<<<1, 64, 0, stream>>>(sum, 3);
  SHOW(hipStreamQuery(side));
  tagged<<<1, 4096, 0, stream>>>(sum, 100);
  SHOW(hipGetLastError());
  SHOW(hipMemcpy(sum, sum, sizeof *sum, hipMemcpyDefault));
  SHOW(hipMemsetAsync(sum, 0, sizeof *sum, stream));
  SHOW(hipStreamEndCapture(stream, &graph));
  SHOW(hipGetLastError());

  SHOW(hipStreamBeginCapture(hipStreamPerThread, hipStreamCaptureModeRelaxed));
  tagged<<<1, 64, 0, hipStreamPerThread>>>(sum, 4);
  SHOW(hipStreamEndCapture(hipStreamPerThread, &graph));
  SHOW(hipGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  SHOW(hipGraphLaunch(exec, hipStreamPerThread));
  SHOW(hipDeviceSynchronize());
  printf("sum %d\n", *sum);
}
