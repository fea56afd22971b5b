// One source for HIP and for CUDA. In the port to CUDA, `reduce` takes three times as long.
#include <cstdlib>
#ifdef __NVCC__
#include "../gpu/common.cuh"
#define GPU(name) cuda##name
constexpr int REDUCE_US = 300;
#else
#include <hip/hip_runtime.h>
#include <sim_gpu.h>
#define GPU(name) hip##name
constexpr int REDUCE_US = 100;
// The simulator takes the times from these.
__device__ void spin(int) {}
extern "C" void twin_scatter(void *, SimDispatch *dispatch) { dispatch->duration_ns = 200'000; }
extern "C" void twin_reduce(void *, SimDispatch *dispatch) { dispatch->duration_ns = 100'000; }
extern "C" void twin_gather(void *, SimDispatch *dispatch) { dispatch->duration_ns = 150'000; }
#endif

__global__ void scatter(int *data) { spin(200), *data += 1; }
__global__ void reduce(int *data) { spin(REDUCE_US), *data += 1; }
__global__ void gather(int *data) { spin(150), *data += 1; }

static void must(GPU(Error_t) status) {
  if (status != GPU(Success)) exit(1);
}

int main() {
  int *data;
  GPU(Stream_t) stream;
  GPU(Graph_t) graph;
  GPU(GraphExec_t) exec;
  must(GPU(Malloc)(&data, sizeof(int)));
  must(GPU(StreamCreate)(&stream));
  must(GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeGlobal)));
  scatter<<<1, 1, 0, stream>>>(data);
  reduce<<<1, 1, 0, stream>>>(data);
  gather<<<1, 1, 0, stream>>>(data);
  must(GPU(StreamEndCapture)(stream, &graph));
  must(GPU(GraphInstantiateWithFlags)(&exec, graph, 0));
  for (int launch = 0; launch < 300; launch++) {
    must(GPU(GraphLaunch)(exec, stream));
    must(GPU(StreamSynchronize)(stream));
  }
}
