// Dispatches the kernel in compiled.hsaco through ROCr alone: once with a signal of its own, and
// twice with one signal for both. Then it shuts ROCr down. Its argument says how often it does all
// this.
#include "rocr.h"
#include <cstdio>
#include <sim_gpu.h>
#include <string>

extern "C" void twin_compiled(const Arguments *arguments, SimDispatch *dispatch) {
  *arguments->sum += arguments->tag;
  dispatch->duration_ns = 1000 * static_cast<uint64_t>(arguments->tag);
}

int main(int, char **argv) {
  int sum = 0;
  Arguments arguments[] = {{&sum, 1}, {&sum, 2}, {&sum, 3}};
  for (int round = 0; round < std::stoi(argv[1]); round++) {
    hsa_agent_t gpu;
    hsa_queue_t *queue;
    hsa_signal_t done;
    check(hsa_init());
    check(hsa_iterate_agents(take_gpu, &gpu));
    const uint64_t kernel = load_kernel(gpu, "compiled.hsaco", "compiled.kd");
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
