// Which notifications each way of making a node raises.
#include "notifications.h"
#include <gtest/gtest.h>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/sycl.hpp>
#include <xpti/xpti_data_types.h>

class Doubling;
class Halving;

namespace {

using sycl::ext::oneapi::experimental::command_graph;

sycl::detail::code_location inside(const char *function) { return {"caller.cpp", function, 8, 13}; }

class NodeCreation : public testing::Test {
protected:
  sycl::queue queue;

  void SetUp() override {
    resetReceivedNotifications();
    addAnalyzedTraceType(xpti::trace_node_create);
  }

  void TearDown() override { clearAnalyzedTraceTypes(); }

  static void watch_tasks() {
    addAnalyzedTraceType(xpti::trace_task_begin);
    addAnalyzedTraceType(xpti::trace_task_end);
  }

  static void expect_next(uint16_t expected_kind, const char *part) {
    uint16_t kind = 0;
    std::string message;
    ASSERT_TRUE(queryReceivedNotifications(kind, message)) << "none for " << part;
    EXPECT_EQ(kind, expected_kind);
    EXPECT_NE(message.find(part), std::string::npos) << message;
  }

  static void expect_node_and_task(const char *part) {
    for (const uint16_t kind :
         {xpti::trace_node_create, xpti::trace_task_begin, xpti::trace_task_end})
      expect_next(kind, part);
  }

  static void expect_no_more() {
    uint16_t kind = 0;
    std::string message;
    EXPECT_FALSE(queryReceivedNotifications(kind, message)) << message;
  }

  void submit_with_accessor() {
    sycl::buffer<int> buffer(4);
    queue.submit([&](sycl::handler &handler) {
      const sycl::accessor values(buffer, handler);
      handler.parallel_for<Doubling>(4, [=](sycl::id<1> index) { values[index] *= 2; });
    });
  }

  static void empty_kernel(sycl::handler &handler) {
    handler.single_task([] {});
  }
};

TEST_F(NodeCreation, SubmissionWithAccessorHasItsKernelsName) {
  submit_with_accessor();
  expect_next(xpti::trace_node_create, "Doubling");
}

TEST_F(NodeCreation, ShortcutWithoutAccessorHasItsKernelsName) {
  queue.parallel_for<Halving>(4, [](sycl::id<1>) {});
  expect_next(xpti::trace_node_create, "Halving");
  expect_no_more();
}

TEST_F(NodeCreation, UsersCodeLocationNamesTheNode) {
  const sycl::detail::tls_code_loc_t location(inside("solve"));
  submit_with_accessor();
  expect_next(xpti::trace_node_create, "solve");
}

TEST_F(NodeCreation, CopyIsAMemoryTransfer) {
  char *memory = sycl::malloc_device<char>(16, queue);
  queue.memcpy(memory, memory + 8, 8).wait();
  expect_next(xpti::trace_node_create, "memory_transfer_node");
  sycl::free(memory, queue);
}

TEST_F(NodeCreation, MemsetIsAMemoryTransfer) {
  char *memory = sycl::malloc_device<char>(16, queue);
  queue.memset(memory, 0, 16).wait();
  expect_next(xpti::trace_node_create, "memory_transfer_node");
  sycl::free(memory, queue);
}

TEST_F(NodeCreation, RecordedNodeAppearsWhenTheGraphIsFinalized) {
  watch_tasks();
  command_graph graph(queue);
  graph.begin_recording(queue);
  {
    const sycl::detail::tls_code_loc_t location(inside("record_step"));
    queue.submit(empty_kernel);
  }
  graph.end_recording();
  expect_no_more();
  (void)graph.finalize();
  expect_node_and_task("record_step");
  expect_no_more();
}

TEST_F(NodeCreation, AddedNodesAppearInTheOrderOfTheirEdge) {
  watch_tasks();
  command_graph graph(queue);
  const auto add_inside = [&](const char *function) {
    const sycl::detail::tls_code_loc_t location(inside(function));
    return graph.add(empty_kernel);
  };
  auto first = add_inside("add_first"), second = add_inside("add_second");
  graph.make_edge(first, second);
  (void)graph.finalize();
  expect_node_and_task("add_first");
  expect_node_and_task("add_second");
  expect_no_more();
}

} // namespace
