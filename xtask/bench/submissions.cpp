// `submissions COUNT` writes the CPU time of submitting that many kernels, in nanoseconds, to
// time.txt. Its output may be a tracer's.
#include "clocks.h"
#include <fstream>
#include <string>
#include <sycl/sycl.hpp>

int main(int, char **argv) try {
  sycl::queue queue{sycl::property::queue::in_order{}};
  const auto submit = [&] { queue.parallel_for<class Idle>(64, [](sycl::id<1>) {}); };
  submit();
  const double start = thread_ns();
  for (int left = std::stoi(argv[1]); left > 1; left--) submit();
  std::ofstream("time.txt") << thread_ns() - start;
} catch (const std::exception &) {
  return 1;
}
