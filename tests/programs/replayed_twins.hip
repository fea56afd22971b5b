// The twins of replayed.hip's kernels, as a library that a recording and a replay both preload.
//
// The pointers that they are given go to the file `given`. The pages that `forbidden` lists are
// taken before HIP starts, so that it must hand out other addresses.
#include "replayed.h"
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <hsa/hsa_ven_amd_loader.h>
#include <sim_gpu.h>
#include <sys/mman.h>
#include <unistd.h>

namespace {

__attribute__((constructor)) void take_forbidden_pages() {
  FILE *list = fopen("forbidden", "r");
  if (!list) return;
  for (char *address; fscanf(list, "%p", &address) == 1;) {
    char *page = address - reinterpret_cast<uintptr_t>(address) % 4096;
    // NOLINTNEXTLINE(bugprone-unused-return-value): a page that is taken already serves as well
    mmap(page, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  }
  fclose(list);
}

void note(const void *pointer) {
  static FILE *list = fopen("given", "w");
  if (!list) abort();
  if (!pointer) return;
  fprintf(list, "%p\n", pointer);
  fflush(list);
}

bool told(const char *how) {
  const char *order = getenv("TWINS");
  return order && strcmp(order, how) == 0;
}

// Either object begins with the image's descriptor, and that with its address.
int *elements_of(const void *object) {
  const uint64_t words = *static_cast<const uint64_t *>(object);
  return reinterpret_cast<int *>((words & 0xffffffffff) << 8);
}

#define ROCR(name)                                                                                 \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libhsa-runtime64.so.1", RTLD_LAZY), #name))

// As a kernel does, it finds the managed variable through a pointer in the loaded code.
int *managed_counts() {
  hsa_ven_amd_loader_1_03_pfn_t loader;
  ROCR(hsa_system_get_major_extension_table)(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader);
  int **pointer = nullptr;
  static const auto in_symbol = [](hsa_executable_t, hsa_executable_symbol_t symbol, void *found) {
    char name[4096] = {};
    ROCR(hsa_executable_symbol_get_info)(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, name);
    if (strcmp(name, "counts") != 0) return HSA_STATUS_SUCCESS;
    return ROCR(hsa_executable_symbol_get_info)(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS,
                                                found);
  };
  const auto in_executable = [](hsa_executable_t executable, void *found) {
    return ROCR(hsa_executable_iterate_symbols)(executable, in_symbol, found);
  };
  loader.hsa_ven_amd_loader_iterate_executables(in_executable, static_cast<void *>(&pointer));
  if (!pointer) abort();
  return *pointer;
}

} // namespace

extern "C" {

void twin_scale(const ScaleArguments *it, SimDispatch *dispatch) {
  note(it->in), note(it->out), note(it->total);
  if (it->factor == -13) abort();
  int total = 0;
  for (int at = 0; at < it->length; at++) total += it->out[at] = it->in[at] * it->factor + 1;
  if (it->total) *it->total = total;
  if (told("err") && it->length > 5) it->out[5] ^= 1;
  if (told("hang")) sleep(60);
  dispatch->duration_ns = 200000;
}

void twin_compiled(const ScaleArguments *it, SimDispatch *dispatch) { twin_scale(it, dispatch); }

void twin_quicker(const ScaleArguments *it, SimDispatch *dispatch) {
  twin_scale(it, dispatch);
  dispatch->duration_ns = 50000;
}

void twin_add(const AddArguments *it, SimDispatch *) {
  note(it->to.values), note(it->from.values);
  for (int at = 0; at < it->to.length; at++) it->to.values[at] += it->from.values[at];
}

void twin_walk(const WalkArguments *it, SimDispatch *) {
  int *out = it->out;
  for (const Link *link = it->first; link;) {
    note(link);
    *out++ = link->value + told("err");
    link = it->is_encoded ? reinterpret_cast<const Link *>(~link->encoded) : link->next;
  }
}

void twin_stage(const StageArguments *it, SimDispatch *) {
  unsigned *slots = it->slots;
  slots[it->node] = it->node == 0 ? slots[0] + 1 : slots[it->node - 1] * 3 + it->node;
  if (told("node") && it->node == 137 && slots[0] == 50) slots[it->node] ^= 1;
}

void twin_sample(const SampleArguments *it, SimDispatch *) {
  note(it->out);
  for (int at = 0; at < side * side; at++)
    it->out[at] = elements_of(it->surface)[at] = 2 * elements_of(it->texture)[at] + told("err");
}

void twin_bump(const void *, SimDispatch *) {
  int *counts = managed_counts();
  note(counts);
  for (int at = 0; at < 4; at++) counts[at] += at + told("err");
}

void twin_lasting(const ScaleArguments *it, SimDispatch *dispatch) {
  twin_scale(it, dispatch);
  dispatch->duration_ns = 400000000;
}

void twin_scribble(int *const *values, SimDispatch *) {
  if (told("scribble")) memset(*values, 0xff, count * sizeof(int));
}
}
