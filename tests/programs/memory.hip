// Copies and fills of every shape, on both GPUs, each checked against the host's result.
// With `twinless 1`, it runs a kernel that the simulator cannot know.
#include "common.h"
#include <cstring>
#include <numeric>

__global__ void twinless() {}

using Bytes = std::vector<unsigned char>;
constexpr size_t size = 3 << 20;

static void expect(const unsigned char *device, const Bytes &expected, const char *what) {
  Bytes found(size);
  CHECK(hipMemcpy(found.data(), device, size, hipMemcpyDeviceToHost));
  if (found != expected) printf("wrong after %s\n", what);
}

static void copy_and_fill() {
  unsigned char *device, *other, *pinned;
  CHECK(hipMalloc(&device, size));
  CHECK(hipMalloc(&other, size));
  CHECK(hipHostMalloc(&pinned, size));
  Bytes host(size);
  std::iota(host.begin(), host.end(), 0);
  CHECK(hipMemcpy(device, host.data(), size, hipMemcpyHostToDevice));
  CHECK(hipMemcpy(other, device, size, hipMemcpyDeviceToDevice));
  expect(other, host, "whole copies");
  const Bytes original = host;

  CHECK(hipMemset(device + 3, 7, 1001));
  memset(&host[3], 7, 1001);
  CHECK(hipMemsetD32(device + 2048, 0x09090909, 100));
  memset(&host[2048], 9, 400);
  expect(device, host, "fills");

  for (const size_t width : {16, 13}) {
    CHECK(hipMemset2D(device + 4096, 64, 5 + width, width, 5));
    for (size_t row = 0; row < 5; row++)
      memset(&host[4096 + 64 * row], 5 + static_cast<int>(width), width);
    expect(device, host, "a fill of rows");
    CHECK(hipMemcpy2D(device + 8192, 64, other + 32, 32, width, 5, hipMemcpyDeviceToDevice));
    for (size_t row = 0; row < 5; row++)
      memcpy(&host[8192 + 64 * row], &original[32 + 32 * row], width);
    expect(device, host, "a copy of rows");
  }

  memset(pinned, 1, size);
  CHECK(hipMemcpy2D(device + 65536, 512, pinned, 256, 128, 300, hipMemcpyHostToDevice));
  for (size_t row = 0; row < 300; row++) memset(&host[65536 + 512 * row], 1, 128);
  CHECK(hipMemcpy(device + 1, other + 6, 777, hipMemcpyDeviceToDevice));
  memcpy(&host[1], &original[6], 777);
  expect(device, host, "pinned rows and an unaligned copy");
  CHECK(hipFree(device));
  CHECK(hipFree(other));
  CHECK(hipHostFree(pinned));
}

int main(int, char **argv) {
  int gpus;
  CHECK(hipGetDeviceCount(&gpus));
  for (int gpu = 0; gpu < gpus; gpu++) {
    CHECK(hipSetDevice(gpu));
    copy_and_fill();
    tagged<<<1, 1>>>(nullptr, gpu + 1);
    if (number(argv, "twinless")) twinless<<<1, 1>>>();
    CHECK(hipDeviceSynchronize());
  }
  // More than the GPU has, unless it is given back.
  for (int round = 0; round < 100; round++) {
    void *memory;
    CHECK(hipMalloc(&memory, size_t{1} << 30));
    CHECK(hipFree(memory));
  }
  printf("%d GPUs\n", gpus);
}
