// Another tool of ROCr's, which leaves what it saw in seen.txt. PRIORITY is its place among the
// tools. With OTHER_TOOL=intercept, it makes intercept queues, and looks at their packets.
#define AMD_INTERNAL_BUILD
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <hsa_api_trace.h>
#include <string>

#ifndef PRIORITY
#define PRIORITY 1
#endif

namespace {

CoreApiTable core;
AmdExtTable ext;
std::atomic<uint64_t> queues, executables, slots, dispatches, tags;

void on_packets(const void *packets, uint64_t count, uint64_t, void *,
                hsa_amd_queue_intercept_packet_writer write) {
  const auto *first = static_cast<const hsa_kernel_dispatch_packet_t *>(packets);
  for (const auto *packet = first; packet < first + count; packet++)
    if ((packet->header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
      dispatches++;
      tags += static_cast<const int *>(packet->kernarg_address)[2];
    }
  write(packets, count);
}

hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                          void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                          uint32_t private_size, uint32_t group_size, hsa_queue_t **queue) {
  queues++;
  const char *kind = getenv("OTHER_TOOL");
  const bool intercepts = kind && std::string(kind) == "intercept";
  const auto create = intercepts ? ext.hsa_amd_queue_intercept_create_fn : core.hsa_queue_create_fn;
  const hsa_status_t status =
      create(agent, size, type, on_error, data, private_size, group_size, queue);
  return intercepts ? ext.hsa_amd_queue_intercept_register_fn(*queue, on_packets, nullptr) : status;
}

uint64_t reserve(const hsa_queue_t *queue, uint64_t count) {
  slots += count;
  return core.hsa_queue_add_write_index_screlease_fn(queue, count);
}

hsa_status_t freeze(hsa_executable_t executable, const char *options) {
  executables++;
  return core.hsa_executable_freeze_fn(executable, options);
}

__attribute__((destructor)) void report() {
  if (executables)
    std::ofstream("seen.txt") << queues << ' ' << executables << ' ' << dispatches << ' ' << tags
                              << ' ' << slots;
}

} // namespace

extern "C" {
extern const uint32_t HSA_AMD_TOOL_PRIORITY = PRIORITY;

bool OnLoad(HsaApiTable *table, uint64_t, uint64_t, const char *const *) {
  core = *table->core_, ext = *table->amd_ext_;
  table->core_->hsa_queue_create_fn = create_queue;
  table->core_->hsa_queue_add_write_index_screlease_fn = reserve;
  table->core_->hsa_executable_freeze_fn = freeze;
  return true;
}
}
