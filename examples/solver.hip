// The tutorial's program. One iteration of a solver is captured as a graph, and launched 200 times.
// It tests for convergence on the host, or with the argument `fixed`, on the GPU.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <hip/hip_runtime.h>
#include <sim_gpu.h>
#include <thread>

__global__ void multiply(float *residual) { *residual *= 0.9f; }
__global__ void precondition(float *scratch) { *scratch = 1.0f; }
__global__ void converged(const float *residual, float *scratch) { *scratch = *residual < 1e-6f; }
__global__ void update(float *scratch) { *scratch += 1.0f; }

// Stands for summing a vector on the CPU.
static void converged_on_host(void *) {
  std::this_thread::sleep_for(std::chrono::microseconds(900));
}

// The simulator runs these in place of the kernels. A real GPU has no use for them.
extern "C" void twin_multiply(void *, SimDispatch *dispatch) { dispatch->duration_ns = 300'000; }
extern "C" void twin_precondition(void *, SimDispatch *dispatch) { dispatch->duration_ns = 80'000; }
extern "C" void twin_converged(void *, SimDispatch *dispatch) { dispatch->duration_ns = 20'000; }
extern "C" void twin_update(void *, SimDispatch *dispatch) { dispatch->duration_ns = 60'000; }

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  fprintf(stderr, "HIP failed: %s\n", hipGetErrorString(status));
  exit(1);
}

int main(int count, char **arguments) {
  const bool is_fixed = count > 1 && strcmp(arguments[1], "fixed") == 0;
  float *residual, *scratch;
  hipStream_t stream;
  check(hipMalloc(&residual, sizeof(float)));
  check(hipMalloc(&scratch, sizeof(float)));
  check(hipStreamCreate(&stream));

  check(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  multiply<<<1, 1, 0, stream>>>(residual);
  precondition<<<1, 1, 0, stream>>>(scratch);
  if (is_fixed) {
    converged<<<1, 1, 0, stream>>>(residual, scratch);
  } else {
    check(hipLaunchHostFunc(stream, converged_on_host, nullptr));
  }
  update<<<1, 1, 0, stream>>>(scratch);
  hipGraph_t graph;
  check(hipStreamEndCapture(stream, &graph));

  hipGraphExec_t iteration;
  check(hipGraphInstantiate(&iteration, graph, nullptr, nullptr, 0));
  for (int launch = 0; launch < 200; launch++) {
    check(hipGraphLaunch(iteration, stream));
    check(hipStreamSynchronize(stream));
  }
}
