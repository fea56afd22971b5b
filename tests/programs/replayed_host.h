// What the programs that are recorded do on the host.
#pragma once
#include "common.h"
#include "replayed.h"
#include <atomic>
#include <numeric>

using Ints = std::vector<int>;
constexpr size_t bytes = count * sizeof(int);
inline std::atomic<unsigned> digest;

inline void use(const int *values, size_t length = count) {
  digest += std::accumulate(values, values + length, 0U,
                            [](unsigned sum, int value) { return sum * 31 + value; });
}

inline Ints from(int first, size_t length = count) {
  Ints values(length);
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline int *on_device(size_t size = bytes) {
  int *values;
  CHECK(hipMalloc(&values, size));
  return values;
}

inline int *uploaded(int first) {
  int *values = on_device();
  CHECK(hipMemcpy(values, from(first).data(), bytes, hipMemcpyHostToDevice));
  return values;
}

inline int *pinned() {
  int *values;
  CHECK(hipHostMalloc(&values, bytes));
  std::fill_n(values, count, 0);
  return values;
}

inline void download(const int *values) {
  Ints copy(count);
  CHECK(hipMemcpy(copy.data(), values, bytes, hipMemcpyDeviceToHost));
  use(copy.data());
}
