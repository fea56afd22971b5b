// Heat spreads along a rod. One time step is captured as a graph, and launched 100 times.
#include <cstdio>
#include <cstdlib>
#include <hip/hip_runtime.h>
#include <sim_gpu.h>

constexpr int cells = 1024, block = 256;

__host__ __device__ inline float diffused(const float *rod, int cell) {
  return 0.25f * rod[cell - 1] + 0.5f * rod[cell] + 0.25f * rod[cell + 1];
}

__global__ void interior(const float *rod, float *next) {
  const int cell = static_cast<int>(blockIdx.x * block + threadIdx.x);
  if (cell > 0 && cell < cells - 1) next[cell] = diffused(rod, cell);
}

__global__ void boundary(float *next, int cell, float heat) { next[cell] = heat; }

// The simulator runs these in place of the kernels. A real GPU has no use for them.
extern "C" void twin_interior(float *const *arguments, SimDispatch *dispatch) {
  for (int cell = 1; cell < cells - 1; cell++) arguments[1][cell] = diffused(arguments[0], cell);
  dispatch->duration_ns = 40'000;
}

struct BoundaryArguments {
  float *next;
  int cell;
  float heat;
};

extern "C" void twin_boundary(const BoundaryArguments *arguments, SimDispatch *) {
  arguments->next[arguments->cell] = arguments->heat;
}

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  fprintf(stderr, "HIP failed: %s\n", hipGetErrorString(status));
  exit(1);
}

int main() {
  float *rod, *next;
  constexpr size_t bytes = cells * sizeof(float);
  check(hipMalloc(&rod, bytes));
  check(hipMalloc(&next, bytes));
  check(hipMemset(rod, 0, bytes));
  hipStream_t stream, side;
  hipEvent_t forked, joined;
  check(hipStreamCreate(&stream));
  check(hipStreamCreate(&side));
  check(hipEventCreate(&forked));
  check(hipEventCreate(&joined));

  check(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  check(hipMemsetAsync(next, 0, bytes, stream));
  check(hipEventRecord(forked, stream));
  check(hipStreamWaitEvent(side, forked, 0));
  interior<<<cells / block, block, 0, stream>>>(rod, next);
  boundary<<<1, 1, 0, side>>>(next, 0, 100.0f);
  boundary<<<1, 1, 0, side>>>(next, cells - 1, 20.0f);
  check(hipEventRecord(joined, side));
  check(hipStreamWaitEvent(stream, joined, 0));
  check(hipMemcpyAsync(rod, next, bytes, hipMemcpyDeviceToDevice, stream));
  hipGraph_t graph;
  check(hipStreamEndCapture(stream, &graph));

  hipGraphExec_t step;
  check(hipGraphInstantiate(&step, graph, nullptr, nullptr, 0));
  for (int time = 0; time < 100; time++) check(hipGraphLaunch(step, stream));
  check(hipStreamSynchronize(stream));

  float heat;
  check(hipMemcpy(&heat, rod + 5, sizeof heat, hipMemcpyDeviceToHost));
  printf("cell 5 has reached %.2f degrees\n", heat);
}
