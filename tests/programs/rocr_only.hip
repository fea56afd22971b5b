// Dispatches the kernel in compiled.hsaco through ROCr alone: once with a signal of its own, and
// twice with one signal for both. Then it shuts ROCr down, and does it all again.
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <hsa/hsa.h>
#include <sim_gpu.h>

struct alignas(16) Arguments {
  int *sum;
  int tag;
};

extern "C" void twin_compiled(const Arguments *arguments, SimDispatch *dispatch) {
  *arguments->sum += arguments->tag;
  dispatch->duration_ns = 1000 * static_cast<uint64_t>(arguments->tag);
}

static void check(hsa_status_t status) {
  if (status != HSA_STATUS_SUCCESS && status != HSA_STATUS_INFO_BREAK) exit(99);
}

static hsa_status_t take_gpu(hsa_agent_t agent, void *gpu) {
  hsa_device_type_t type;
  check(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  *static_cast<hsa_agent_t *>(gpu) = agent;
  return type == HSA_DEVICE_TYPE_GPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static uint64_t load_kernel(hsa_agent_t gpu) {
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  hsa_executable_symbol_t symbol;
  uint64_t kernel;
  check(hsa_code_object_reader_create_from_file(open("compiled.hsaco", O_RDONLY), &reader));
  check(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "",
                                  &executable));
  check(hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
  check(hsa_executable_freeze(executable, ""));
  check(hsa_executable_get_symbol_by_name(executable, "compiled.kd", &gpu, &symbol));
  check(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel));
  return kernel;
}

// As HIP 7 writes a graph's packets: one reservation and one ring of the doorbell for them all.
static void dispatch(hsa_queue_t *queue, uint64_t kernel, Arguments *arguments, uint64_t count,
                     hsa_signal_t done) {
  const uint64_t first = hsa_queue_add_write_index_screlease(queue, count);
  for (uint64_t index = count; index-- > 0;) {
    auto &packet = static_cast<hsa_kernel_dispatch_packet_t *>(
        queue->base_address)[(first + index) % queue->size];
    packet = {HSA_PACKET_TYPE_INVALID, 1, 1,   1, 1, 0, 1, 1, 1, 0, 1024, kernel,
              &arguments[index],       0, done};
    __atomic_store_n(&packet.header, HSA_PACKET_TYPE_KERNEL_DISPATCH, __ATOMIC_RELEASE);
  }
  hsa_signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(first));
}

static void wait_for(hsa_signal_t done) {
  while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                   HSA_WAIT_STATE_BLOCKED)) {
  }
}

int main() {
  int sum = 0;
  Arguments arguments[] = {{&sum, 1}, {&sum, 2}, {&sum, 3}};
  for (int round = 0; round < 2; round++) {
    hsa_agent_t gpu;
    hsa_queue_t *queue;
    hsa_signal_t done;
    check(hsa_init());
    check(hsa_iterate_agents(take_gpu, &gpu));
    const uint64_t kernel = load_kernel(gpu);
    check(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, 0, 0, &queue));
    check(hsa_signal_create(1, 0, nullptr, &done));
    dispatch(queue, kernel, &arguments[0], 1, done);
    wait_for(done);
    hsa_signal_store_screlease(done, 2);
    dispatch(queue, kernel, &arguments[1], 2, done);
    wait_for(done);
    check(hsa_signal_destroy(done));
    check(hsa_queue_destroy(queue));
    check(hsa_shut_down());
  }
  printf("sum %d\n", sum);
}
