#include <cuda_runtime_api.h>
#include <safetile/dlpack.hpp>
#include <safetile/unsafe.hpp>

#include <chrono>
#include <future>
#include <memory>
#include <stdexcept>
#include <thread>

#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

constexpr std::size_t line_bytes = 4 * sizeof(int);
/// What a memset to 1 leaves in an int.
constexpr int ones = 0x01010101;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Holds a stream back, so that work which is not ordered after it would overtake it.
void delay(cudaStream_t stream) {
  check(cudaLaunchHostFunc(stream, [](void* /*unused*/) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); },
                           nullptr));
}

Ints read(const void* line, cudaStream_t stream) {
  Ints values(4);
  check(cudaMemcpyAsync(values.data(), line, line_bytes, cudaMemcpyDefault, stream));
  check(cudaStreamSynchronize(stream));
  return values;
}

Device gpu_or_skip() {
  if (cudaSetDevice(0) != cudaSuccess) SKIP("there is no NVIDIA GPU");
  return Device::cuda();
}

/// A program's own stream, and its two lines of four zeros.
struct Program {
  Device device = gpu_or_skip();
  std::shared_ptr<CUstream_st> own_stream = make_stream();
  std::shared_ptr<int> x = make_line();
  std::shared_ptr<int> z = make_line();

  cudaStream_t stream() const { return own_stream.get(); }
  Stream borrowed() const { return unsafe::borrow_stream(device, stream()); }
  View<int, 1> view(const std::shared_ptr<int>& line) const { return unsafe::borrow(device, line.get(), {4}); }

  /// Loading a kernel may wait for the whole GPU, which would hide a missing order.
  void load_kernels() const {
    auto line = zeros<int>(device, {4});
    launch(pick, partition(line), view(x), 1).then(launch(increment, partition(line))).sync();
  }

  /// Captures what `body` queues, in the mode that forbids the most.
  std::shared_ptr<CUgraphExec_st> capture(const auto& body) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal));
    body();
    check(cudaStreamEndCapture(stream(), &graph));
    check(cudaGraphInstantiate(&executable, graph));
    check(cudaGraphDestroy(graph));
    return {executable, cudaGraphExecDestroy};
  }

  static std::shared_ptr<CUstream_st> make_stream() {
    cudaStream_t made = nullptr;
    check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    return {made, cudaStreamDestroy};
  }

  static std::shared_ptr<int> make_line() {
    void* made = nullptr;
    check(cudaMalloc(&made, line_bytes));
    check(cudaMemset(made, 0, line_bytes));
    check(cudaDeviceSynchronize());
    return {static_cast<int*>(made), cudaFree};
  }
};

TEST_CASE_METHOD(Program, "a launch stands between the program's own steps, on each kind of stream") {
  load_kernels();
  int byte = 0;
  for (cudaStream_t handle : {stream(), cudaStream_t{}, cudaStreamLegacy}) {
    delay(handle);
    check(cudaMemsetAsync(x.get(), ++byte, line_bytes, handle));
    launch(pick, partition(view(z)), view(x), 1).on(unsafe::borrow_stream(device, handle)).async();
    CHECK(read(z.get(), handle) == Ints(4, byte * ones));
  }
  CHECK_REFUSED(unsafe::borrow_stream(device, cudaStreamPerThread), DeviceError, "per-thread default stream");
}

TEST_CASE_METHOD(Program, "two names of the program's memory are ordered across streams, one of which is destroyed") {
  load_kernels();
  delay(stream());
  launch(increment, partition(view(x))).on(borrowed()).async();
  own_stream.reset();
  CHECK_REFUSED(launch(pick, partition(view(x)), view(x), 1).sync(), OwnershipError, "overlaps");
  launch(pick, partition(view(z)), view(x), 1).async();
  CHECK(view(z).to_host() == Ints(4, 1));
}

