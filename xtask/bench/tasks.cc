// Prints the CPU time of a million OpenMP tasks on one thread, in nanoseconds.
#include "clocks.h"
#include <cstdio>

int main() {
  int value = 0;
#pragma omp parallel num_threads(1)
  {
    const double start = thread_ns();
    for (int task = 0; task < 1'000'000; task++) {
#pragma omp task depend(inout : value) shared(value)
      value++;
    }
#pragma omp taskwait
    printf("%f\n", thread_ns() - start);
  }
}
