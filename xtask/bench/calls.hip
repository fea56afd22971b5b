// Prints the CPU time of two of HIP's cheapest calls, in nanoseconds.
#include "clocks.h"
#include <cstdio>
#include <hip/hip_runtime.h>

template <typename Call> static int measure(Call call) {
  constexpr int calls = 2'000'000;
  int failures = call();
  const double start = thread_ns();
  for (int round = 0; round < calls; round++) failures += call();
  printf("%f\n", (thread_ns() - start) / calls);
  return failures;
}

int main() {
  int device;
  const int failures = measure([&] { return hipGetDevice(&device); });
  return failures + measure([] { return hipSetDevice(0); });
}
