// A preload that counts how often a dispatch's arguments are copied while its doorbell is rung, and
// leaves the number in reads.txt. With SWAP_AFTER=N, the tags of all but the first N dispatches
// trade places in pairs, as if the runtime had changed its order.
#include "rocr.h"
#include <cstring>
#include <dlfcn.h>
#include <fstream>

namespace {

thread_local hsa_kernel_dispatch_packet_t *reserved;
__attribute__((tls_model("initial-exec"))) thread_local const void *watched;
int reads, dispatches;

__attribute__((destructor)) void report() {
  if (dispatches) std::ofstream("reads.txt") << reads;
}

} // namespace

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

#ifndef __HIP_DEVICE_COMPILE__
extern "C" void *memcpy(void *to, const void *from, size_t bytes) noexcept {
  if (from == watched && bytes) reads++;
  return memmove(to, from, bytes);
}
#endif

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t *queue, uint64_t count) {
  const uint64_t index = REAL(hsa_queue_add_write_index_screlease)(queue, count);
  reserved = slot_of(queue, index);
  return index;
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  static const char *const swap_after = getenv("SWAP_AFTER");
  if (reserved && (reserved->header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    watched = reserved->kernarg_address;
    if (dispatches++; swap_after && dispatches > std::stoi(swap_after))
      static_cast<Arguments *>(reserved->kernarg_address)->tag ^= 1;
  }
  reserved = nullptr;
  REAL(hsa_signal_store_screlease)(signal, value);
  watched = nullptr;
}
