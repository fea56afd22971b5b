// A preload that makes the real ROCr and HIP act as later releases do. As ROCr's first tool, it
// shows the next one a longer table. LATER says what else it does:
//   described  HIP's queues are made by hsa_amd_queue_create, with their rings in device memory
//   doorbell   the same, and HIP asks for their doorbells' addresses
//   dma        the same, and HIP also makes a queue for a DMA engine
//   hidden     HIP's queues are made by a function that no tool knows
//   blind      and their packets are also written past every tool
//   batches    each of HIP's copies is a batch of its two halves; otherwise it is a batch of one
//   packets    the GPU knows packets of format 200, which do nothing
#define AMD_INTERNAL_BUILD
#include "rocr.h"
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <hsa_api_trace.h>
#include <string>

namespace {

struct QueueDescription {
  uint16_t version, flags;
  uint8_t engine;
  uint32_t bytes, priority;
  void (*on_error)(hsa_status_t, hsa_queue_t *, void *);
  void *data;
  hsa_queue_t *queue;
  const uint32_t *mask;
  uint32_t type, rest[11];
};

struct CopyOperation {
  uint16_t version, type, entries, traffic_class;
  hsa_signal_t done;
  const void *from;
  hsa_agent_t from_agent;
  uint64_t to_agent;
  void *to;
  uint64_t bytes, rest[9];
};

using CreateQueues = hsa_status_t(hsa_agent_t, QueueDescription *, uint32_t);
using CopyBatch = hsa_status_t(const CopyOperation *, uint32_t, uint32_t, const hsa_signal_t *);

// The entries after hsa_amd_enable_logging: batches are the 8th, and queues the 16th.
struct LaterTable {
  char pinned[offsetof(AmdExtTable, hsa_amd_enable_logging_fn) + sizeof(void *)];
  void *first_seven[7];
  CopyBatch *copy_batch;
  void *next_seven[7];
  CreateQueues *create_queues;
} later;

CoreApiTable core;
AmdExtTable ext, *real_ext;
HsaApiTable *api;

bool is(const std::string &mode) {
  const char *chosen = getenv("LATER");
  return chosen && chosen == mode;
}

hsa_status_t create_queues(hsa_agent_t agent, QueueDescription *first, uint32_t count) {
  for (QueueDescription *one = first; one < first + count; one++) {
    if (one->engine != 0) continue;
    std::ofstream("flags.txt") << one->flags;
    check(core.hsa_queue_create_fn(agent, one->bytes / 64, one->type, one->on_error, one->data,
                                   UINT32_MAX, UINT32_MAX, &one->queue));
  }
  return HSA_STATUS_SUCCESS;
}

// The halves of a copy follow each other, so they can be done as one.
hsa_status_t copy_batch(const CopyOperation *copy, uint32_t, uint32_t count,
                        const hsa_signal_t *waits) {
  const auto entry = [&](auto field, int index) {
    return copy->entries ? reinterpret_cast<const decltype(field) *>(field)[index] : field;
  };
  const size_t bytes = entry(copy->bytes, 0) + (copy->entries ? entry(copy->bytes, 1) : 0);
  return ext.hsa_amd_memory_async_copy_fn(entry(copy->to, 0), {entry(copy->to_agent, 0)},
                                          entry(copy->from, 0), copy->from_agent, bytes, count,
                                          waits, copy->done);
}

uint64_t publish(const hsa_queue_t *queue, uint64_t count) {
  const uint64_t first = core.hsa_queue_load_write_index_relaxed_fn(queue);
  for (uint64_t index = first; index < first + count; index++)
    if (auto *packet = slot_of(queue, index);
        packet->header == 0 && (packet->setup & 0xff) == 200) {
      *packet = {};
      packet->header = HSA_PACKET_TYPE_BARRIER_AND;
    }
  return core.hsa_queue_add_write_index_screlease_fn(queue, count);
}

} // namespace

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

extern "C" {
extern const uint32_t HSA_AMD_TOOL_PRIORITY = 1;

bool OnLoad(HsaApiTable *table, uint64_t, uint64_t, const char *const *) {
  api = table, real_ext = table->amd_ext_;
  core = *table->core_, ext = *real_ext;
  memcpy(&later, real_ext, sizeof ext);
  later.copy_batch = copy_batch, later.create_queues = create_queues;
  table->amd_ext_ = reinterpret_cast<AmdExtTable *>(&later);
  table->amd_ext_->version.minor_id = sizeof later;
  if (is("packets")) table->core_->hsa_queue_add_write_index_screlease_fn = publish;
  return true;
}
}

// ROCr's own functions go by the real table, so that gets what the tools have changed.
hsa_status_t hsa_init() {
  const hsa_status_t status = REAL(hsa_init)();
  if (api->amd_ext_ != real_ext) {
    *real_ext = *api->amd_ext_;
    real_ext->version = ext.version;
    api->amd_ext_ = real_ext;
  }
  return status;
}

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              void (*on_error)(hsa_status_t, hsa_queue_t *, void *), void *data,
                              uint32_t, uint32_t, hsa_queue_t **queue) {
  QueueDescription both[] = {{1, 1, 0, 64 * size, 1, on_error, data, nullptr, nullptr, type, {}},
                             {1, 0, 1, 4096, 1, nullptr, nullptr, nullptr, nullptr, 0, {}}};
  CreateQueues *create = is("hidden") || is("blind") ? create_queues : later.create_queues;
  const hsa_status_t status = create(agent, both, is("dma") ? 2 : 1);
  *queue = both[0].queue;
  uint64_t address;
  if (is("doorbell"))
    check(real_ext->hsa_amd_queue_get_info_fn(*queue, HSA_AMD_QUEUE_INFO_DOORBELL_ID, &address));
  return status;
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  (is("blind") ? core : *api->core_).hsa_signal_store_screlease_fn(signal, value);
}

hsa_status_t hsa_amd_memory_async_copy(void *to, hsa_agent_t to_agent, const void *from,
                                       hsa_agent_t from_agent, size_t bytes, uint32_t count,
                                       const hsa_signal_t *waits, hsa_signal_t done) {
  CopyOperation copy{1, 0, 0, 0, done, from, from_agent, to_agent.handle, to, bytes, {}};
  const void *sources[] = {from, static_cast<const char *>(from) + bytes / 2};
  void *destinations[] = {to, static_cast<char *>(to) + bytes / 2};
  const uint64_t agents[] = {to_agent.handle, to_agent.handle},
                 sizes[] = {bytes / 2, bytes - bytes / 2};
  if (is("batches")) {
    copy.entries = 2;
    copy.from = static_cast<const void *>(sources);
    copy.to = static_cast<void *>(destinations);
    copy.to_agent = reinterpret_cast<uint64_t>(agents);
    copy.bytes = reinterpret_cast<uint64_t>(sizes);
  }
  return later.copy_batch(&copy, 1, count, waits);
}

hsa_status_t hsa_amd_memory_async_copy_on_engine(void *to, hsa_agent_t to_agent, const void *from,
                                                 hsa_agent_t from_agent, size_t bytes,
                                                 uint32_t count, const hsa_signal_t *waits,
                                                 hsa_signal_t done, hsa_amd_sdma_engine_id_t,
                                                 bool) {
  return hsa_amd_memory_async_copy(to, to_agent, from, from_agent, bytes, count, waits, done);
}
