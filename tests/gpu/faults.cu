// faults FAULT planted|fixed KERNEL_US: a loop with one fault. Prints a step's median time.
#include "common.cuh"

constexpr int STEPS = 400;

__global__ void work(int *data, int us) { spin(us), *data += 1; }
__global__ void suspect(int *data, int us) { spin(us), *data += 1; }
__global__ void combine(int *one, const int *other) { *one += *other; }

int main(int, char **arguments) {
  const std::string fault = arguments[1];
  const bool is_fixed = std::string(arguments[2]) == "fixed";
  const int us = number(arguments[3]);
  int *ours = new_memory(4), *theirs = new_memory(4);
  cudaStream_t stream = new_stream(), side = new_stream();

  // Two branches, of 30 kernels and of 20, that meet at the end.
  const auto build = [&] {
    cudaGraph_t graph = capture(stream, [&] {
      combine<<<1, 1, 0, stream>>>(ours, theirs);
      cudaStream_t second = fault == "needless_edge" && !is_fixed ? stream : side;
      order(stream, side);
      for (int link = 0; link < 30; link++) work<<<1, 1, 0, stream>>>(ours, us);
      for (int link = 0; link < 20; link++) work<<<1, 1, 0, second>>>(theirs, us);
      // The first outlasts the other branch, so mending it gains less than its own time.
      if (fault == "slow_node") suspect<<<1, 1, 0, side>>>(theirs, is_fixed ? 0 : 30 * us);
      if (fault == "off_critical_path") suspect<<<1, 1, 0, side>>>(theirs, is_fixed ? 0 : 8 * us);
      order(side, stream);
      combine<<<1, 1, 0, stream>>>(ours, theirs);
    });
    cudaGraphExec_t exec = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    return exec;
  };
  const auto work_on_host = [&] {
    for (const double start = now_us(); now_us() < start + 20 * us;) {
    }
  };

  cudaGraphExec_t exec = build();
  std::vector<double> steps(STEPS);
  for (double &step : steps) {
    const double start = now_us();
    if (fault == "rebuild" && !is_fixed) {
      CHECK(cudaGraphExecDestroy(exec));
      exec = build();
    }
    if (fault == "host_bound_loop" && !is_fixed) work_on_host();
    CHECK(cudaGraphLaunch(exec, stream));
    if (fault == "host_bound_loop" && is_fixed) work_on_host();
    CHECK(cudaStreamSynchronize(stream));
    step = now_us() - start;
  }
  printf("%f\n", median(steps));
}
