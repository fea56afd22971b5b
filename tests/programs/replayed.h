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
