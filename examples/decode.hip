// The shape of one decoding step of a transformer. Its kernels compute nothing: on the simulator,
// each takes the time that it is given. The argument is the number of layers.
#include <cstdio>
#include <hip/hip_runtime.h>
#include <random>
#include <sim_gpu.h>
#include <string>

static void take_about(const int *microseconds, SimDispatch *dispatch) {
  static std::mt19937 random(1);
  static std::lognormal_distribution<> spread(0, 0.04);
  dispatch->duration_ns = static_cast<uint64_t>(1000.0 * *microseconds * spread(random));
}

#define KERNEL(name)                                                                               \
  __global__ void name(int) {}                                                                     \
  extern "C" void twin_##name(const int *time, SimDispatch *dispatch) {                            \
    take_about(time, dispatch);                                                                    \
  }

KERNEL(embed)
KERNEL(rms_norm)
KERNEL(project_q)
KERNEL(project_k)
KERNEL(project_v)
KERNEL(attention)
KERNEL(project_out)
KERNEL(mlp_gate)
KERNEL(mlp_up)
KERNEL(mlp_down)
KERNEL(logits)

static void check(hipError_t status) {
  if (status == hipSuccess) return;
  fprintf(stderr, "HIP failed: %s\n", hipGetErrorString(status));
  exit(1);
}

static void wait_for(hipStream_t waiting, hipStream_t other) {
  hipEvent_t reached;
  check(hipEventCreate(&reached));
  check(hipEventRecord(reached, other));
  check(hipStreamWaitEvent(waiting, reached, 0));
}

static void layer(hipStream_t stream, hipStream_t second, hipStream_t third) {
  rms_norm<<<1, 64, 0, stream>>>(8);
  wait_for(second, stream);
  wait_for(third, stream);
  project_q<<<1, 64, 0, stream>>>(45);
  project_k<<<1, 64, 0, second>>>(18);
  project_v<<<1, 64, 0, third>>>(18);
  wait_for(stream, second);
  wait_for(stream, third);
  attention<<<1, 64, 0, stream>>>(160);
  project_out<<<1, 64, 0, stream>>>(42);
  wait_for(second, stream);
  mlp_gate<<<1, 64, 0, stream>>>(95);
  mlp_up<<<1, 64, 0, second>>>(80);
  wait_for(stream, second);
  mlp_down<<<1, 64, 0, stream>>>(105);
}

int main(int count, char **arguments) {
  hipStream_t streams[3];
  for (hipStream_t &stream : streams) check(hipStreamCreate(&stream));
  check(hipStreamBeginCapture(streams[0], hipStreamCaptureModeGlobal));
  embed<<<1, 64, 0, streams[0]>>>(12);
  for (int left = count > 1 ? std::stoi(arguments[1]) : 32; left > 0; left--)
    layer(streams[0], streams[1], streams[2]);
  logits<<<1, 64, 0, streams[0]>>>(260);
  hipGraph_t graph;
  check(hipStreamEndCapture(streams[0], &graph));

  hipGraphExec_t step;
  check(hipGraphInstantiate(&step, graph, nullptr, nullptr, 0));
  for (int token = 0; token < 40; token++) {
    check(hipGraphLaunch(step, streams[0]));
    check(hipStreamSynchronize(streams[0]));
  }
}
