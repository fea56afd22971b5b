// `records floor|lttng|FUNCTION THREADS` prints the CPU time of one record, in nanoseconds.
#include "clocks.h"
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>
#include <x86intrin.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_record.h"

namespace {

constexpr uint32_t records = 1 << 21;

// The processor's counter and 24 more bytes, into a file mapping that grows.
void write_floor() {
  struct Record {
    uint64_t time, number, start, end;
  };
  constexpr uint32_t in_step = 1 << 18;
  constexpr off_t step = in_step * sizeof(Record);
  char name[] = "floor.XXXXXX";
  const int file = mkstemp(name);
  for (uint32_t first = 0; first < records; first += in_step) {
    const off_t offset = first / in_step * step;
    if (ftruncate(file, offset + step) != 0) abort();
    void *mapped = mmap(nullptr, step, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
    for (uint32_t at = 0; at < in_step; at++)
      static_cast<Record *>(mapped)[at] = {__rdtsc(), first + at, 1, 2};
    munmap(mapped, step);
  }
}

void write_records(const std::string &way) {
  if (way == "floor") return write_floor();
  if (way == "lttng") {
    if (!lttng_ust_tracepoint_enabled(bench, record)) abort();
    for (uint32_t number = 0; number < records; number++)
      lttng_ust_tracepoint(bench, record, number);
    return;
  }
  void *found = dlsym(dlopen("librecords.so", RTLD_NOW), way.c_str());
  for (uint32_t number = 0; number < records; number++)
    reinterpret_cast<void (*)(uint32_t)>(found)(number);
}

} // namespace

int main(int, char **argv) {
  std::vector<std::thread> threads(std::stoi(argv[2]));
  const double start = process_ns();
  for (std::thread &thread : threads) thread = std::thread(write_records, argv[1]);
  for (std::thread &thread : threads) thread.join();
  printf("%f\n", (process_ns() - start) / records / static_cast<double>(threads.size()));
}
