// Captures launches whose grid is given in work-items and ends in a partial workgroup, as rocBLAS
// and Triton's are. Each node's tag is its id, and no edge tells them apart.
#include "common.h"
#include "compiling.h"
#include <hip/hip_ext.h>

TWIN(compiled)

int main() {
  const std::vector<char> code =
      compile_at_run_time(R"(extern "C" __global__ void compiled(int *sum, int tag) {})");
  hipModule_t module;
  hipFunction_t function;
  CHECK(hipModuleLoadData(&module, code.data()));
  CHECK(hipModuleGetFunction(&function, module, "compiled"));

  hipStream_t stream = new_stream();
  hipGraph_t graph;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  int tag = 0;
  for (const dim3 grid : {dim3(100), dim3(100), dim3(64), dim3(130, 5)}) {
    Tagged kernel(nullptr, tag++);
    CHECK(hipStreamUpdateCaptureDependencies(stream, nullptr, 0, hipStreamSetCaptureDependencies));
    CHECK(hipExtModuleLaunchKernel(function, grid.x, grid.y, 1, 64, grid.y > 1 ? 2 : 1, 1, 0,
                                   stream, kernel.pointers, nullptr));
  }
  hipGraphNode_t nodes[4];
  size_t count = 4;
  hipStreamCaptureStatus status;
  CHECK(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, &graph, nullptr, nullptr));
  CHECK(hipGraphGetNodes(graph, nodes, &count));
  CHECK(hipStreamUpdateCaptureDependencies(stream, nodes, count, hipStreamSetCaptureDependencies));
  CHECK(hipStreamEndCapture(stream, &graph));
  hipGraphExec_t exec = instantiate(graph);
  for (int launch = 0; launch < 3; launch++) CHECK(hipGraphLaunch(exec, stream));
  CHECK(hipStreamSynchronize(stream));
}
