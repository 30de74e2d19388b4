#include "bench/cuda/peer_kernel.hpp"

#include <fmt/core.h>
#include <nvrtc.h>

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

#include "bench/cuda/gpu.hpp"

namespace safetile::bench {
namespace {

std::string architecture() {
  int major = 0;
  int minor = 0;
  check_cuda(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0), "cudaDeviceGetAttribute");
  check_cuda(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0), "cudaDeviceGetAttribute");
  return fmt::format("-arch=sm_{}{}", major, minor);
}

std::string compile_peers(const std::string& architecture) {
  std::ostringstream source;
  if (!(source << std::ifstream(SAFETILE_PEER_SOURCE).rdbuf())) throw std::runtime_error("no " SAFETILE_PEER_SOURCE);
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.str().c_str(), "peers.cu", 0, nullptr, nullptr);
  const std::array options{architecture.c_str(), "-std=c++17"};
  const bool compiled = nvrtcCompileProgram(program, options.size(), options.data()) == NVRTC_SUCCESS;
  std::size_t size = 0;
  (compiled ? nvrtcGetCUBINSize : nvrtcGetProgramLogSize)(program, &size);
  std::string output(size, '\0');
  (compiled ? nvrtcGetCUBIN : nvrtcGetProgramLog)(program, output.data());
  nvrtcDestroyProgram(&program);
  if (!compiled) throw std::runtime_error("peers.cu does not compile: " + output);
  return output;
}

cudaLibrary_t load_peers() {
  static const std::string cubin = compile_peers(architecture());  // The driver may read it at a first launch.
  cudaLibrary_t library = nullptr;
  check_cuda(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
             "cudaLibraryLoadData");
  return library;
}

}  // namespace

PeerKernel::PeerKernel(const char* name) {
  check_cuda(cudaSetDevice(0), "cudaSetDevice");
  static cudaLibrary_t library = load_peers();
  check_cuda(cudaLibraryGetKernel(&kernel_, library, name), name);
}

void PeerKernel::launch_untyped(cudaStream_t stream, std::int64_t threads, int block_size, void** arguments) const {
  const dim3 grid((threads + block_size - 1) / block_size);
  check_cuda(cudaLaunchKernel(kernel_, grid, dim3(block_size), arguments, 0, stream), "cudaLaunchKernel");
}

}  // namespace safetile::bench
