// The fake driver as libamdhip64.
#include "backends/amd/hip_api.hpp"
#include "tests/runtime/gpu/fake/calls.hpp"

namespace safetile::detail::amd::hip {
namespace {

using testing::fake_driver;
using testing::FakeDriver;
using testing::invalid_value;
using testing::not_supported;
using testing::ok;
namespace fake = testing::fake;
using fake::answer;

/// The context that a test made current, for which device 1 stands.
void* other_context = nullptr;

testing::FakeLaunch launch_of(const KernelNodeParameters& call) {
  return fake::launch_of(call.function, call.grid[0] * call.grid[1] * call.grid[2], call.block[0], call.shared_bytes,
                         call.parameters);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-unused-parameters): HIP chose these names and parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"

int hipInit(unsigned flags) { return ok; }
int hipRuntimeGetVersion(int* version) { return answer(version, fake_driver().machine.version); }
int hipGetLastError() { return ok; }
const char* hipGetErrorName(int error) { return "FAKE_ERROR"; }
const char* hipGetErrorString(int error) { return "a fake error"; }
int hipGetDeviceCount(int* count) { return answer(count, 1); }
int hipGetDevicePropertiesR0600(DeviceProperties* properties, int device) {
  *properties = {{"Fake GPU"}, {}, {}, {}};
  fake_driver().machine.architecture.copy(properties->architecture.data(), properties->architecture.size() - 1);
  return ok;
}
int hipDeviceGetAttribute(int* value, int attribute, int device) {
  if (attribute == multiprocessor_count) return answer(value, FakeDriver::multiprocessors);
  if (attribute == memory_pools_supported) return answer(value, fake_driver().machine.has_pools ? 1 : 0);
  if (attribute == can_use_stream_wait_value) return answer(value, fake_driver().machine.waits_for_values ? 1 : 0);
  return invalid_value;
}
int hipGetDevice(int* device) {
  void*& current = fake_driver().current;
  if (current == nullptr) current = fake::own_context();
  if (current != fake::own_context()) other_context = current;
  return answer(device, current == fake::own_context() ? 0 : 1);
}
int hipSetDevice(int device) {
  return answer(&fake_driver().current, device == 0 ? fake::own_context() : other_context);
}

int hipMemPoolCreate(void** pool, const PoolProperties* properties) { return answer(pool, fake::own_context()); }
int hipMemPoolSetAttribute(void* pool, int attribute, void* value) { return fake::in_context(); }
int hipMallocFromPoolAsync(void** data, std::size_t bytes, void* pool, void* stream) {
  return fake::allocate(data, bytes, stream);
}
int hipFreeAsync(void* data, void* stream) { return fake::release(data, stream); }
int hipMalloc(void** data, std::size_t bytes) { return fake::allocate(data, bytes, nullptr); }
int hipFree(void* data) { return fake::release(data, nullptr); }
int hipHostMalloc(void** data, std::size_t bytes, unsigned flags) {
  return fake::allocate_pinned(data, bytes, fake::Api::hip);
}
int hipHostFree(void* data) { return fake::free_pinned(); }
int hipMemsetD8Async(void* data, unsigned char value, std::size_t count, void* stream) {
  return fake::fill(data, count, 1, value, stream);
}
int hipMemsetD16Async(void* data, unsigned short value, std::size_t count, void* stream) {
  return fake::fill(data, count, 2, value, stream);
}
int hipMemsetD32Async(void* data, int value, std::size_t count, void* stream) {
  return fake::fill(data, count, 4, value, stream);
}
int hipMemcpyAsync(void* target, const void* source, std::size_t bytes, int kind, void* stream) {
  return fake::copy(target, source, bytes, stream, fake::Api::hip);
}

int hipStreamCreateWithFlags(void** stream, unsigned flags) { return fake::create_stream(stream); }
int hipStreamGetDevice(void* stream, int* device) { return answer(device, fake::gpu_of(stream)); }
int hipStreamIsCapturing(void* stream, int* state) {
  bool is_capturing = false;
  fake::is_capturing(&is_capturing, stream);
  return answer(state, is_capturing ? 1 : 0);
}
int hipThreadExchangeStreamCaptureMode(int* mode) { return fake::exchange_capture_mode(mode); }
int hipStreamQuery(void* stream) { return fake::query_stream(stream); }
int hipStreamSynchronize(void* stream) { return fake::wait_for_stream(stream); }
int hipStreamWaitEvent(void* stream, void* event, unsigned flags) { return fake::await_event(stream, event); }
int hipStreamWaitValue32(void* stream, void* word, std::uint32_t value, unsigned flags, std::uint32_t mask) {
  if (!fake_driver().machine.waits_for_values || flags != stream_wait_value_eq || mask != ~0U) return invalid_value;
  return fake::await_value(stream, word, value);
}
int hipLaunchHostFunc(void* stream, void (*function)(void*), void* data) {
  return fake::call_on_host(stream, function, data);
}
int hipEventCreateWithFlags(void** event, unsigned flags) { return fake::create_event(event); }
int hipEventRecord(void* event, void* stream) { return fake::record_event(event, stream); }
int hipEventQuery(void* event) { return fake::query_event(event); }
int hipEventSynchronize(void* event) { return fake::wait_for_event(event); }

int hipModuleLoadData(void** module, const void* image) { return fake::load_module(); }
int hipModuleUnload(void* module) { return fake::unload_module(); }
int hipModuleGetFunction(void** function, void* module, const char* name) {
  return fake::find_function(function, name);
}
int hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* count, void* function, int threads,
                                                       std::size_t shared_bytes) {
  return answer(count, FakeDriver::blocks_per_multiprocessor);
}
int hipModuleLaunchKernel(void* function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                          unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void* stream,
                          void** parameters, void** extra) {
  return fake::launch(fake::launch_of(function, blocks, threads, shared_bytes, parameters), stream);
}

int hipGraphCreate(void** graph, unsigned flags) { return fake::create_graph(graph); }
int hipGraphDestroy(void* graph) { return fake::destroy_graph(graph); }
int hipGraphAddKernelNode(void** node, void* graph, void* const* dependencies, std::size_t count,
                          const KernelNodeParameters* call) {
  return count != 0 ? not_supported : fake::add_kernel(node, graph, launch_of(*call));
}
int hipGraphAddMemcpyNode1D(void** node, void* graph, void* const* dependencies, std::size_t count, void* target,
                            const void* source, std::size_t bytes, int kind) {
  return count != 0 ? not_supported : fake::add_copy(node, graph, target, source, bytes);
}
int hipGraphAddDependencies(void* graph, void* const* from, void* const* to, std::size_t count) {
  return count != 1 ? not_supported : fake::add_edge(graph, *from, *to, false);
}
int hipGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long flags) {
  return fake::instantiate(executable, graph);
}
int hipGraphExecKernelNodeSetParams(void* executable, void* node, const KernelNodeParameters* call) {
  return fake::update_kernel(executable, node, launch_of(*call));
}
int hipGraphLaunch(void* executable, void* stream) { return fake::launch_graph(executable, stream); }
int hipGraphExecDestroy(void* executable) { return fake::destroy_executable(executable); }

// NOLINTEND(readability-identifier-naming, misc-unused-parameters)

}  // namespace safetile::detail::amd::hip
