// One input on an NVIDIA GPU, for the original and for its port. This is compiled with the port, not into
// safetile-port.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

#include "translate/verify/data.hpp"
#include "translate/verify/match.hpp"
#include "translate/verify/programs/arguments.hpp"

// original.cu defines these.
extern const void* safetile_original;
extern const void* safetile_variables[];

namespace safetile::detail::port {

using Bytes = std::vector<std::uint8_t>;

struct Case {
  struct Contents {
    std::int64_t bytes;
    Filling filling;
    const char* checks;
  };
  const char* description;
  Dim3 grid;  ///< All zeros if there is no such case, and then the description says why.
  std::size_t shared_bytes;
  std::vector<Bytes> arguments;
  std::vector<Contents> buffers;
};

struct Test {
  struct Buffer {
    const char* name;
    int argument;  ///< Negative for a variable.
    std::int64_t offset;
    Certainty certainty;
  };
  /// Some bytes of a buffer, or else of an argument, or else zeros.
  struct Parameter {
    int buffer;
    int argument;
    std::int64_t offset;
    std::int64_t bytes;  ///< Negative for the whole buffer.
  };
  const char* name;
  Dim3 block;
  bool uses_tensor_cores;
  std::vector<Buffer> buffers;
  std::vector<Parameter> parameters;
  std::vector<Case> cases;
  Case bench;
};

inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("the original: ") + cudaGetErrorString(status));
}

inline std::vector<Bytes> generate_buffers(const Case& input) {
  std::vector<Bytes> buffers;
  for (const Case::Contents& contents : input.buffers) fill(contents.filling, 0, buffers.emplace_back(contents.bytes));
  return buffers;
}

class OriginalLaunch {
 public:
  OriginalLaunch(const Test& test, const Case& input, const std::vector<Bytes>& buffers)
      : test_(test), input_(input), arguments_(input.arguments) {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const Test::Buffer& buffer = test.buffers[i];
      void*& address = addresses_.emplace_back();
      if (buffers[i].empty()) continue;
      if (buffer.argument < 0) {
        check_cuda(cudaGetSymbolAddress(&address, safetile_variables[i]));
      } else {
        check_cuda(cudaMalloc(&address, buffers[i].size()));
        allocations_.emplace_back(address, cudaFree);
        std::memcpy(&arguments_[buffer.argument][buffer.offset], static_cast<void*>(&address), sizeof address);
      }
      check_cuda(cudaMemcpy(address, buffers[i].data(), buffers[i].size(), cudaMemcpyHostToDevice));
    }
    for (Bytes& argument : arguments_) pointers_.push_back(argument.data());
    check_cuda(cudaFuncSetAttribute(safetile_original, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(input.shared_bytes)));
  }

  void run(int times) {
    const auto as_dim3 = [](const Dim3& extents) { return dim3(extents[0], extents[1], extents[2]); };
    for (int i = 0; i < times; ++i) {
      check_cuda(cudaLaunchKernel(safetile_original, as_dim3(input_.grid), as_dim3(test_.block), pointers_.data(),
                                  input_.shared_bytes, nullptr));
    }
    check_cuda(cudaDeviceSynchronize());
  }

  Bytes result(std::size_t buffer) const {
    Bytes bytes(input_.buffers[buffer].bytes);
    if (!bytes.empty()) check_cuda(cudaMemcpy(bytes.data(), addresses_[buffer], bytes.size(), cudaMemcpyDeviceToHost));
    return bytes;
  }

 private:
  const Test& test_;
  const Case& input_;
  std::vector<Bytes> arguments_;
  std::vector<void*> pointers_;
  std::vector<void*> addresses_;
  std::vector<std::unique_ptr<void, cudaError_t (*)(void*)>> allocations_;
};

class PortLaunch {
 public:
  PortLaunch(const Test& test, const Case& input, const std::vector<Bytes>& buffers)
      : test_(test), input_(input), bytes_(test.parameters.size()), arguments_(device_, bytes_) {
    for (std::size_t i = 0; i < bytes_.size(); ++i) {
      const auto [buffer, argument, offset, bytes] = test.parameters[i];
      if (bytes < 0) {
        bytes_[i] = buffers[buffer];
      } else if (buffer < 0 && argument < 0) {
        bytes_[i].resize(bytes);
      } else {
        const auto first = (buffer >= 0 ? buffers[buffer] : input.arguments[argument]).begin() + offset;
        bytes_[i].assign(first, first + bytes);
      }
    }
  }

  /// Only the last is waited for, so that the host works while the GPU does.
  void run(int times) {
    for (int i = 1; i < times; ++i) static_cast<void>(operation().async());
    operation().sync();
  }

  /// Turns the buffers as they were into what the port has made of them.
  void apply_to(std::vector<Bytes>& buffers) {
    arguments_.download();
    for (std::size_t i = 0; i < bytes_.size(); ++i) {
      const Test::Parameter& parameter = test_.parameters[i];
      if (parameter.buffer < 0) continue;
      std::copy(bytes_[i].begin(), bytes_[i].end(), buffers[parameter.buffer].begin() + parameter.offset);
    }
  }

 private:
  Op<> operation() { return call_port(arguments_, Grid{input_.grid[0], input_.grid[1], input_.grid[2]}); }

  const Test& test_;
  const Case& input_;
  Device device_ = Device::cuda(0);
  std::vector<Bytes> bytes_;
  Arguments arguments_;
};

}  // namespace safetile::detail::port
