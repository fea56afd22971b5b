// What the programs for a real GPU share.
#pragma once
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <functional>
#include <numeric>
#include <nvtx3/nvToolsExt.h>
#include <string>
#include <vector>

#define CHECK(call) check(call, __LINE__)

inline void check(cudaError_t status, int line) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "line %d: %s\n", line, cudaGetErrorString(status));
  exit(1);
}

__device__ inline void spin(int us) {
  unsigned long long start = 0, time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  // NOLINTNEXTLINE(bugprone-infinite-loop): the assembly changes `time`.
  while (us > 0 && time < start + us * 1000ULL)
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
}

inline double now_us() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::micro>(time).count();
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

inline int number(const char *text) { return static_cast<int>(strtol(text, nullptr, 10)); }

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

inline int *new_memory(size_t bytes) {
  int *memory;
  CHECK(cudaMalloc(&memory, bytes));
  CHECK(cudaMemset(memory, 0, bytes));
  CHECK(cudaDeviceSynchronize());
  return memory;
}

// What comes next on `later` waits for all that is on `earlier`.
inline void order(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  CHECK(cudaEventRecord(event, earlier));
  CHECK(cudaStreamWaitEvent(later, event));
  CHECK(cudaEventDestroy(event));
}

inline cudaGraph_t capture(cudaStream_t stream, const std::function<void()> &work) {
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  work();
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

inline cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t exec;
  CHECK(cudaGraphInstantiate(&exec, graph));
  return exec;
}

inline void run(cudaGraphExec_t exec, cudaStream_t stream, int launches = 1) {
  for (int launch = 0; launch < launches; launch++) {
    CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
  }
}
