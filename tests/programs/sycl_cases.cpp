// SYCL graphs of many kinds. The first argument picks one. Each prints the sum of the tags that
// ran.
#include <dlfcn.h>
#include <map>
#include <optional>
#include <sim_gpu.h>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/sycl.hpp>
#include <thread>

namespace experimental = sycl::ext::oneapi::experimental;
using Graph = experimental::command_graph<experimental::graph_state::modifiable>;
using Exec = experimental::command_graph<experimental::graph_state::executable>;
using After = experimental::property::node::depends_on;

// Each tag has a place of its own, so that steps may run at once.
struct Step {
  int *sums;
  int tag;
  void operator()() const { sums[tag] += tag; }
};

extern "C" void twin_Step(const Step *step, SimDispatch *dispatch) {
  (*step)();
  dispatch->tag = step->tag;
  dispatch->duration_ns = 1000 + 200 * static_cast<uint64_t>(step->tag);
}

// A kernel's arguments are set and then appended in separate calls, so two threads that finalize at
// once need a kernel each.
struct OtherStep : Step {};
static thread_local bool is_other_thread;

extern "C" void twin_OtherStep(const Step *step, SimDispatch *dispatch) {
  twin_Step(step, dispatch);
}

extern "C" void twin_Writer(const void *, SimDispatch *) {}
extern "C" void twin_Reader(const void *, SimDispatch *) {}

constexpr int most_tags = 256;
static int *sums;

static auto step(int tag) {
  return [tag](sycl::handler &handler) {
    if (is_other_thread)
      handler.single_task(OtherStep{{sums, tag}});
    else
      handler.single_task(Step{sums, tag});
  };
}

static void launch(sycl::queue &queue, Exec &exec, int times) {
  while (times-- > 0) queue.ext_oneapi_graph(exec);
  queue.wait();
}

// Fifty nodes from one line: the one with tag first + n depends on that with first + n / 2.
static Graph added_tree(const sycl::queue &queue, int first) {
  Graph graph(queue);
  std::vector<experimental::node> nodes;
  for (int index = 0; index < 50; index++) {
    nodes.push_back(graph.add(step(first + index)));
    if (index > 0) graph.make_edge(nodes[index / 2], nodes[index]);
  }
  return graph;
}

static void recorded(sycl::queue &queue) {
  Graph graph(queue);
  sycl::queue other(queue.get_context(), queue.get_device());
  graph.begin_recording({queue, other});
  std::vector<sycl::event> events;
  for (int index = 0; index < 50; index++) {
    const auto after = index > 0 ? std::vector{events[index / 2]} : events;
    events.push_back((index % 3 ? queue : other).single_task(after, Step{sums, index}));
  }
  graph.end_recording();
  auto exec = graph.finalize();
  launch(queue, exec, 3);
}

static void added(sycl::queue &queue, int first = 0) {
  auto exec = added_tree(queue, first).finalize();
  launch(queue, exec, 3);
}

static void threads(sycl::queue &queue) {
  const auto work = [&](int first) {
    is_other_thread = first > 0;
    sycl::queue own(queue.get_context(), queue.get_device(), sycl::property::queue::in_order{});
    for (int round = 0; round < 4; round++) added(own, first);
  };
  std::thread other(work, 50);
  work(0);
  other.join();
}

static void updated(sycl::queue &queue) {
  auto exec = added_tree(queue, 0).finalize(experimental::property::graph::updatable{});
  launch(queue, exec, 1);
  exec.update(added_tree(queue, 50));
  launch(queue, exec, 2);
}

static void dynamic(sycl::queue &queue) {
  Graph graph(queue);
// The constructor that replaces this one is not in these releases.
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
  experimental::dynamic_parameter tag(graph, 1);
  auto node = graph.add([&](sycl::handler &handler) {
    handler.set_arg(1, tag);
    step(1)(handler);
  });
  graph.add(step(2));
  auto exec = graph.finalize(experimental::property::graph::updatable{});
  launch(queue, exec, 1);
  tag.update(3);
  exec.update(node);
  launch(queue, exec, 1);
}

// A chain through every kind of node, recorded from an in-order queue.
static void kinds(sycl::queue &unordered) {
  sycl::queue queue(unordered.get_context(), unordered.get_device(),
                    sycl::property::queue::in_order{});
  auto *wide = sycl::malloc_device<int64_t>(8, queue);
  Graph inner(queue), graph(queue);
  inner.add(step(2));
  auto inner_exec = inner.finalize();
  graph.begin_recording(queue);
  queue.submit(step(1));
  queue.fill(wide, int64_t{0x0102030405060708}, 4);
  queue.ext_oneapi_submit_barrier();
  queue.memcpy(wide + 4, wide, 4 * sizeof *wide);
  queue.ext_oneapi_graph(inner_exec);
  graph.end_recording();
  auto exec = graph.finalize();
  launch(queue, exec, 2);
  int64_t last = 0;
  queue.memcpy(&last, wide + 7, sizeof last).wait();
  if (last != 0x0102030405060708) exit(1);
}

static void buffers(sycl::queue &queue) {
  sycl::buffer<int> buffer(4);
  const auto write = [&](sycl::handler &handler) {
    const sycl::accessor values(buffer, handler, sycl::write_only);
    handler.single_task<class Writer>([=] { values[0] = 1; });
  };
  const auto read = [&](sycl::handler &handler) {
    const sycl::accessor values(buffer, handler);
    handler.single_task<class Reader>([=] { values[1] = values[0]; });
  };
  queue.submit(write);
  queue.submit(read).wait();
  Graph graph(queue, {experimental::property::graph::assume_buffer_outlives_graph{}});
  graph.add(write);
  graph.add(read);
  auto exec = graph.finalize();
  launch(queue, exec, 2);
}

