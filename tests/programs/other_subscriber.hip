// An XPTI subscriber of the user's own, which prints a line for each node.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>

constexpr uint16_t node_create = 4;

static void notify(uint16_t, void *, void *, uint64_t, const void *) { puts("a node"); }

extern "C" void xptiTraceInit(unsigned, unsigned, const char *, const char *stream) {
  if (strcmp(stream, "sycl") != 0) return;
  void *dispatcher = dlopen("libxptifw.so", RTLD_LAZY);
  auto *id_of =
      reinterpret_cast<uint8_t (*)(const char *)>(dlsym(dispatcher, "xptiRegisterStream"));
  auto *subscribe = reinterpret_cast<int (*)(uint8_t, uint16_t, decltype(notify))>(
      dlsym(dispatcher, "xptiRegisterCallback"));
  subscribe(id_of(stream), node_create, notify);
}

extern "C" void xptiTraceFinish(const char *) {}
