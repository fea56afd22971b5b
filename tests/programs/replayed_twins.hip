// The twins of replayed.hip's kernels, as a library that a recording and a replay both preload.
//
// The pointers that they are given go to the file `given`. The pages that `forbidden` lists are
// taken before HIP starts, so that it must hand out other addresses.
#include "replayed.h"
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

void twin_scribble(int *const *values, SimDispatch *) {
  if (told("scribble")) memset(*values, 0xff, count * sizeof(int));
}
}