TEST_CASE_METHOD(Program, "a tensor goes to the program's stream and back through DLPack") {
  load_kernels();
  auto line = zeros<int>(device, {4});
  const Stream ours(device);
  delay(static_cast<cudaStream_t>(unsafe::native_handle(ours)));
  launch(increment, partition(line)).on(ours).async();

  DLManagedTensorVersioned* const managed = to_dlpack(line, borrowed());
  void* const data = detail::Managed(managed).tensor().data;
  CHECK(read(data, stream()) == Ints(4, 1));
  delay(stream());
  check(cudaMemsetAsync(data, 1, sizeof(int), stream()));
  CHECK(from_dlpack<int, 1>(managed, borrowed()).to_host() == Ints{ones, 1, 1, 1});
}

TEST_CASE_METHOD(Program, "adopted memory is freed by CUDA after its work, with no later call") {
  load_kernels();
  const auto last_values = std::make_shared<std::promise<Ints>>();
  std::shared_ptr<int> owner(x.get(), [last_values, line = x, other = make_stream()](const int* data) {
    last_values->set_value(read(data, other.get()));
  });
  x.reset();
  delay(stream());
  launch(increment, partition(unsafe::adopt(device, std::move(owner), {4}))).on(borrowed()).async();
  CHECK(last_values->get_future().get() == Ints(4, 1));
}

TEST_CASE_METHOD(Program, "a thread that has never used CUDA launches on the program's streams") {
  for (cudaStream_t handle : {stream(), cudaStream_t{}}) {
    std::async(std::launch::async, [&] {
      launch(increment, partition(view(z))).on(unsafe::borrow_stream(device, handle)).async();
    }).get();
  }
  CHECK(read(z.get(), nullptr) == Ints(4, 2));
}

TEST_CASE_METHOD(Program, "the program's graph takes new kernels, temporaries, fills, copies and external calls") {
  const auto graph = capture([&] {
    const Kernel local = add;
    const auto set_ones = [](void* handle, unsafe::Array<int, 1> array) {
      check(cudaMemsetAsync(array.data, 1, sizeof(int), static_cast<cudaStream_t>(handle)));
    };
    auto scratch = temporary<int>(device, {4});
    launch(increment, partition(scratch))
        .then(launch(local, partition(view(z)), scratch, view(x)))
        .then(copy(view(x), view(z)))
        .then(fill(view(z).slice(0, 2, 4), 7))
        .then(unsafe::external("set ones", set_ones, partition(view(z))))
        .on(borrowed())
        .sync();
  });
  CHECK(read(z.get(), stream()) == Ints(4));
  for (const int replays : {1, 2}) {
    check(cudaGraphLaunch(graph.get(), stream()));
    CHECK(read(z.get(), stream()) == Ints{ones, replays, 7, 7});
  }
}

TEST_CASE_METHOD(Program, "a check that fails in the program's graph is reported once") {
  const auto graph = capture([&] { launch(pick, partition(view(z)), view(x), 9).on(borrowed()).async(); });
  CHECK_NOTHROW(unsafe::check_captured(device));
  check(cudaGraphLaunch(graph.get(), stream()));
  check(cudaStreamSynchronize(stream()));
  CHECK_REFUSED(unsafe::check_captured(device), KernelError, "kernel 'pick'");
  CHECK_NOTHROW(unsafe::check_captured(device));
}

TEST_CASE_METHOD(Program, "tuning, refusals and work on other streams leave the program's capture whole") {
  launch(increment, partition(view(x))).on(borrowed()).async();
  const auto graph = capture([&] {
    tune("in a capture", std::vector{1, 2}, [&](int /*unused*/) { return launch(increment, partition(view(z))); })
        .on(borrowed())
        .async();
    CHECK_REFUSED(on_host([](std::span<int> /*z*/) {}, partition(view(z))).on(borrowed()).async(), DeviceError,
                  "a host stage cannot join a graph");
    CHECK(from_host(device, counting(4)).to_host() == counting(4));
    CHECK(view(x).to_host() == Ints(4, 1));
    device.sync();
  });
  check(cudaGraphLaunch(graph.get(), stream()));
  CHECK(read(z.get(), stream()) == Ints(4, 1));
}

}  // namespace
}  // namespace safetile::testing
