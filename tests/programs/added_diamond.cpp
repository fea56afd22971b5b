// A SYCL diamond built with add(), and launched three times. With an argument, it then aborts.
#include <cstdio>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/sycl.hpp>

namespace experimental = sycl::ext::oneapi::experimental;

int main(int argc, char **) {
  sycl::queue queue;
  int *values = sycl::malloc_shared<int>(4, queue);
  queue.single_task<class Clear>([=] { values[0] = values[1] = values[2] = 0; }).wait();

  experimental::command_graph graph(queue.get_context(), queue.get_device());
  auto join = graph.add([&](sycl::handler &handler) {
    handler.single_task<class Join>([=] { values[3] = values[1] + values[2]; });
  });
  auto top = graph.add(
      [&](sycl::handler &handler) { handler.single_task<class Top>([=] { values[0] += 1; }); });
  auto left = graph.add([&](sycl::handler &handler) {
    handler.single_task<class Left>([=] { values[1] += values[0]; });
  });
  auto right = graph.add([&](sycl::handler &handler) {
    handler.parallel_for<class Right>(1, [=](sycl::id<1>) { values[2] += 2 * values[0]; });
  });
  for (auto side : {left, right}) {
    graph.make_edge(top, side);
    graph.make_edge(side, join);
  }

  auto exec = graph.finalize();
  for (int launch = 0; launch < 3; launch++) queue.ext_oneapi_graph(exec).wait();
  if (argc > 1) abort();
  printf("the sum is %d\n", values[3]);
  sycl::free(values, queue);
}
