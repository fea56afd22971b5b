// An OMPT tool that only says that it was started.
#include <cstdio>
#include <omp-tools.h>

static int initialize(ompt_function_lookup_t, int, ompt_data_t *) {
  return puts("the other tool runs") >= 0;
}

extern "C" ompt_start_tool_result_t *ompt_start_tool(unsigned, const char *) {
  static ompt_start_tool_result_t result{initialize, [](ompt_data_t *) {}, {}};
  return &result;
}
