// `uploads COUNT random|sparse [FILE]` copies COUNT different buffers of 64 MiB to the GPU, or
// writes them to FILE, and prints the calling thread's CPU time for that.
#include "clocks.h"
#include <cstdio>
#include <fstream>
#include <hip/hip_runtime.h>
#include <random>
#include <string>
#include <vector>

int main(int argc, char **argv) {
  constexpr size_t bytes = 64 << 20;
  std::vector<uint64_t> words(bytes / 8);
  std::mt19937_64 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the same bytes in each run
  const bool is_sparse = std::string(argv[2]) == "sparse";
  for (uint64_t &word : words) word = is_sparse && random() % 8 != 0 ? 0 : random();
  void *device;
  if (hipMalloc(&device, bytes) || hipMemcpy(device, words.data(), 8, hipMemcpyDefault)) return 1;
  std::ofstream file(argc > 3 ? argv[3] : "");
  const double start = thread_ns();
  for (int round = std::stoi(argv[1]); round > 0; round--) {
    for (size_t at = 0; at < words.size(); at += 1 << 16) words[at] = random();
    if (argc > 3 ? !file.write(reinterpret_cast<const char *>(words.data()), bytes)
                 : hipMemcpy(device, words.data(), bytes, hipMemcpyDefault) != hipSuccess)
      return 1;
  }
  printf("%f\n", thread_ns() - start);
  return hipMemcpy(words.data(), device, bytes, hipMemcpyDefault);
}
