// Launches a kernel of another size at each depth of nested regions: 1 block before any, 2 in the
// outer one, 3 after the inner one has ended, and 4 after both.
#include "common.h"

int main() {
  hipStream_t stream = new_stream();
  tagged<<<1, 1, 0, stream>>>(nullptr, 0);
  roctxProfilerResume(0);
  tagged<<<2, 1, 0, stream>>>(nullptr, 0);
  roctxProfilerResume(0);
  roctxProfilerPause(0);
  tagged<<<3, 1, 0, stream>>>(nullptr, 0);
  roctxProfilerPause(0);
  tagged<<<4, 1, 0, stream>>>(nullptr, 0);
  CHECK(hipStreamSynchronize(stream));
}
