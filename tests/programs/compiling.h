// Compiles a kernel with hiprtc, and also saves it as compiled.hsaco.
#pragma once
#include <cstdlib>
#include <fstream>
#include <vector>

// The headers that we have lack hiprtc's.
extern "C" {
int hiprtcCreateProgram(void **, const char *, const char *, int, const char **, const char **);
int hiprtcCompileProgram(void *, int, const char **);
int hiprtcGetCodeSize(void *, size_t *);
int hiprtcGetCode(void *, char *);
}

inline std::vector<char> compile_at_run_time(const char *source) {
  const char *target = "--offload-arch=gfx90a";
  void *program;
  size_t size;
  if (hiprtcCreateProgram(&program, source, "compiled.hip", 0, nullptr, nullptr) ||
      hiprtcCompileProgram(program, 1, &target) || hiprtcGetCodeSize(program, &size))
    exit(98);
  std::vector<char> code(size);
  hiprtcGetCode(program, code.data());
  std::ofstream("compiled.hsaco").write(code.data(), static_cast<std::streamsize>(size));
  return code;
}
