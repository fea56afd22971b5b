// CUPTI's half of the scripted CUDA: one subscriber, and records that are handed over late.
#include "scripted_cupti.h"
#include <chrono>
#include <cstdlib>
#include <cstring>

namespace {
struct Tool {
  CUpti_CallbackFunc callback = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> enabled;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
};

Tool &tool() {
  static auto *only = new Tool;
  return *only;
}
} // namespace

Cupti &cupti() {
  static auto *only = new Cupti;
  return *only;
}

uint64_t wall_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  const CUpti_CallbackFunc callback = tool().callback;
  if (callback != nullptr && tool().enabled.count({domain, id}) > 0)
    callback(nullptr, domain, id, data);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *) {
  if (tool().callback != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  tool().callback = callback;
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(&tool());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  tool().callback = nullptr;
  tool().enabled.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  cupti().was_finalized = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  tool().enabled.emplace(domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, uint32_t id, const char **name) {
#define NAME(function)                                                                             \
  case CUPTI_DRIVER_TRACE_CBID_##function:                                                         \
    *name = #function;                                                                             \
    return CUPTI_SUCCESS;
  switch (id) {
    SCRIPTED_FUNCTIONS(NAME)
  default:
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
}

CUptiResult cuptiGetResultString(CUptiResult, const char **name) {
  *name = "scripted error";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *time) {
  *time = wall_clock_ns();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream, uint8_t, uint32_t *id) {
  *id = 7;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  tool().request = request, tool().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const std::lock_guard lock(cupti().guard);
  cupti().kinds.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::lock_guard lock(cupti().guard);
  cupti().kinds.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  const std::lock_guard lock(cupti().guard);
  auto &records = cupti().records;
  const uint64_t now = wall_clock_ns();
  // As CUPTI 12.8 does on an H100.
  const bool gives_running = getenv("SCRIPTED_CUPTI_12") != nullptr;
  const auto has_next = [&] {
    return !records.empty() &&
           (flag != 0 || records[0].end() <= now ||
            (gives_running && records[0].any.kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
  };
  while (has_next()) {
    uint8_t *buffer;
    size_t size, most_records, used = 0;
    tool().request(&buffer, &size, &most_records);
    for (; has_next() && used + sizeof(Record) <= size; used += sizeof(Record)) {
      if (records[0].end() > now) records[0].end() = 0;
      memcpy(buffer + used, &records[0], sizeof(Record));
      records.pop_front(), cupti().delivered++;
    }
    tool().complete(nullptr, 0, buffer, size, used);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
  uint8_t *next =
      *record == nullptr ? buffer : reinterpret_cast<uint8_t *>(*record) + sizeof(Record);
  *record = reinterpret_cast<CUpti_Activity *>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t *dropped) {
  *dropped = 0;
  return CUPTI_SUCCESS;
}
