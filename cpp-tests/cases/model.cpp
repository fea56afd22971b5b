// What the model makes of graphs whose calls fail, or whose objects go in an unusual order.
#include <algorithm>
#include <cpp-tests/src/bridge.rs.h>
#include <gtest/gtest.h>
#include <optional>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/sycl.hpp>
#include <ur_api.h>

struct Produce {
  void operator()() const {}
};

struct Consume {
  void operator()() const {}
};

namespace {

namespace experimental = sycl::ext::oneapi::experimental;
using Modifiable = experimental::command_graph<experimental::graph_state::modifiable>;
using Executable = experimental::command_graph<experimental::graph_state::executable>;

Modifiable pair_of_nodes(const sycl::queue &queue) {
  Modifiable graph(queue);
  auto first = graph.add([](sycl::handler &handler) { handler.single_task(Produce{}); });
  graph.add([](sycl::handler &handler) { handler.single_task(Consume{}); },
            {experimental::property::node::depends_on(first)});
  return graph;
}

class Model : public testing::Test {
protected:
  sycl::queue queue;
  size_t earlier_graphs = graphs().size();

  void TearDown() override { EXPECT_TRUE(calls_were_as_expected()); }

  // Each as "edges, launches, failed launches".
  std::vector<std::string> new_graphs() const {
    std::vector<std::string> texts;
    const auto all = graphs();
    for (size_t index = earlier_graphs; index < all.size(); index++) {
      std::string text = std::to_string(all[index].names.size()) + " nodes, ";
      for (const Edge &edge : all[index].edges)
        text += std::string(edge.from) + " > " + std::string(edge.to) + ", ";
      texts.push_back(text + std::to_string(all[index].launches) + " launched, " +
                      std::to_string(all[index].failed_launches) + " failed");
    }
    return texts;
  }

  static std::string pair_launched(int launches, int failed = 0) {
    return "2 nodes, Produce > Consume, " + std::to_string(launches) + " launched, " +
           std::to_string(failed) + " failed";
  }
};

TEST_F(Model, FailedAppendLeavesNoGraphAndSpoilsNoLaterOne) {
  auto graph = pair_of_nodes(queue);
  expect_calls("urCommandBufferAppendKernelLaunchExp", 1, UR_RESULT_SUCCESS);
  expect_calls("urCommandBufferAppendKernelLaunchExp", 1, UR_RESULT_ERROR_OUT_OF_RESOURCES);
  expect_calls("urCommandBufferAppendKernelLaunchExp", 2, UR_RESULT_SUCCESS);
  EXPECT_THROW((void)graph.finalize(), sycl::exception);
  EXPECT_TRUE(new_graphs().empty());
  auto exec = graph.finalize();
  queue.ext_oneapi_graph(exec).wait();
  EXPECT_EQ(new_graphs(), std::vector{pair_launched(1)});
}

TEST_F(Model, FailedFinalizeLeavesNoGraph) {
  expect_calls("urCommandBufferFinalizeExp", 1, UR_RESULT_ERROR_OUT_OF_RESOURCES);
  EXPECT_THROW((void)pair_of_nodes(queue).finalize(), sycl::exception);
  EXPECT_TRUE(new_graphs().empty());
}

TEST_F(Model, FailedLaunchIsNoLaunch) {
  auto exec = pair_of_nodes(queue).finalize();
  expect_calls("urEnqueueCommandBufferExp", 1, UR_RESULT_ERROR_OUT_OF_RESOURCES);
  expect_calls("urEnqueueCommandBufferExp", 1, UR_RESULT_SUCCESS);
  EXPECT_THROW(queue.ext_oneapi_graph(exec), sycl::exception);
  queue.ext_oneapi_graph(exec).wait();
  EXPECT_EQ(new_graphs(), std::vector{pair_launched(1, 1)});
}

TEST_F(Model, EachFinalizeGivesAGraphWithItsOwnLaunches) {
  auto graph = pair_of_nodes(queue);
  auto first = graph.finalize(), second = graph.finalize();
  for (auto *exec : {&second, &first, &second}) queue.ext_oneapi_graph(*exec).wait();
  EXPECT_EQ(new_graphs(), (std::vector{pair_launched(1), pair_launched(2)}));
}

TEST_F(Model, NoOrderOfDestructionMergesGraphs) {
  std::string order = "egq";
  std::vector<std::string> expected;
  do {
    std::optional<sycl::queue> own(std::in_place);
    std::optional<Modifiable> graph(pair_of_nodes(*own));
    std::optional<Executable> exec(graph->finalize());
    expected.push_back(pair_launched(static_cast<int>(expected.size()) + 1));
    for (size_t launch = 0; launch < expected.size(); launch++) own->ext_oneapi_graph(*exec);
    for (const char next : order)
      next == 'e' ? exec.reset() : next == 'g' ? graph.reset() : own.reset();
  } while (std::next_permutation(order.begin(), order.end()));
  EXPECT_EQ(new_graphs(), expected);
}

TEST_F(Model, TheScriptNoticesTooFewAndTooManyCalls) {
  for (const size_t times : {1, 3}) {
    expect_calls("urCommandBufferAppendKernelLaunchExp", times, UR_RESULT_SUCCESS);
    (void)pair_of_nodes(queue).finalize();
    EXPECT_FALSE(calls_were_as_expected());
  }
}

} // namespace
