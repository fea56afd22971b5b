// A kernel that uses 38 vector, 6 accumulation and 51 scalar registers.
#include <hip/hip_runtime.h>

__global__ void uses_registers() {
#ifdef __HIP_DEVICE_COMPILE__
  asm volatile("" ::: "v37", "a5", "s50");
#endif
}

int main() {
  uses_registers<<<1, 64>>>();
  return hipDeviceSynchronize();
}
