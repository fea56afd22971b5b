// What the linter needs to read CUDA source with only the runtime's headers, and no toolkit.
#pragma once
#include <cstdlib>
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#include <__clang_cuda_builtin_vars.h>
#include <cuda_runtime.h>

extern "C" int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t = nullptr);
__device__ int atomicAdd(int *place, int value);
__device__ void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned value);
