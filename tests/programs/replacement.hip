// A code object to take the place of replayed.hip's `scale`.
#include <hip/hip_runtime.h>

extern "C" __global__ void quicker(const int *in, int *out, int length, int factor, int *total) {
  *out = *in * factor + length + *total;
}
