// An XPTI subscriber that plays a later Unified Runtime. Just before the program's first enqueue,
// it announces that the queue is being captured natively (function 298).
#include <cstdint>
#include <cstring>
#include <dlfcn.h>
#include <utility>

namespace {

constexpr uint16_t call_begins = 28, call_ends = 29;

struct Call {
  uint32_t id;
  const char *name;
  void *parameters, *result, *unused;
};

template <typename Function> Function *of_dispatcher(const char *name) {
  return reinterpret_cast<Function *>(dlsym(dlopen("libxptifw.so", RTLD_LAZY), name));
}

uint8_t stream_id() {
  return of_dispatcher<uint8_t(const char *)>("xptiRegisterStream")("ur.call");
}

void notify(uint16_t, void *parent, void *event, uint64_t instance, const void *data) {
  static bool has_announced;
  const auto *enqueue = static_cast<const Call *>(data);
  if (strncmp(enqueue->name, "urEnqueue", 9) != 0 || std::exchange(has_announced, true)) return;
  int result = 0;
  // Both functions have the queue as their first parameter.
  const Call capture{298, "urQueueBeginCaptureIntoGraphExp", enqueue->parameters, &result, nullptr};
  for (const uint16_t kind : {call_begins, call_ends})
    of_dispatcher<int(uint8_t, uint16_t, void *, void *, uint64_t, const void *)>(
        "xptiNotifySubscribers")(stream_id(), kind, parent, event, instance, &capture);
}

} // namespace

extern "C" void xptiTraceInit(unsigned, unsigned, const char *, const char *stream) {
  if (strcmp(stream, "ur.call") == 0)
    of_dispatcher<int(uint8_t, uint16_t, decltype(notify))>("xptiRegisterCallback")(
        stream_id(), call_begins, notify);
}

extern "C" void xptiTraceFinish(const char *) {}
