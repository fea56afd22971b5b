// A library with ROCTx's functions, which like ROCTx do next to nothing without a profiler.
// With ONLY_PAUSES it has just those that AMD's packaged library lacks.
#include <cstdint>

extern "C" {
int roctxProfilerPause(uint64_t) { return 0; }
int roctxProfilerResume(uint64_t) { return 0; }

#ifndef ONLY_PAUSES
static thread_local int depth;
static uint64_t handles;

void roctxMarkA(const char *) {}
int roctxRangePushA(const char *) { return depth++; }
int roctxRangePop() { return --depth; }
uint64_t roctxRangeStartA(const char *) { return ++handles; }
void roctxRangeStop(uint64_t) {}
#endif
}
