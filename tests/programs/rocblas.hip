// Captures matrix products of several shapes and a few vector operations by rocBLAS, and launches
// that graph 20 times.
#include "common.h"
#include <rocblas/rocblas.h>

static void check(rocblas_status status, const char *call, int line) {
  if (status == rocblas_status_success) return;
  fprintf(stderr, "line %d: %s: %s\n", line, call, rocblas_status_to_string(status));
  _Exit(99);
}

static void compute(rocblas_handle handle, float *a, float *b, float *c) {
  const float one = 1, zero = 0;
  for (const int size : {64, 100, 333}) {
    CHECK(rocblas_sgemm(handle, rocblas_operation_none, rocblas_operation_transpose, size, size,
                        size, &one, a, size, b, size, &zero, c, size));
    CHECK(rocblas_saxpy(handle, size * size, &one, c, 1, a, 1));
    CHECK(rocblas_saxpy(handle, size * size, &one, c, 1, b, 1));
  }
}

int main() {
  float *matrices[3];
  for (float *&matrix : matrices) CHECK(hipMalloc(&matrix, sizeof(float) * 333 * 333));
  rocblas_handle handle;
  hipStream_t stream = new_stream();
  CHECK(rocblas_create_handle(&handle));
  CHECK(rocblas_set_stream(handle, stream));
  // rocBLAS loads its kernels at their first use, which a capture forbids.
  compute(handle, matrices[0], matrices[1], matrices[2]);

  hipGraph_t graph;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  compute(handle, matrices[0], matrices[1], matrices[2]);
  CHECK(hipStreamEndCapture(stream, &graph));
  hipGraphExec_t exec = instantiate(graph);
  for (int launch = 0; launch < 20; launch++) CHECK(hipGraphLaunch(exec, stream));
  CHECK(hipStreamSynchronize(stream));
  CHECK(rocblas_destroy_handle(handle));
}
