// The GPU's side of kokkos.cxx.
#include "common.h"

static hipStream_t stream() {
  static const hipStream_t only = new_stream();
  return only;
}

extern "C" void launch() {
  static int tag;
  tagged<<<1, 64, 0, stream()>>>(nullptr, tag++);
}

extern "C" void capture_and_replay(void (*work)(), int times) {
  hipGraph_t graph;
  CHECK(hipStreamBeginCapture(stream(), hipStreamCaptureModeGlobal));
  work();
  CHECK(hipStreamEndCapture(stream(), &graph));
  const hipGraphExec_t exec = instantiate(graph);
  for (int round = 0; round < times; round++) CHECK(hipGraphLaunch(exec, stream()));
  CHECK(hipStreamSynchronize(stream()));
}
