// Launches a graph of one kernel whose symbol is the first argument, which no compiler would allow.
#include "common.h"
#include <hip/hiprtc.h>

int main(int, char **argv) {
  const std::string name = argv[1], placeholder(name.size(), 'Q');
  const std::string source = "extern \"C\" __global__ void " + placeholder + "() {}";
  hiprtcProgram program;
  size_t size = 0;
  hiprtcCreateProgram(&program, source.c_str(), "named.hip", 0, nullptr, nullptr);
  hiprtcCompileProgram(program, 0, nullptr);
  hiprtcGetCodeSize(program, &size);
  std::string code(size, 0);
  hiprtcGetCode(program, code.data());
  for (size_t at; (at = code.find(placeholder)) != std::string::npos;)
    code.replace(at, name.size(), name);

  hipModule_t module;
  hipFunction_t kernel;
  CHECK(hipModuleLoadData(&module, code.data()));
  CHECK(hipModuleGetFunction(&kernel, module, name.c_str()));
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  CHECK(hipModuleLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, stream, nullptr, nullptr));
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphLaunch(instantiate(graph), stream));
  CHECK(hipStreamSynchronize(stream));
}

extern "C" void twin_of_any_other(const void *, SimDispatch *) {}
