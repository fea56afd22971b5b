// A kernel without arguments changes a managed variable, and so does the host.
#include "common.h"

__managed__ int counts[4] = {10, 20, 30, 40};
__global__ void bump() { counts[0]++; }

int main() {
  for (int round = 0; round < 2; round++) {
    counts[round] *= 3;
    bump<<<1, 64>>>();
    CHECK(hipDeviceSynchronize());
  }
  printf("%d %d\n", counts[1], counts[3]);
}
