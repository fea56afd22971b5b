// Captures a graph inside ROCTx ranges while collection is paused. It is launched twice before
// collection resumes and three times after. The first argument is the inner range's name.
#include "common.h"

int main(int, char **argv) {
  hipStream_t stream = new_stream();
  roctxProfilerPause(0);
  const uint64_t outer = roctxRangeStartA("model");
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  tagged<<<1, 64, 0, stream>>>(nullptr, 0);
  roctxRangePushA(argv[1]);
  tagged<<<1, 64, 0, stream>>>(nullptr, 1);
  roctxRangePop();
  hipGraph_t graph;
  CHECK(hipStreamEndCapture(stream, &graph));
  roctxRangeStop(outer);
  hipGraphExec_t exec = instantiate(graph);
  for (int launch = 0; launch < 2; launch++) CHECK(hipGraphLaunch(exec, stream));
  tagged<<<1, 64, 0, stream>>>(nullptr, 2);
  CHECK(hipStreamSynchronize(stream));

  roctxProfilerResume(0);
  for (int launch = 0; launch < 3; launch++) CHECK(hipGraphLaunch(exec, stream));
  roctxRangePushA(argv[1]);
  roctxMarkA(argv[1]);
  tagged<<<1, 64, 0, stream>>>(nullptr, 3);
  roctxRangePop();
  CHECK(hipStreamSynchronize(stream));
}
