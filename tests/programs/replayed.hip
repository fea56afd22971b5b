// Programs to record: `replayed CASE`. Each prints a digest of its results.
#include "compiling.h"
#include "replayed_host.h"
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <hip/hip_ext.h>
#include <map>
#include <numeric>
#include <thread>
#include <unistd.h>

__global__ void scale(const int *in, int *out, int length, int factor, int *total) {
  *out = *in * factor + length + *total;
}
__global__ void add(Span to, PackedSpan from) { *to.values += *from.values; }
__global__ void scribble(int *values) { *values = -1; }
__device__ int table[count];

namespace {

void launch(const int *in, int *out, int factor, hipStream_t stream = nullptr) {
  scale<<<1, 64, 0, stream>>>(in, out, count, factor, nullptr);
}

struct Scale {
  ScaleArguments it;
  void *list[5] = {static_cast<void *>(&it.in), static_cast<void *>(&it.out), &it.length,
                   &it.factor, static_cast<void *>(&it.total)};
  hipKernelNodeParams node{dim3(64), nullptr, reinterpret_cast<void *>(scale), dim3(1), list, 0};

  Scale(const int *in, int *out, int factor) : it{in, out, count, factor, nullptr} {}
};

void plain() {
  int *in = uploaded(7), *out = on_device(2 * bytes), *total = uploaded(0);
  launch(in, out, 3);
  scale<<<1, 64>>>(in, out + count, count, 5, total + 9);
  download(out), download(out + count), download(total);
  CHECK(hipFree(in));
}

void structures() {
  int *to = uploaded(1), *values = uploaded(500);
  add<<<1, 64>>>(Span{count - 3, to + 3}, PackedSpan{1, values + 1});
  download(to);
}

void boxes() {
  Ints source = from(3, 4UL * count), back(4UL * count);
  void *rows;
  size_t pitch;
  CHECK(hipMallocPitch(&rows, &pitch, 100, 16));
  CHECK(hipMemset2D(rows, pitch, 0x11, 100, 16));
  CHECK(hipMemcpy2D(rows, pitch, source.data(), 200, 60, 12, hipMemcpyHostToDevice));
  CHECK(hipMemcpy2D(back.data(), 128, rows, pitch, 100, 16, hipMemcpyDeviceToHost));
  use(back.data());

  hipPitchedPtr box;
  CHECK(hipMalloc3D(&box, {64, 8, 4}));
  CHECK(hipMemset3D(box, 0x22, {64, 8, 4}));
  hipMemcpy3DParms up{}, down{};
  up.srcPtr = {source.data(), 128, 128, 16}, up.srcPos = {8, 2, 1}, up.dstPtr = box;
  up.extent = {32, 4, 2}, up.kind = hipMemcpyHostToDevice;
  CHECK(hipMemcpy3D(&up));
  down.srcPtr = box, down.dstPtr = {back.data(), 128, 128, 16}, down.dstPos = {4, 1, 1};
  down.extent = {64, 8, 4}, down.kind = hipMemcpyDeviceToHost;
  CHECK(hipMemcpy3D(&down));
  use(back.data(), back.size());

  int *filled = on_device();
  CHECK(hipMemsetD32(filled, 77, count));
  hip_Memcpy2D driver{};
  driver.srcMemoryType = hipMemoryTypeHost, driver.srcHost = source.data(), driver.srcPitch = 64;
  driver.dstMemoryType = hipMemoryTypeDevice, driver.dstDevice = filled, driver.dstPitch = 128;
  driver.srcY = 3, driver.WidthInBytes = 32, driver.Height = 8;
  CHECK(hipMemcpyParam2D(&driver));
  download(filled);
}

void kinds_of_memory() {
  int *symbol, *managed, *ordered;
  CHECK(hipMemcpyToSymbol(table, from(40).data(), bytes));
  CHECK(hipGetSymbolAddress(reinterpret_cast<void **>(&symbol), table));
  CHECK(hipMallocManaged(&managed, bytes));
  std::iota(managed, managed + count, 9);
  hipStream_t first = new_stream(), second = new_stream();
  hipEvent_t done;
  CHECK(hipEventCreate(&done));
  CHECK(hipMallocAsync(reinterpret_cast<void **>(&ordered), bytes, first));
  launch(managed, ordered, 2, first);
  CHECK(hipEventRecord(done, first));
  CHECK(hipStreamWaitEvent(second, done, 0));
  add<<<1, 64, 0, second>>>(Span{count, symbol}, PackedSpan{0, ordered});
  launch(symbol, managed, 3, second);
  CHECK(hipFreeAsync(ordered, second));
  while (hipStreamQuery(second) == hipErrorNotReady) usleep(200);
  use(managed);
  Ints back(count);
  CHECK(hipMemcpyFromSymbol(back.data(), table, bytes - 8, 8));
  use(back.data());
  CHECK(hipSetDevice(1));
  plain();
}

void ways_to_launch() {
  int *values = uploaded(1);
  Scale kernel(values, values, 3);
  hipFunction_t function;
  // Looked up, so that the other cases also run on a HIP that lacks it.
  const auto by_symbol =
      reinterpret_cast<decltype(&hipGetFuncBySymbol)>(dlsym(RTLD_DEFAULT, "hipGetFuncBySymbol"));
  CHECK(by_symbol(&function, kernel.node.func));
  CHECK(hipExtLaunchKernel(kernel.node.func, 1, 64, kernel.list, 0, nullptr, nullptr, nullptr, 0));
  CHECK(hipLaunchKernel_spt(kernel.node.func, 1, 64, kernel.list, 0, nullptr));
  CHECK(hipDeviceSynchronize());
  CHECK(hipExtModuleLaunchKernel(function, 64, 1, 1, 64, 1, 1, 0, nullptr, kernel.list, nullptr));
  CHECK(hipConfigureCall(1, 64));
  CHECK(hipSetupArgument(&kernel.it, sizeof kernel.it, 0));
  CHECK(hipLaunchByPtr(kernel.node.func));
  hipLaunchParams one{kernel.node.func, 1, 64, kernel.list, 0, new_stream()};
  CHECK(hipDeviceSynchronize());
  CHECK(hipExtLaunchMultiKernelMultiDevice(&one, 1, 0));
  CHECK(hipDeviceSynchronize());
  download(values);
}

void failures() {
  int *values = uploaded(1), *never;
  digest += hipMalloc(&never, 1UL << 50);
  digest += hipFree(static_cast<void *>(&never));
  digest += hipMemcpy(values, nullptr, bytes, hipMemcpyHostToDevice);
  scale<<<1, 4096>>>(values, values, count, 2, nullptr);
  digest += hipGetLastError();
  download(values);
}

// Copies in from `in`, scales twice, and copies out to `out`.
hipGraph_t captured(hipStream_t stream, int *in, int *out, int factor) {
  int *work = on_device();
  hipGraph_t graph;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
  CHECK(hipMemcpyAsync(work, in, bytes, hipMemcpyHostToDevice, stream));
  roctxRangePushA("layer");
  launch(work, work, factor, stream);
  roctxRangePop();
  add<<<1, 64, 0, stream>>>(Span{count / 2, work}, PackedSpan{0, work + count / 2});
  CHECK(hipMemcpyAsync(out, work, bytes, hipMemcpyDeviceToHost, stream));
  CHECK(hipStreamEndCapture(stream, &graph));
  return graph;
}

void run(hipGraphExec_t exec, hipStream_t stream, int *in, const int *out, int launches) {
  for (int step = 0; step < launches; step++) {
    std::iota(in, in + count, step);
    CHECK(hipGraphLaunch(exec, stream));
    CHECK(hipStreamSynchronize(stream));
    use(out);
  }
}

void captured_graph() {
  hipStream_t stream = new_stream();
  int *in = pinned(), *out = pinned(), *other_in = pinned(), *other_out = pinned();
  hipGraphExec_t exec = instantiate(captured(stream, in, out, 2));
  run(exec, stream, in, out, 30);
  hipGraphNode_t refused;
  hipGraphExecUpdateResult result;
  CHECK(hipGraphExecUpdate(exec, captured(stream, other_in, other_out, 7), &refused, &result));
  run(exec, stream, other_in, other_out, 10);
}

void explicit_graph() {
  Ints in(count), out(count), other_out(count);
  int *work = on_device(), *result = on_device();
  hipGraph_t graph = new_graph(), child = new_graph(), clone;
  hipGraphNode_t up, fill, kernel, nested, down, inner;
  const hipMemsetParams ones{result, 4, 1, 0, 1, count};
  Scale first(work, work, 2), second(work, result, 3), changed(work, work, 9);
  CHECK(hipGraphAddMemcpyNode1D(&up, graph, nullptr, 0, work, in.data(), bytes,
                                hipMemcpyHostToDevice));
  CHECK(hipGraphAddMemsetNode(&fill, graph, &up, 1, &ones));
  CHECK(hipGraphAddKernelNode(&kernel, graph, nullptr, 0, &first.node));
  CHECK(hipGraphAddDependencies(graph, &fill, &kernel, 1));
  CHECK(hipGraphAddKernelNode(&inner, child, nullptr, 0, &second.node));
  CHECK(hipGraphAddChildGraphNode(&nested, graph, &kernel, 1, child));
  CHECK(hipGraphAddMemcpyNode1D(&down, graph, &nested, 1, out.data(), result, bytes,
                                hipMemcpyDeviceToHost));
  hipStream_t stream = new_stream();
  hipGraphExec_t exec = instantiate(graph);
  run(exec, stream, in.data(), out.data(), 2);
  CHECK(hipGraphExecKernelNodeSetParams(exec, kernel, &changed.node));
  CHECK(hipGraphExecMemcpyNodeSetParams1D(exec, down, other_out.data(), result, bytes,
                                          hipMemcpyDeviceToHost));
  run(exec, stream, in.data(), other_out.data(), 2);
  CHECK(hipGraphNodeSetEnabled(exec, kernel, 0));
  run(exec, stream, in.data(), other_out.data(), 1);

  CHECK(hipGraphClone(&clone, graph));
  CHECK(hipGraphDestroy(graph));
  hipGraphNode_t nodes[8];
  size_t found = 8;
  CHECK(hipGraphGetNodes(clone, nodes, &found));
  changed.it.factor = 11;
  for (size_t index = 0; index < found; index++) {
    hipGraphNodeType type;
    CHECK(hipGraphNodeGetType(nodes[index], &type));
    if (type == hipGraphNodeTypeKernel)
      CHECK(hipGraphKernelNodeSetParams(nodes[index], &changed.node));
  }
  run(instantiate(clone), stream, in.data(), out.data(), 2);
}

void compiled() {
  const std::vector<char> code = compile_at_run_time(R"(__device__ int offsets[1024];
    extern "C" __global__ void compiled(const int *in, int *out, int length, int factor, int *total) {
      *out = *in * factor + length + *total + offsets[length];
    })");
  hipModule_t modules[2];
  CHECK(hipModuleLoadData(&modules[0], code.data()));
  CHECK(hipModuleLoad(&modules[1], "compiled.hsaco"));
  unlink("compiled.hsaco");
  for (hipModule_t module : modules) {
    hipFunction_t function;
    void *offsets;
    size_t size;
    CHECK(hipModuleGetFunction(&function, module, "compiled"));
    CHECK(hipModuleGetGlobal(&offsets, &size, module, "offsets"));
    CHECK(hipMemcpyHtoD(offsets, from(60).data(), size));
    int *values = on_device();
    Scale listed(static_cast<int *>(offsets), values, 2), buffered(values, values, 5);
    size = sizeof buffered.it;
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &buffered.it, HIP_LAUNCH_PARAM_BUFFER_SIZE,
                     &size, HIP_LAUNCH_PARAM_END};
    CHECK(hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, nullptr, listed.list, nullptr));
    CHECK(hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, extra));
    download(values);
    CHECK(hipModuleUnload(module));
  }
}

