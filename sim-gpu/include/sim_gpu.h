// What a kernel's host twin sees of its dispatch, and how it steers the simulated GPU.
//
//   extern "C" void twin_NAME(const Arguments *arguments, SimDispatch *dispatch);
#pragma once
#include <cstdint>

struct SimDispatch {
  uint32_t grid[3]; // in work-items
  uint32_t block[3];
  uint32_t gpu;
  uint32_t hold_completion; // set it, and the completion signal waits for sim_gpu_release()
  uint64_t duration_ns;     // starts at the default
  uint64_t tag;             // copied into the simulator's record
};

// Delivers every completion that was held back. Null when the program runs on a real GPU.
extern "C" __attribute__((weak)) void sim_gpu_release();
