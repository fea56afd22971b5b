// An XPTI subscriber and an OMPT tool that ask for what dagprof's do, and only count. At exit it
// prints how many calls it got on the `sycl` stream or from OpenMP, and how many in all.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <initializer_list>
#include <omp-tools.h>

namespace {

// XPTI's numbers: for nodes, edges and tasks, and for the two ends of a call.
constexpr uint16_t sycl_kinds[] = {4, 6, 10, 11}, call_kinds[] = {28, 29};
long counts[2];

template <int Which> void count() { counts[Which]++; }

__attribute__((destructor)) void print() {
  if (counts[0]) printf("%ld %ld\n", counts[0], counts[0] + counts[1]);
}

int initialize(ompt_function_lookup_t lookup, int, ompt_data_t *) {
  const auto set = reinterpret_cast<ompt_set_callback_t>(lookup("ompt_set_callback"));
  for (const ompt_callbacks_t event :
       {ompt_callback_task_create, ompt_callback_task_schedule, ompt_callback_dependences,
        ompt_callback_sync_region, ompt_callback_sync_region_wait})
    set(event, count<0>);
  return 1;
}

} // namespace

extern "C" {

ompt_start_tool_result_t *ompt_start_tool(unsigned, const char *) {
  static ompt_start_tool_result_t tool = {initialize, [](ompt_data_t *) {}, {}};
  return &tool;
}

void xptiTraceInit(unsigned, unsigned, const char *, const char *stream) {
  void *xpti = dlopen("libxptifw.so", RTLD_LAZY | RTLD_NOLOAD);
  const auto id = reinterpret_cast<uint8_t (*)(const char *)>(dlsym(xpti, "xptiRegisterStream"));
  const auto subscribe =
      reinterpret_cast<int (*)(uint8_t, uint16_t, void (*)())>(dlsym(xpti, "xptiRegisterCallback"));
  if (strcmp(stream, "sycl") == 0)
    for (const uint16_t kind : sycl_kinds) subscribe(id(stream), kind, count<0>);
  if (strcmp(stream, "ur.call") == 0)
    for (const uint16_t kind : call_kinds) subscribe(id(stream), kind, count<1>);
}

void xptiTraceFinish(const char *) {}
}
