// cases NAME LAUNCHES: one use of CUDA for each name.
#include "common.cuh"
#include <csignal>
#include <map>
#include <thread>

__global__ void prepare(int *data) { spin(20), data[0] += 1; }
__global__ void left(int *data) { spin(50), data[1] += 1; }
template <int US> __global__ void right(int *data) { spin(US), data[2] += 1; }
__global__ void finish(int *data, int step) { spin(10), data[3] = step; }
__global__ void repeat_thrice(cudaGraphConditionalHandle loop, int *data) {
  cudaGraphSetConditional(loop, ++data[4] % 3 != 0);
}
// It touches no memory, whose place would change its time from run to run.
__global__ void link_of_chain(int *data, int value) {
  if (value < 0) *data = value;
}

static int *data, *result, launches;
static cudaStream_t stream;

static void print_result() {
  CHECK(cudaMemcpy(result, data, 32, cudaMemcpyDeviceToHost));
  printf("%d %d %d %d %d\n", result[0], result[1], result[2], result[3], result[4]);
}

static void diamond() {
  cudaStream_t side = new_stream();
  cudaGraph_t graph = capture(stream, [&] {
    nvtxRangePushA("step");
    CHECK(cudaMemsetAsync(data + 8, 0, 64, stream));
    prepare<<<1, 1, 0, stream>>>(data); // captured
    order(stream, side);
    nvtxRangePushA("branches");
    left<<<1, 1, 0, stream>>>(data);
    right<200><<<1, 1, 0, side>>>(data);
    nvtxRangePop();
    order(side, stream);
    finish<<<1, 1, 0, stream>>>(data, 0);
    CHECK(cudaMemcpyAsync(result, data, 16, cudaMemcpyDeviceToHost, stream));
    nvtxRangePop();
  });
  cudaGraphExec_t exec = instantiate(graph);
  cudaGraphNode_t nodes[6];
  size_t count = 6;
  CHECK(cudaGraphGetNodes(graph, nodes, &count));
  for (int launch = 0; launch < launches; launch++) {
    void *arguments[] = {static_cast<void *>(&data), &launch};
    const cudaKernelNodeParams changed = {
        reinterpret_cast<void *>(finish), dim3(1), dim3(1), 0, arguments, nullptr};
    if (launch % 10 == 9) CHECK(cudaGraphExecKernelNodeSetParams(exec, nodes[4], &changed));
    if (launch == 2 || launch == 3) CHECK(cudaGraphNodeSetEnabled(exec, nodes[2], launch == 3));
    run(exec, stream);
  }
  left<<<1, 1>>>(data);
  print_result();
}

static void nested() {
  cudaGraph_t child = capture(stream, [] {
    CHECK(cudaMemsetAsync(data + 8, 0, 64, stream));
    left<<<1, 1, 0, stream>>>(data);
  });
  cudaGraph_t graph = capture(stream, [] {
    void *memory;
    CHECK(cudaMallocAsync(&memory, 64, stream));
    prepare<<<1, 1, 0, stream>>>(data);
    CHECK(cudaLaunchHostFunc(stream, [](void *) {}, nullptr));
    CHECK(cudaFreeAsync(memory, stream));
  });
  cudaGraphNode_t nodes[5];
  size_t count = 4;
  CHECK(cudaGraphGetNodes(graph, nodes, &count));
  CHECK(cudaGraphAddChildGraphNode(&nodes[4], graph, &nodes[3], 1, child));
  run(instantiate(graph), stream, launches);
  print_result();
}

static void conditional() {
  cudaGraph_t graph = capture(stream, [] { prepare<<<1, 1, 0, stream>>>(data); });
  cudaGraphNode_t first, loop;
  size_t count = 1;
  CHECK(cudaGraphGetNodes(graph, &first, &count));
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
  cudaConditionalNodeParams &condition = parameters.conditional;
  CHECK(cudaGraphConditionalHandleCreate(&condition.handle, graph, 1, cudaGraphCondAssignDefault));
  condition.type = cudaGraphCondTypeWhile, condition.size = 1;
  CHECK(cudaGraphAddNode(&loop, graph, &first, nullptr, 1, &parameters));
  cudaGraph_t body = condition.phGraph_out[0];
  CHECK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal));
  left<<<1, 1, 0, stream>>>(data);
  CHECK(cudaMemsetAsync(data + 8, 0, 64, stream));
  repeat_thrice<<<1, 1, 0, stream>>>(condition.handle, data);
  CHECK(cudaStreamEndCapture(stream, &body));
  cudaGraphExec_t exec = instantiate(graph);
  for (int launch = 0; launch < launches; launch++) CHECK(cudaGraphLaunch(exec, stream));
  CHECK(cudaStreamSynchronize(stream));
  print_result();
}

static cudaGraphExec_t chain_of(int kernels, cudaStream_t own) {
  return instantiate(capture(own, [&] {
    CHECK(cudaMemsetAsync(data + 8, 0, 4, own));
    for (int link = 0; link < kernels; link++) link_of_chain<<<1, 1, 0, own>>>(data, link);
    CHECK(cudaMemcpyAsync(result, data, 4, cudaMemcpyDeviceToHost, own));
  }));
}

// Prints a launch's mean time on the host's clock, and then its median between two CUDA events.
static void chain() {
  cudaGraphExec_t exec = chain_of(256, stream);
  run(exec, stream);
  const double start = now_us();
  run(exec, stream, launches);
  const double mean = (now_us() - start) / launches;
  cudaEvent_t before, after;
  CHECK(cudaEventCreate(&before));
  CHECK(cudaEventCreate(&after));
  std::vector<double> times(100);
  for (double &time : times) {
    float ms;
    CHECK(cudaEventRecord(before, stream));
    CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaEventRecord(after, stream));
    CHECK(cudaEventSynchronize(after));
    CHECK(cudaEventElapsedTime(&ms, before, after));
    time = ms * 1e3;
  }
  printf("times %f %f\n", mean, median(times));
  fflush(stdout);
}

// Each thread builds graphs, launches them, and runs other work in between.
static void threads() {
  std::vector<std::thread> all(4);
  for (size_t index = 0; index < all.size(); index++) {
    all[index] = std::thread([index] {
      cudaStream_t own = new_stream();
      for (int graph = 0; graph < 10; graph++) {
        cudaGraphExec_t exec = chain_of(5 + graph + 10 * static_cast<int>(index), own);
        for (int launch = 0; launch < launches; launch++) {
          CHECK(cudaGraphLaunch(exec, own));
          finish<<<1, 1, 0, own>>>(data, 1);
          CHECK(cudaMemsetAsync(data + 9, 0, 4, own));
        }
        CHECK(cudaStreamSynchronize(own));
        CHECK(cudaGraphExecDestroy(exec));
      }
    });
  }
  for (std::thread &thread : all) thread.join();
}

static void killed() {
  run(instantiate(capture(stream,
                          [] {
                            prepare<<<1, 1, 0, stream>>>(data);
                            right<1000><<<1, 1, 0, stream>>>(data); // a millisecond
                          })),
      stream, launches);
  raise(SIGKILL);
}

int main(int, char **arguments) {
  const std::map<std::string, void (*)()> cases = {
      {"diamond", diamond}, {"nested", nested},   {"conditional", conditional},
      {"chain", chain},     {"threads", threads}, {"killed", killed}};
  launches = number(arguments[2]), data = new_memory(4096), stream = new_stream();
  CHECK(cudaMallocHost(&result, 64));
  cases.at(arguments[1])();
}
