// Dispatching through ROCr alone.
#pragma once
#include <cstdlib>
#include <fcntl.h>
#include <hsa/hsa.h>

struct alignas(16) Arguments {
  int *sum;
  int tag;
};

inline void check(hsa_status_t status) {
  if (status != HSA_STATUS_SUCCESS && status != HSA_STATUS_INFO_BREAK) exit(99);
}

inline hsa_status_t take_gpu(hsa_agent_t agent, void *gpu) {
  hsa_device_type_t type;
  check(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  *static_cast<hsa_agent_t *>(gpu) = agent;
  return type == HSA_DEVICE_TYPE_GPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

inline uint64_t load_kernel(hsa_agent_t gpu, const char *file, const char *name) {
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  hsa_executable_symbol_t symbol;
  uint64_t kernel;
  check(hsa_code_object_reader_create_from_file(open(file, O_RDONLY), &reader));
  check(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "",
                                  &executable));
  check(hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
  check(hsa_executable_freeze(executable, ""));
  check(hsa_executable_get_symbol_by_name(executable, name, &gpu, &symbol));
  check(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel));
  return kernel;
}

inline hsa_kernel_dispatch_packet_t *slot_of(const hsa_queue_t *queue, uint64_t index) {
  return static_cast<hsa_kernel_dispatch_packet_t *>(queue->base_address) + index % queue->size;
}

inline void write_packet(const hsa_queue_t *queue, uint64_t index, uint64_t kernel,
                         Arguments *arguments, hsa_signal_t done) {
  hsa_kernel_dispatch_packet_t packet{};
  packet.header = HSA_PACKET_TYPE_INVALID;
  packet.setup = packet.workgroup_size_x = packet.workgroup_size_y = packet.workgroup_size_z = 1;
  packet.grid_size_x = packet.grid_size_y = packet.grid_size_z = 1;
  packet.group_segment_size = 1024;
  packet.kernel_object = kernel;
  packet.kernarg_address = arguments;
  packet.completion_signal = done;
  *slot_of(queue, index) = packet;
  __atomic_store_n(&slot_of(queue, index)->header, HSA_PACKET_TYPE_KERNEL_DISPATCH,
                   __ATOMIC_RELEASE);
}

// As HIP 7 writes a graph's packets: one reservation and one ring of the doorbell for them all.
inline void dispatch(hsa_queue_t *queue, uint64_t kernel, Arguments *arguments, uint64_t count,
                     hsa_signal_t done) {
  const uint64_t first = hsa_queue_add_write_index_screlease(queue, count);
  for (uint64_t index = count; index-- > 0;)
    write_packet(queue, first + index, kernel, &arguments[index], done);
  hsa_signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(first));
}

inline void wait_for(hsa_signal_t done) {
  while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                   HSA_WAIT_STATE_BLOCKED)) {
  }
}
