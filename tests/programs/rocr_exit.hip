// `rocr_exit FILE MICROSECONDS` exits with 3 after that long, while two threads dispatch the
// kernel in FILE. It starts in a fraction of the time that HIP takes.
#include "parking.h"
#include "rocr.h"
#include <sim_gpu.h>
#include <string>
#include <thread>

extern "C" void twin_quicker(const void *, SimDispatch *) {}

int main(int, char **argv) {
  static Arguments arguments[8];
  hsa_agent_t gpu;
  park_at_exit();
  check(hsa_init());
  check(hsa_iterate_agents(take_gpu, &gpu));
  const uint64_t kernel = load_kernel(gpu, argv[1], "quicker.kd");
  for (int thread = 0; thread < 2; thread++) {
    hsa_queue_t *queue;
    hsa_signal_t done;
    check(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, 0, 0, &queue));
    check(hsa_signal_create(0, 0, nullptr, &done));
    std::thread([=] {
      until_parked([=] {
        wait_for(done);
        hsa_signal_store_screlease(done, 1);
        dispatch(queue, kernel, arguments, 7, {});
        dispatch(queue, kernel, arguments, 1, done);
      });
    }).detach();
  }
  while (working < 2) usleep(50);
  usleep(std::stoi(argv[2]));
  exit(3);
}