// Tag 1, a host task, tags 2 and 3 side by side, another host task, and tag 4.
static void host_tasks(sycl::queue &queue) {
  Graph graph(queue);
  const auto on_host = [](sycl::handler &handler) { handler.host_task([] { sums[0] += 100; }); };
  auto first_host = graph.add(on_host, {After(graph.add(step(1)))});
  auto left = graph.add(step(2), {After(first_host)}),
       right = graph.add(step(3), {After(first_host)});
  graph.add(step(4), {After(graph.add(on_host, {After(left, right)}))});
  auto exec = graph.finalize();
  launch(queue, exec, 3);
  queue.submit(on_host).wait();
}

static void chain_of_seven(sycl::queue &queue) {
  Graph graph(queue);
  auto last = graph.add(step(1));
  for (int tag = 2; tag <= 7; tag++) last = graph.add(step(tag), {After(last)});
  auto exec = graph.finalize();
  launch(queue, exec, 30);
}

// Twice, side by side: a kernel, a host task of `ms`, and a kernel.
static void two_roots(sycl::queue &queue, double ms) {
  Graph graph(queue);
  const auto pause = [ms](sycl::handler &handler) {
    handler.host_task(
        [ms] { std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(ms)); });
  };
  for (const int tag : {1, 3})
    graph.add(step(tag + 1), {After(graph.add(pause, {After(graph.add(step(tag)))}))});
  auto exec = graph.finalize();
  launch(queue, exec, 20);
}

template <typename... Arguments> static void hip(const char *name, Arguments... arguments) {
  void *function = dlsym(dlopen("libamdhip64.so.6", RTLD_LAZY), name);
  if (reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) != 0) exit(99);
}

// With a hipGraph of its own, and with the first try at a submission and a launch made to fail.
static void mixed(sycl::queue &queue) {
  using Expect = bool(const char *, size_t, unsigned);
  auto *expect =
      reinterpret_cast<Expect *>(dlsym(dlopen("libmock_ur.so", RTLD_LAZY), "mock_ur_expect"));
  auto exec = added_tree(queue, 0).finalize();
  const auto fail_once = [&](const char *name, size_t later_calls, auto attempt) {
    expect(name, 1, UR_RESULT_ERROR_OUT_OF_RESOURCES);
    expect(name, later_calls, UR_RESULT_SUCCESS);
    try {
      attempt();
      exit(1);
    } catch (const sycl::exception &error) {
      fprintf(stderr, "as planned: %s\n", error.what());
    }
  };
  fail_once("urEnqueueCommandBufferExp", 2, [&] { queue.ext_oneapi_graph(exec); });
  fail_once("urEnqueueKernelLaunch", 1, [&] { queue.submit(step(61)); });

  void *memory = sycl::malloc_device(64, queue), *stream, *graph, *own;
  hip("hipStreamCreate", &stream);
  hip("hipMemsetAsync", memory, 0, size_t{64}, stream);
  hip("hipStreamBeginCapture", stream, 0);
  hip("hipMemsetAsync", memory, 0, size_t{64}, stream);
  hip("hipStreamEndCapture", stream, &graph);
  hip("hipGraphInstantiateWithFlags", &own, graph, uint64_t{0});
  for (int round = 0; round < 2; round++) {
    hip("hipGraphLaunch", own, stream);
    launch(queue, exec, 1);
  }
  hip("hipStreamSynchronize", stream);
  queue.single_task(Step{sums, 60}).wait();
}

// Static objects that end after main, in the order that `order` spells by their first letters.
static void statics(sycl::queue &queue, const std::string &order) {
  static struct Leftovers {
    std::string order;
    std::optional<sycl::queue> queue;
    std::optional<Graph> graph;
    std::optional<Exec> exec;
    ~Leftovers() {
      for (const char next : order)
        next == 'e' ? exec.reset() : next == 'g' ? graph.reset() : queue.reset();
    }
  } left;
  added(queue);
  left.order = order;
  left.graph = added_tree(left.queue.emplace(queue.get_context(), queue.get_device()), 50);
  launch(*left.queue, left.exec.emplace(left.graph->finalize()), 1);
}

int main(int, char **argv) {
  sycl::queue queue;
  sums = sycl::malloc_host<int>(most_tags, queue);
  std::fill_n(sums, most_tags, 0);
  const std::map<std::string, std::function<void(sycl::queue &)>> cases = {
      {"recorded", recorded},
      {"added", [](sycl::queue &queue) { added(queue); }},
      {"threads", threads},
      {"updated", updated},
      {"dynamic", dynamic},
      {"kinds", kinds},
      {"buffers", buffers},
      {"host_tasks", host_tasks},
      {"two_roots", [&](sycl::queue &queue) { two_roots(queue, std::stod(argv[2])); }},
      {"chain", chain_of_seven},
      {"mixed", mixed},
      {"statics", [&](sycl::queue &queue) { statics(queue, argv[2]); }}};
  cases.at(argv[1])(queue);
  printf("sum %d\n", std::accumulate(sums, sums + most_tags, 0));
}
