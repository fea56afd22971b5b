// More programs to record: `replayed_more CASE`. Each prints a digest of its results.
#include "compiling.h"
#include "replayed_host.h"
#include <map>
#include <random>
#include <thread>

__global__ void scale(const int *in, int *out, int length, int factor, int *total) {
  *out = *in * factor + length + *total;
}
__global__ void lasting(const int *in, int *out, int length, int factor, int *total) {
  *out = *in * factor - length + *total;
}
__global__ void walk(const Link *first, int *out, int is_encoded) {
  *out = first->value + is_encoded;
}
__global__ void stage(unsigned *slots, int node) { slots[node]++; }
__global__ void sample(hipTextureObject_t texture, hipSurfaceObject_t surface, int *out) {
  *out = static_cast<void *>(texture) == surface;
}

namespace {

template <typename Work> hipGraph_t capture(hipStream_t stream, Work work) {
  hipGraph_t graph;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
  work();
  CHECK(hipStreamEndCapture(stream, &graph));
  return graph;
}

void run(hipGraphExec_t exec, hipStream_t stream) {
  CHECK(hipGraphLaunch(exec, stream)); // every launch
  CHECK(hipStreamSynchronize(stream));
}

// One kernel works across two mappings, and one of them then moves.
void virtual_memory() {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned, properties.location = {hipMemLocationTypeDevice, 0};
  const hipMemAccessDesc access{properties.location, hipMemAccessFlagsProtReadWrite};
  hipMemGenericAllocationHandle_t handles[2];
  int *all;
  CHECK(hipMemAddressReserve(reinterpret_cast<void **>(&all), 4 * bytes, 0, nullptr, 0));
  const auto map = [&](ptrdiff_t place, int handle) {
    CHECK(hipMemMap(all + place * count, bytes, 0, handles[handle], 0));
    CHECK(hipMemSetAccess(all + place * count, bytes, &access, 1));
    return all + place * count;
  };
  for (int part = 0; part < 2; part++) {
    CHECK(hipMemCreate(&handles[part], bytes, &properties, 0));
    CHECK(hipMemcpy(map(part, part), from(part * 70).data(), bytes, hipMemcpyHostToDevice));
  }
  hipStream_t stream = new_stream();
  run(instantiate(
          capture(stream, [&] { scale<<<1, 64, 0, stream>>>(all, all, 2 * count, 3, nullptr); })),
      stream);
  download(all);
  CHECK(hipMemUnmap(all + count, bytes));
  download(map(3, 1));
  for (const ptrdiff_t place : {0, 3}) CHECK(hipMemUnmap(all + place * count, bytes));
  for (auto handle : handles) CHECK(hipMemRelease(handle));
  CHECK(hipMemAddressFree(all, 4 * bytes));
}

void arrays() {
  constexpr size_t row = side * sizeof(int);
  const hipChannelFormatDesc format = hipCreateChannelDesc<int>();
  hipResourceDesc in{}, out{};
  CHECK(hipMallocArray(&in.res.array.array, &format, side, side));
  CHECK(hipMallocArray(&out.res.array.array, &format, side, side, hipArraySurfaceLoadStore));
  CHECK(hipMemcpy2DToArray(in.res.array.array, 0, 0, from(5, 2UL * count).data(), 2 * row, row,
                           side, hipMemcpyHostToDevice));
  const hipTextureDesc sampling{};
  hipTextureObject_t texture;
  hipSurfaceObject_t surface;
  CHECK(hipCreateTextureObject(&texture, &in, &sampling, nullptr));
  CHECK(hipCreateSurfaceObject(&surface, &out));
  int *doubled = on_device();
  sample<<<1, 64>>>(texture, surface, doubled);
  download(doubled);
  Ints back(count), source = from(9);
  CHECK(hipMemcpy2DFromArray(back.data(), row, out.res.array.array, 8, 1, row - 8, side - 1,
                             hipMemcpyDeviceToHost));
  if (back[0] != 2 * (5 + 2 * side + 2)) abort();
  CHECK(hipDestroyTextureObject(texture));
  CHECK(hipDestroySurfaceObject(surface));
  CHECK(hipFreeArray(in.res.array.array));

  hipMemcpy3DParms up{}, down{};
  CHECK(hipMalloc3DArray(&up.dstArray, &format, {16, 8, 8}, 0));
  up.srcPtr = {source.data(), 64, 16, 8}, up.extent = {16, 8, 8}, up.kind = hipMemcpyHostToDevice;
  down.srcArray = up.dstArray, down.dstPtr = {back.data(), 64, 16, 8}, down.extent = up.extent;
  down.kind = hipMemcpyDeviceToHost;
  CHECK(hipMemcpy3D(&up));
  CHECK(hipMemcpy3D(&down));
  if (back != source) abort();
}

void reverse(void *values) {
  std::reverse(static_cast<int *>(values), static_cast<int *>(values) + count);
}

// The GPU gets what they write with no wait between.
void host_functions() {
  int *values = uploaded(1), *staged = pinned();
  hipStream_t stream = new_stream();
  const auto through_host = [&](auto call_back) {
    CHECK(hipMemcpyAsync(staged, values, bytes, hipMemcpyDeviceToHost, stream));
    CHECK(call_back());
    CHECK(hipMemcpyAsync(values, staged, bytes, hipMemcpyHostToDevice, stream));
    scale<<<1, 64, 0, stream>>>(values, values, count, 3, nullptr);
  };
  const auto reversing = [&] { return hipLaunchHostFunc(stream, reverse, staged); };
  through_host(reversing);
  through_host([&] {
    return hipStreamAddCallback(
        stream, [](hipStream_t, hipError_t, void *own) { reverse(own); }, staged, 0);
  });
  hipGraph_t graph = capture(stream, [&] { through_host(reversing); });
  hipGraphExec_t exec = instantiate(graph);
  for (int launch = 0; launch < 3; launch++) run(exec, stream);
  download(values);

  hipGraphNode_t node;
  hipHostNodeParams given{reverse, staged}, found{};
  CHECK(hipGraphAddHostNode(&node, graph, nullptr, 0, &given));
  CHECK(hipGraphHostNodeGetParams(node, &found));
  if (found.fn != given.fn || found.userData != given.userData) abort();
}

// Each link is an allocation of its own.
const Link *linked(const Link *rest) {
  for (int value = 1; value <= 8; value++) {
    const Link link{rest, ~reinterpret_cast<uintptr_t>(rest), value};
    void *own = on_device(sizeof link);
    CHECK(hipMemcpy(own, &link, sizeof link, hipMemcpyHostToDevice));
    rest = static_cast<Link *>(own);
  }
  return rest;
}

void encoded_list() {
  int *out = uploaded(0);
  for (int round = 0; round < 2; round++) {
    const Link *first = linked(nullptr);
    walk<<<1, 64>>>(first, out, 1);
    download(out);
    for (Link link{first, 0, 0}; (first = link.next);) {
      CHECK(hipMemcpy(&link, first, sizeof link, hipMemcpyDeviceToHost));
      CHECK(hipFree(const_cast<Link *>(first)));
    }
  }
}

// Its last link is the host's, and no call is ever given that one.
void list() {
  auto *last = reinterpret_cast<Link *>(pinned());
  const Link *first = linked(last);
  int *out = uploaded(0);
  hipStream_t stream = new_stream();
  hipGraphExec_t exec =
      instantiate(capture(stream, [&] { walk<<<1, 64, 0, stream>>>(first, out, 0); }));
  for (last->value = 70; last->value < 72; last->value++) run(exec, stream), download(out);
}

// Two threads work one after the other, on their own. A third then takes the first one's result.
void turns() {
  int *values[] = {uploaded(1), uploaded(2)};
  hipStream_t streams[] = {new_stream(), new_stream(), new_stream()};
  for (int turn = 0; turn < 3; turn++)
    std::thread([own = values[turn % 2], stream = streams[turn],
                 kernel = turn < 2 ? lasting : scale] {
      kernel<<<1, 64, 0, stream>>>(own, own, count, 3, nullptr);
      CHECK(hipStreamSynchronize(stream));
    }).join();
  download(values[0]), download(values[1]);
}

// Each launch is captured anew, and takes its input from one of ten buffers.
void updates() {
  constexpr size_t length = 1 << 16;
  std::mt19937 random(1);
  int *inputs[10], *out = on_device(), *total = pinned();
  for (int *&input : inputs) {
    Ints noise(length);
    std::generate(noise.begin(), noise.end(), [&] { return static_cast<int>(random()); });
    CHECK(
        hipMemcpy(input = on_device(4 * length), noise.data(), 4 * length, hipMemcpyHostToDevice));
  }
  hipStream_t stream = new_stream();
  hipGraphExec_t exec = nullptr;
  for (int launch = 0; launch < 1000; launch++) {
    hipGraph_t graph = capture(stream, [&] {
      scale<<<1, 64, 0, stream>>>(inputs[launch % 10], out, count, 1, nullptr);
      scale<<<1, 64, 0, stream>>>(out, out, count, launch, total);
    });
    hipGraphNode_t refused = nullptr;
    hipGraphExecUpdateResult result;
    if (exec) CHECK(hipGraphExecUpdate(exec, graph, &refused, &result));
    run(exec = exec ? exec : instantiate(graph), stream);
    CHECK(hipGraphDestroy(graph));
    use(total, 1);
  }
}

void stages() {
  auto *slots = reinterpret_cast<unsigned *>(uploaded(0));
  hipStream_t stream = new_stream();
  hipGraphExec_t exec = instantiate(capture(stream, [&] {
    for (int node = 0; node < 137; node++) stage<<<1, 64, 0, stream>>>(slots, node);
    stage<<<1, 64, 0, stream>>>(slots, 137); // made wrong
    for (int node = 138; node < 200; node++) stage<<<1, 64, 0, stream>>>(slots, node);
  }));
  for (int launch = 0; launch < 60; launch++)
    run(exec, stream), download(reinterpret_cast<int *>(slots));
}

void cooperative() {
  int *values = uploaded(1), *total = nullptr, length = count, factor = 3;
  void *arguments[] = {static_cast<void *>(&values), static_cast<void *>(&values), &length, &factor,
                       static_cast<void *>(&total)};
  hipLaunchParams launch{reinterpret_cast<void *>(scale), 1, 64, arguments, 0, new_stream()};
  CHECK(hipLaunchCooperativeKernel(scale, 1, 64, arguments, 0, launch.stream));
  CHECK(hipLaunchCooperativeKernelMultiDevice(&launch, 1, 0));
  CHECK(hipStreamSynchronize(launch.stream));
  download(values);
}

void launches_of_hip_7() {
#if HIP_VERSION_MAJOR >= 7
  int *values = uploaded(1), *total = nullptr, length = count, factor = 3;
  void *arguments[] = {static_cast<void *>(&values), static_cast<void *>(&values), &length, &factor,
                       static_cast<void *>(&total)};
  const hipLaunchConfig_t configuration{1, 64, 0, new_stream(), nullptr, 0};
  CHECK(hipLaunchKernelExC(&configuration, reinterpret_cast<void *>(scale), arguments));
  const auto code = compile_at_run_time(R"(
    extern "C" __global__ void compiled(const int *in, int *out, int length, int factor, int *total) {
      *out = *in * factor + length + *total;
    })");
  hipLibrary_t libraries[2];
  hipJitOption *no_options = nullptr;
  CHECK(
      hipLibraryLoadData(&libraries[0], code.data(), no_options, nullptr, 0, nullptr, nullptr, 0));
  CHECK(hipLibraryLoadFromFile(&libraries[1], "compiled.hsaco", no_options, nullptr, 0, nullptr,
                               nullptr, 0));
  const HIP_LAUNCH_CONFIG for_driver{1, 1, 1, 64, 1, 1, 0, configuration.stream, nullptr, 0};
  for (hipLibrary_t library : libraries) {
    hipKernel_t kernel;
    CHECK(hipLibraryGetKernel(&kernel, library, "compiled"));
    CHECK(hipDrvLaunchKernelEx(&for_driver, reinterpret_cast<hipFunction_t>(kernel), arguments,
                               nullptr));
  }
  CHECK(hipStreamSynchronize(configuration.stream));
  remove("compiled.hsaco");
  download(values);
#endif
}

} // namespace

int main(int, char **argv) {
  const std::map<std::string, void (*)()> cases = {
      {"virtual", virtual_memory},  {"arrays", arrays}, {"host", host_functions},
      {"encoded", encoded_list},    {"list", list},     {"turns", turns},
      {"updates", updates},         {"stages", stages}, {"hip7", launches_of_hip_7},
      {"cooperative", cooperative},
  };
  cases.at(argv[1])();
  printf("%u\n", digest.load());
}
