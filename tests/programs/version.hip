// A library that asks its own copy of HIP for the version, by a plain call and by a tail call.
extern "C" {
int hipRuntimeGetVersion(int *version);

int by_call(int *version) { return hipRuntimeGetVersion(version) == 0 ? 0 : 1; }
int by_tail_call(int *version) { [[clang::musttail]] return hipRuntimeGetVersion(version); }
}
