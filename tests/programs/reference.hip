// rocprofv3's reference workload for graph attribution: one graph of six kernel nodes, two execs,
// 50 launches of each, one launch that fails, and one more. It also copies outside any graph.
#include "common.h"

__global__ void kernel_a(int *sum, int tag) { *sum += tag; }
__global__ void kernel_b(int *sum, int tag) { *sum += tag; }
__global__ void kernel_c(int *sum, int tag) { *sum += tag; }
TWIN(kernel_a)
TWIN(kernel_b)
TWIN(kernel_c)

int main() {
  int *sum, total = 0;
  CHECK(hipMalloc(&sum, sizeof total));
  CHECK(hipMemcpy(sum, &total, sizeof total, hipMemcpyHostToDevice));
  hipStream_t stream = new_stream();
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (auto kernel : {kernel_a, kernel_b, kernel_a, kernel_c, kernel_a, kernel_b})
    kernel<<<1, 64, 0, stream>>>(sum, 1);
  hipGraph_t graph;
  CHECK(hipStreamEndCapture(stream, &graph));

  hipGraphExec_t first = instantiate(graph), second = instantiate(graph);
  for (int round = 0; round < 50; round++) {
    CHECK(hipGraphLaunch(first, stream));
    CHECK(hipGraphLaunch_spt(second, stream));
  }
  if (hipGraphLaunch(nullptr, stream) == hipSuccess) return 1;
  CHECK(hipGraphLaunch(second, stream));
  CHECK(hipStreamSynchronize(stream));
  CHECK(hipMemcpy(&total, sum, sizeof total, hipMemcpyDeviceToHost));
  // With AMD_DIRECT_DISPATCH=0, HIP 7 may return from that copy before it is done.
  CHECK(hipDeviceSynchronize());
  printf("sum %d\n", total);
}
