// The ways to put a kernel, a copy or a host task into a graph, each on a line of its own.
#include <optional>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/sycl.hpp>

namespace ex = sycl::ext::oneapi::experimental;
using Graph = ex::command_graph<ex::graph_state::modifiable>;
using sycl::handler;

struct Scale {
  int *values;
  void operator()(sycl::id<1> at) const { values[at] *= 2; }
};

struct Tile {
  int *values;
  void operator()(sycl::nd_item<1> at) const { values[at.get_global_id()] += 1; }
};

struct Reset {
  int *values;
  void operator()() const { *values = 1; }
};

static int host_runs;

static void record(sycl::queue &q, int *v) {
  const sycl::range<1> few(64), rounded(100003);
  const sycl::nd_range<1> tiles(64, 64);
  q.submit([](handler &h) { h.host_task([] { host_runs += 1; }); });
  q.parallel_for(few, Scale{v});
  q.parallel_for(rounded, Scale{v + 1});
  q.parallel_for(few, [=](sycl::id<1> at) { v[at] = 1; });
  q.parallel_for(rounded, [=](sycl::id<1> at) { v[at] = 2; });
  q.parallel_for<class Named>(rounded, [=](sycl::id<1> at) { v[at] = 3; });
  q.parallel_for(tiles, Tile{v});
  q.single_task(Reset{v});
  q.submit([&](handler &h) { h.single_task(Reset{v + 1}); });
  ex::parallel_for(q, few, Scale{v + 2});
  ex::nd_launch(q, tiles, Tile{v + 1});
  ex::single_task(q, Reset{v + 2});
  q.submit([](handler &h) { h.host_task([](const sycl::interop_handle &) { host_runs += 2; }); });
  q.memcpy(v + 100, v, 64);
  q.copy(v, v + 200, 16);
  q.memset(v + 300, 0, 64);
  q.fill(v + 400, 7, 16);
  ex::memcpy(q, v + 500, v, 64);
  q.submit([&](handler &h) { h.memcpy(v + 600, v, 64); });
  ex::submit(q, [](handler &h) { h.host_task([] { host_runs += 4; }); });
}

static void add(Graph &g, int *v) {
  const sycl::range<1> few(64), rounded(100003);
  const sycl::nd_range<1> tiles(64, 64);
  std::optional<ex::node> last;
  const auto next = [&](ex::node node) {
    if (last) g.make_edge(*last, node);
    last = node;
  };
  next(g.add([](handler &h) { h.host_task([] { host_runs += 8; }); }));
  next(g.add([](handler &h) { h.host_task([] { host_runs += 16; }); }));
  next(g.add([&](handler &h) { h.parallel_for(few, Scale{v + 3}); }));
  next(g.add([&](handler &h) { h.parallel_for(rounded, Scale{v + 4}); }));
  next(g.add([&](handler &h) { h.single_task([=] { *v = 4; }); }));
  next(g.add([&](handler &h) { ex::nd_launch(h, tiles, Tile{v + 2}); }));
  next(g.add([](handler &h) { h.host_task([] { host_runs += 32; }); }));
  next(g.add([&](handler &h) { h.memcpy(v + 700, v, 64); }));
  next(g.add([&](handler &h) { h.fill(v + 800, 7, 16); }));
  next(g.add([](handler &h) { h.host_task([] { host_runs += 64; }); }));
}

// What the program throws, or SYCL does, must still arrive.
static void throwing(sycl::queue &q) {
  Graph graph(q);
  try {
    graph.add([](handler &) { throw std::runtime_error("from add"); });
  } catch (const std::runtime_error &error) {
    puts(error.what());
  }
  graph.add([](handler &h) { h.host_task([] { throw std::runtime_error("from a host task"); }); });
  q.ext_oneapi_graph(graph.finalize());
  q.wait_and_throw();
}

static void print_errors(const sycl::exception_list &errors) {
  for (const auto &error : errors) {
    try {
      std::rethrow_exception(error);
    } catch (const std::runtime_error &thrown) {
      puts(thrown.what());
    }
  }
}

int main(int, char **argv) {
  sycl::queue queue(print_errors, sycl::property::queue::in_order{});
  int *values = sycl::malloc_shared<int>(200000, queue);
  const std::string how = argv[1];
  if (how == "throwing") return throwing(queue), 0;
  Graph graph(queue);
  if (how == "recorded") {
    graph.begin_recording(queue);
    record(queue, values);
    graph.end_recording();
  } else {
    add(graph, values);
  }
  auto exec = graph.finalize();
  for (int launch = 0; launch < 5; launch++) queue.ext_oneapi_graph(exec).wait();
  for (int launch = 0; launch < 35; launch++) ex::execute_graph(queue, exec);
  queue.wait();
  printf("%d\n", host_runs);
}
