// A preload that makes HIP say that it is release 99.1.
extern "C" int hipRuntimeGetVersion(int *version) {
  *version = 990'100'000;
  return 0;
}