// Each has a slice of one pinned allocation, and memory of its own that it registers.
void threads() {
  int *all;
  CHECK(hipHostMalloc(&all, 4 * bytes));
  std::vector<std::thread> workers;
  workers.reserve(4);
  for (int number = 0; number < 4; number++)
    workers.emplace_back([number, in = all + static_cast<ptrdiff_t>(number) * count] {
      Ints out(2UL * count);
      int *own = out.data() + count / 2, *mapped;
      CHECK(hipHostRegister(own, bytes, hipHostRegisterMapped));
      CHECK(hipHostGetDevicePointer(reinterpret_cast<void **>(&mapped), own, 0));
      hipStream_t stream = new_stream();
      run(instantiate(captured(stream, in, own, number + 2)), stream, in, own, 10);
      own[3] = number;
      launch(mapped, mapped, 3, stream);
      CHECK(hipStreamSynchronize(stream));
      use(own);
      CHECK(hipHostUnregister(own));
    });
  for (std::thread &worker : workers) worker.join();
}

// HIP hands the freed memory out again, as the kernel left it.
void unwritten() {
  int *keeps_the_block = on_device(), *first = on_device();
  scribble<<<1, 64>>>(first);
  CHECK(hipFree(first));
  launch(on_device(), keeps_the_block, 2);
  download(keeps_the_block);
}

