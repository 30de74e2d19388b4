// A CUDA program takes on one safetile kernel. It keeps its own memory, stream, kernel, cuBLAS handle and graph.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <safetile/safetile.hpp>
#include <safetile/unsafe.hpp>

#include <cstdio>
#include <stdexcept>
#include <vector>

namespace st = safetile;

namespace {

constexpr int count = 5000;

__global__ void add_one(float* x, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) x[i] += 1;
}

const st::Kernel square{"square", [](st::Mut<float, 1024> y, st::Ref<float, st::dyn> x) {
  const auto values = x.load_like(y);
  y.store(values * values);
}};

template <class Status>
void check(Status status) {
  if (status != Status{}) throw std::runtime_error("a CUDA or cuBLAS call failed with " + std::to_string(status));
}

/// x += 1 by the program's kernel, y = x * x by safetile's, and y *= 3 by cuBLAS.
st::Op<> step(st::View<float, 1> x, st::View<float, 1> y, cublasHandle_t cublas) {
  const auto own_kernel = [](void* stream, st::unsafe::Array<float, 1> array) {
    add_one<<<(array.size + 255) / 256, 256, 0, static_cast<cudaStream_t>(stream)>>>(array.data, array.size);
    check(cudaGetLastError());
  };
  const auto scale = [cublas](void* stream, st::unsafe::Array<float, 1> array, float factor) {
    check(cublasSetStream(cublas, static_cast<cudaStream_t>(stream)));
    check(cublasSscal(cublas, array.size, &factor, array.data, array.strides[0]));
  };
  return st::unsafe::external("add_one", own_kernel, st::partition(x))
      .then(st::launch(square, st::partition(y), x))
      .then(st::unsafe::external("cublasSscal", scale, st::partition(y), 3.0f));
}

}  // namespace

int main() {
  float* memory = nullptr;
  if (cudaMalloc(&memory, 2 * count * sizeof(float)) != cudaSuccess) {
    std::puts("skipped: there is no NVIDIA GPU");
    return 77;
  }
  cudaStream_t stream = nullptr;
  cublasHandle_t cublas = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cublasCreate(&cublas));
  check(cudaMemsetAsync(memory, 0, count * sizeof(float), stream));

  const st::Device device = st::Device::cuda();
  const st::Stream borrowed = st::unsafe::borrow_stream(device, stream);
  const auto x = st::unsafe::borrow(device, memory, {count});
  const auto y = st::unsafe::borrow(device, memory + count, {count});

  // Once on the program's stream, and once as a graph of safetile's on a stream of safetile's.
  step(x, y, cublas).on(borrowed).async();
  st::capture(step(x, y, cublas)).replay().sync();

  // And once in a graph that the program captures itself.
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  step(x, y, cublas).on(borrowed).async();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphLaunch(executable, stream));
  check(cudaStreamSynchronize(stream));

  const bool is_right = y.to_host() == std::vector<float>(count, 27);
  std::puts(is_right ? "ok" : "wrong");
  return is_right ? 0 : 1;
}
