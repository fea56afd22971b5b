// Sums over two GPUs with RCCL: 3 times directly, and then in a graph for each GPU, 5 times.
#include "common.h"
#include <rccl/rccl.h>

static void check(ncclResult_t status, const char *call, int line) {
  if (status == ncclSuccess) return;
  fprintf(stderr, "line %d: %s: %s\n", line, call, ncclGetErrorString(status));
  _Exit(99);
}

struct Rank {
  hipStream_t stream;
  float *values;
  hipGraphExec_t exec;
};

int main() {
  constexpr int gpus = 2;
  constexpr size_t count = 1024;
  ncclComm_t communicators[gpus];
  Rank ranks[gpus];
  const auto on_each = [&](auto work) {
    for (int gpu = 0; gpu < gpus; gpu++) {
      CHECK(hipSetDevice(gpu));
      work(ranks[gpu], communicators[gpu]);
    }
  };
  const auto sum = [&] {
    CHECK(ncclGroupStart());
    on_each([](Rank &rank, ncclComm_t communicator) {
      CHECK(ncclAllReduce(rank.values, rank.values, count, ncclFloat, ncclSum, communicator,
                          rank.stream));
    });
    CHECK(ncclGroupEnd());
  };
  CHECK(ncclCommInitAll(communicators, gpus, nullptr));
  on_each([](Rank &rank, ncclComm_t) {
    rank.stream = new_stream();
    CHECK(hipMalloc(&rank.values, count * sizeof(float)));
  });
  for (int round = 0; round < 3; round++) sum();

  on_each([](Rank &rank, ncclComm_t) {
    CHECK(hipStreamBeginCapture(rank.stream, hipStreamCaptureModeRelaxed));
  });
  sum();
  on_each([](Rank &rank, ncclComm_t) {
    hipGraph_t graph;
    CHECK(hipStreamEndCapture(rank.stream, &graph));
    rank.exec = instantiate(graph);
  });
  for (int round = 0; round < 5; round++)
    on_each([](Rank &rank, ncclComm_t) { CHECK(hipGraphLaunch(rank.exec, rank.stream)); });
  on_each([](Rank &rank, ncclComm_t) { CHECK(hipStreamSynchronize(rank.stream)); });
  puts("summed");
}
