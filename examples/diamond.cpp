// Four kernels are recorded as a SYCL graph in the shape of a diamond, and launched three times.
#include <cstdio>
#include <sim_gpu.h>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/sycl.hpp>

// The simulator runs these in place of the kernels. A real device has no use for them.
extern "C" {
void twin_Top(int **values, SimDispatch *) { (*values)[0] += 1; }
void twin_Left(int **values, SimDispatch *) { (*values)[1] += (*values)[0]; }
void twin_Right(int **values, SimDispatch *dispatch) {
  (*values)[2] += 2 * (*values)[0];
  dispatch->duration_ns = 15'000;
}
void twin_Join(int **values, SimDispatch *) { (*values)[3] = (*values)[1] + (*values)[2]; }
}

int main() {
  sycl::queue queue;
  int *values = sycl::malloc_shared<int>(4, queue);
  queue.memset(values, 0, 4 * sizeof(int)).wait();

  sycl::ext::oneapi::experimental::command_graph graph(queue.get_context(), queue.get_device());
  graph.begin_recording(queue);
  auto top = queue.single_task<class Top>([=] { values[0] += 1; });
  auto left = queue.single_task<class Left>(top, [=] { values[1] += values[0]; });
  auto right = queue.single_task<class Right>(top, [=] { values[2] += 2 * values[0]; });
  queue.single_task<class Join>({left, right}, [=] { values[3] = values[1] + values[2]; });
  graph.end_recording();

  auto exec = graph.finalize();
  for (int launch = 0; launch < 3; launch++) queue.ext_oneapi_graph(exec).wait();
  printf("the sum is %d\n", values[3]);
  sycl::free(values, queue);
}
