// Prints the CPU time of HIP's cheapest call, in nanoseconds.
#include "clocks.h"
#include <cstdio>
#include <hip/hip_runtime.h>

int main() {
  constexpr int calls = 2'000'000;
  int device, failures = hipGetDevice(&device);
  const double start = thread_ns();
  for (int call = 0; call < calls; call++) failures += hipGetDevice(&device);
  printf("%f\n", (thread_ns() - start) / calls);
  return failures;
}
