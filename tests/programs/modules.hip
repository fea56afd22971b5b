// Compiles a kernel with hiprtc, saves it as compiled.hsaco, and captures two launches of it: one
// with a list of arguments, and one with a buffer.
#include "common.h"
#include "compiling.h"

TWIN(compiled)

static const char *const source = R"(extern "C" __global__ void compiled(int *sum, int tag) {
    __shared__ int staged[256];
    staged[threadIdx.x] = tag;
    __syncthreads();
    *sum += staged[tag];
  })";

int main() {
  const std::vector<char> code = compile_at_run_time(source);
  hipModule_t module;
  hipFunction_t function;
  CHECK(hipModuleLoadData(&module, code.data()));
  CHECK(hipModuleGetFunction(&function, module, "compiled"));

  int *sum = new_sum();
  Tagged listed(sum, 1), buffered(sum, 2);
  size_t size = sizeof buffered.arguments;
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &buffered.arguments,
                   HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  CHECK(hipModuleLaunchKernel(function, 2, 1, 1, 64, 1, 1, 0, stream, listed.pointers, nullptr));
  // No edge, so that only the arguments tell the two apart.
  CHECK(hipStreamUpdateCaptureDependencies(stream, nullptr, 0, hipStreamSetCaptureDependencies));
  CHECK(hipModuleLaunchKernel(function, 2, 1, 1, 64, 1, 1, 0, stream, nullptr, extra));
  hipGraphNode_t nodes[2];
  size_t count = 2;
  hipStreamCaptureStatus status;
  CHECK(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, &graph, nullptr, nullptr));
  CHECK(hipGraphGetNodes(graph, nodes, &count));
  CHECK(hipStreamUpdateCaptureDependencies(stream, nodes, count, hipStreamSetCaptureDependencies));
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphLaunch(instantiate(graph), stream));
  CHECK(hipStreamSynchronize(stream));
  printf("sum %d\n", *sum);
}
