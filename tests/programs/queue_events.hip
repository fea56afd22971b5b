// Two streams that wait for each other's events, 4 times. Then a kernel that needs scratch memory.
#include "common.h"

__global__ void spilling(int *sum, int tag) {
  volatile int own[300];
  for (int index = 0; index < 300; index++) own[index] = tag;
  *sum += own[tag % 300];
}

TWIN(spilling)

// Long enough for the event behind it not to have happened when the other stream asks.
__global__ void lasting() {}

extern "C" void twin_lasting(const void *, SimDispatch *dispatch) {
  dispatch->duration_ns = 30'000'000;
}

int main() {
  const hipStream_t streams[] = {new_stream(), new_stream()};
  int *sum = new_sum();
  hipEvent_t events[2];
  for (int side = 0; side < 2; side++) {
    CHECK(hipEventCreate(&events[side]));
    tagged<<<1, 64, 0, streams[side]>>>(sum, 1);
    CHECK(hipDeviceSynchronize());
  }
  for (int round = 0; round < 4; round++) {
    const int side = round % 2;
    lasting<<<dim3(2, 3), 64, 0, streams[side]>>>();
    CHECK(hipEventRecord(events[side], streams[side]));
    CHECK(hipStreamWaitEvent(streams[1 - side], events[side], 0));
  }
  spilling<<<1, 64, 0, streams[0]>>>(sum, 5);
  CHECK(hipDeviceSynchronize());
  int total;
  CHECK(hipMemcpy(&total, sum, sizeof total, hipMemcpyDefault));
  printf("sum %d\n", total);
  for (hipStream_t stream : streams) CHECK(hipStreamDestroy(stream));
}