void writes_to_mapped_memory(bool is_in_flight) {
  int *mapped = pinned(), *out = on_device();
  for (int step = 1; step <= 100; step++) {
    if (!is_in_flight) mapped[0] = step;
    launch(mapped, out, 1);
    if (is_in_flight) mapped[0] = step;
    launch(mapped, out, 2);
    download(out);
  }
}

void unsupported() {
  plain();
  hipEvent_t event;
  hipIpcEventHandle_t handle;
  CHECK(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));
  CHECK(hipIpcGetEventHandle(&handle, event));
  CHECK(hipEventDestroy(event));
}

void repeated_copies() {
  const Ints same = from(0, 16 << 20);
  int *values = on_device(64 << 20);
  for (int copy = 0; copy < 100; copy++)
    CHECK(hipMemcpy(values, same.data(), 64 << 20, hipMemcpyHostToDevice));
}

// As a daemon does. The recorder's descriptor then becomes one of the program's.
void replaces_descriptors() {
  int *values = uploaded(1);
  FILE *own = fopen("own.txt", "w");
  for (int descriptor = 3; descriptor < 64; descriptor++) {
    char target[4096] = {};
    const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
    if (readlink(link.c_str(), target, sizeof target - 1) > 0 && strstr(target, "events.bin"))
      dup2(fileno(own), descriptor);
  }
  download(values);
}

} // namespace

int main(int, char **argv) {
  const std::map<std::string, void (*)()> cases = {
      {"plain", plain},
      {"structures", structures},
      {"boxes", boxes},
      {"memory", kinds_of_memory},
      {"launches", ways_to_launch},
      {"failures", failures},
      {"captured", captured_graph},
      {"explicit", explicit_graph},
      {"compiled", compiled},
      {"threads", threads},
      {"unwritten", unwritten},
      {"mapped", [] { writes_to_mapped_memory(false); }},
      {"in-flight", [] { writes_to_mapped_memory(true); }},
      {"unsupported", unsupported},
      {"repeated", repeated_copies},
      {"descriptors", replaces_descriptors},
      {"silent", [] { launch(uploaded(1), on_device(), 2), CHECK(hipDeviceSynchronize()); }},
      {"killed", [] { plain(), raise(SIGKILL); }},
      {"crash", [] { launch(uploaded(1), on_device(), -13), CHECK(hipDeviceSynchronize()); }},
  };
  cases.at(argv[1])();
  printf("%u\n", digest.load());
}
