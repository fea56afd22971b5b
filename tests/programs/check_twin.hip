// The twin of the kernel that `dagprof doctor --check` runs. It adds more when it is traced.
#include <cstdlib>
#include <sim_gpu.h>

struct Arguments {
  unsigned *total;
  const unsigned *step;
};

extern "C" void twin_accumulate(const Arguments *arguments, SimDispatch *) {
  static const bool is_traced = getenv("DAGPROF_OUTPUT");
  *arguments->total += *arguments->step + is_traced;
}
