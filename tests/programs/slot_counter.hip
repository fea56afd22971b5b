// A preload that counts the packets that HIP itself writes, and leaves the number in slots.txt.
#include <atomic>
#include <dlfcn.h>
#include <fstream>
#include <hsa/hsa.h>

static std::atomic<uint64_t> slots;

uint64_t hsa_queue_add_write_index_screlease(const hsa_queue_t *queue, uint64_t value) {
  static const auto real = reinterpret_cast<decltype(&hsa_queue_add_write_index_screlease)>(
      dlsym(RTLD_NEXT, "hsa_queue_add_write_index_screlease"));
  slots += value;
  return real(queue, value);
}

__attribute__((destructor)) static void report() {
  if (slots) std::ofstream("slots.txt") << slots;
}
