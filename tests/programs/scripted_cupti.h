// What the two halves of the scripted CUDA share. They are one library, under both names.
#pragma once
#include <cupti.h>
#include <deque>
#include <mutex>
#include <set>

// Large enough for any record.
union Record {
  CUpti_Activity any;
  CUpti_ActivityKernel9 kernel;
  CUpti_ActivityMemcpy5 copy;
  CUpti_ActivityMemset4 memset;
  CUpti_ActivityGraphTrace2 whole;

  uint64_t &end() {
    if (any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return kernel.end;
    if (any.kind == CUPTI_ACTIVITY_KIND_MEMCPY) return copy.end;
    return any.kind == CUPTI_ACTIVITY_KIND_MEMSET ? memset.end : whole.end;
  }
};

struct Cupti {
  std::recursive_mutex guard;
  std::set<CUpti_ActivityKind> kinds;
  // Those not yet handed over, and how many were before them.
  std::deque<Record> records;
  size_t delivered = 0;
  bool was_finalized = false;

  bool is_on(CUpti_ActivityKind kind) const { return kinds.count(kind) > 0; }
};

Cupti &cupti();
uint64_t wall_clock_ns();
void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

#define SCRIPTED_FUNCTIONS(EACH)                                                                   \
  EACH(cuCtxSynchronize)                                                                           \
  EACH(cuDevicePrimaryCtxRetain)                                                                   \
  EACH(cuGraphAddNode_v2)                                                                          \
  EACH(cuGraphExecDestroy)                                                                         \
  EACH(cuGraphExecKernelNodeSetParams_v2)                                                          \
  EACH(cuGraphExecUpdate_v2)                                                                       \
  EACH(cuGraphInstantiateWithFlags)                                                                \
  EACH(cuGraphLaunch)                                                                              \
  EACH(cuGraphNodeSetEnabled)                                                                      \
  EACH(cuLaunchKernel)                                                                             \
  EACH(cuMemcpyDtoH_v2)                                                                            \
  EACH(cuMemsetD8_v2)
