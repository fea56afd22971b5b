// The arguments of the kernels in replayed.hip.
#pragma once
#include <cstdint>

constexpr int count = 1024;

struct Span {
  int length;
  int *values;
};

struct __attribute__((packed)) PackedSpan {
  char flag;
  int *values;
};

// out[i] = in[i] * factor + 1, and the sum goes to `total` unless that is null.
struct ScaleArguments {
  const int *in;
  int *out;
  int length, factor;
  int *total;
};

// to[i] += from[i]
struct AddArguments {
  Span to;
  PackedSpan from;
};

// `encoded` is the complement of `next`, which no recorder can take for a pointer.
struct Link {
  const Link *next;
  uintptr_t encoded;
  int value;
};

// out[i] is the value of the i-th link.
struct WalkArguments {
  const Link *first;
  int *out;
  int is_encoded;
};

// Node 0 counts the launches in slots[0]. Each other derives its slot from the one before.
struct StageArguments {
  unsigned *slots;
  int node;
};

constexpr int side = 32;

// Doubles each element of a square image, into another and into `out`.
struct SampleArguments {
  const void *texture, *surface;
  int *out;
};
