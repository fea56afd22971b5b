// Compiles a kernel with hiprtc, saves it as compiled.hsaco, and captures two launches of it: one
// with a list of arguments, and one with a buffer.
#include "common.h"
#include <fstream>

// The headers that we have lack hiprtc's.
extern "C" {
int hiprtcCreateProgram(void **, const char *, const char *, int, const char **, const char **);
int hiprtcCompileProgram(void *, int, const char **);
int hiprtcGetCodeSize(void *, size_t *);
int hiprtcGetCode(void *, char *);
}

TWIN(compiled)

static std::vector<char> compile() {
  const char *source = R"(extern "C" __global__ void compiled(int *sum, int tag) {
    __shared__ int staged[256];
    staged[threadIdx.x] = tag;
    __syncthreads();
    *sum += staged[tag];
  })";
  const char *target = "--offload-arch=gfx90a";
  void *program;
  size_t size;
  if (hiprtcCreateProgram(&program, source, "compiled.hip", 0, nullptr, nullptr) ||
      hiprtcCompileProgram(program, 1, &target) || hiprtcGetCodeSize(program, &size))
    exit(98);
  std::vector<char> code(size);
  hiprtcGetCode(program, code.data());
  std::ofstream("compiled.hsaco").write(code.data(), static_cast<std::streamsize>(size));
  return code;
}

int main() {
  const std::vector<char> code = compile();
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
