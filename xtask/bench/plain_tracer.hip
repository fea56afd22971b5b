// A ROCr tool to compare with. With TRACER=empty its intercept queue only passes packets on.
// Otherwise it times dispatches in the usual way: a new signal and an async handler for each.
#define AMD_INTERNAL_BUILD
#include <cstdlib>
#include <hsa_api_trace.h>
#include <string>

namespace {

CoreApiTable core;
AmdExtTable ext;
bool is_empty;
volatile uint64_t total_ticks;

struct Timed {
  hsa_agent_t agent;
  hsa_signal_t ours, theirs;
};

bool completed(hsa_signal_value_t, void *data) {
  const Timed *timed = static_cast<Timed *>(data);
  hsa_amd_profiling_dispatch_time_t time{};
  ext.hsa_amd_profiling_get_dispatch_time_fn(timed->agent, timed->ours, &time);
  total_ticks = total_ticks + time.end - time.start;
  if (timed->theirs.handle) core.hsa_signal_subtract_screlease_fn(timed->theirs, 1);
  core.hsa_signal_destroy_fn(timed->ours);
  delete timed;
  return false;
}

void intercept(const void *packets, uint64_t count, uint64_t, void *agent,
               hsa_amd_queue_intercept_packet_writer write) {
  if (is_empty) return write(packets, count);
  for (uint64_t index = 0; index < count; index++) {
    auto packet = static_cast<const hsa_kernel_dispatch_packet_t *>(packets)[index];
    if ((packet.header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
      auto *timed = new Timed{*static_cast<hsa_agent_t *>(agent), {}, packet.completion_signal};
      core.hsa_signal_create_fn(1, 0, nullptr, &timed->ours);
      packet.completion_signal = timed->ours;
      ext.hsa_amd_signal_async_handler_fn(timed->ours, HSA_SIGNAL_CONDITION_LT, 1, completed,
                                          timed);
    }
    write(&packet, 1);
  }
}

hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                          void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                          uint32_t private_size, uint32_t group_size, hsa_queue_t **queue) {
  const hsa_status_t status = ext.hsa_amd_queue_intercept_create_fn(
      agent, size, type, on_error, data, private_size, group_size, queue);
  if (status != HSA_STATUS_SUCCESS) return status;
  ext.hsa_amd_profiling_set_profiler_enabled_fn(*queue, !is_empty);
  return ext.hsa_amd_queue_intercept_register_fn(*queue, intercept, new hsa_agent_t(agent));
}

} // namespace

extern "C" {
extern const uint32_t HSA_AMD_TOOL_PRIORITY = 100;

bool OnLoad(HsaApiTable *table, uint64_t, uint64_t, const char *const *) {
  const char *kind = getenv("TRACER");
  is_empty = kind && std::string(kind) == "empty";
  core = *table->core_, ext = *table->amd_ext_;
  table->core_->hsa_queue_create_fn = create_queue;
  return true;
}
}
