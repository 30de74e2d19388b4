// What the fake driver does, for the file that gives it one vendor's interface. Handles are void*.
#pragma once

#include <cstddef>

#include "tests/runtime/gpu/fake/driver.hpp"

namespace safetile::testing::fake {

/// Two vendors' libraries in one process share the fake, but neither knows the memory that the other has pinned.
enum class Api : std::uint8_t { any, cuda, hip };

void* own_context();
FakeStatus in_context();

/// With no stream, these two act at once.
FakeStatus allocate(void** data, std::size_t bytes, void* stream);
FakeStatus release(void* data, void* stream);
FakeStatus allocate_pinned(void** data, std::size_t bytes, Api api);
FakeStatus free_pinned();
FakeStatus copy(void* target, const void* source, std::size_t bytes, void* stream, Api api);
FakeStatus fill(void* data, std::size_t count, int size, std::uint32_t value, void* stream);

FakeStatus enqueue(void* stream, std::function<void()> step);
FakeStatus create_stream(void** stream);
FakeStatus is_capturing(bool* answer, void* stream);
int gpu_of(void* stream);
FakeStatus exchange_capture_mode(int* mode);
FakeStatus query_stream(void* stream);
FakeStatus wait_for_stream(void* stream);
FakeStatus await_value(void* stream, void* word, std::uint32_t value);
FakeStatus await_event(void* stream, void* event);
FakeStatus call_on_host(void* stream, void (*function)(void*), void* data);
FakeStatus create_event(void** event);
FakeStatus record_event(void* event, void* stream);
FakeStatus query_event(void* event);
FakeStatus wait_for_event(void* event);

FakeStatus load_module();
FakeStatus unload_module();
FakeStatus find_function(void** function, const char* name);
FakeLaunch launch_of(void* function, unsigned blocks, unsigned threads, unsigned shared_bytes, void** parameters);
FakeStatus launch(const FakeLaunch& call, void* stream);

FakeStatus create_graph(void** graph);
FakeStatus destroy_graph(void* graph);
FakeStatus add_kernel(void** node, void* graph, const FakeLaunch& call);
FakeStatus add_copy(void** node, void* graph, void* target, const void* source, std::size_t bytes);
FakeStatus add_edge(void* graph, void* from, void* to, bool is_programmatic);
FakeStatus instantiate(void** executable, void* graph);
FakeStatus destroy_executable(void* executable);
FakeStatus update_kernel(void* executable, void* node, const FakeLaunch& call);
FakeStatus update_copy(void* executable, void* node, void* target, const void* source, std::size_t bytes);
FakeStatus launch_graph(void* executable, void* stream);

template <class T>
FakeStatus answer(T* result, T value) {
  *result = value;
  return ok;
}

}  // namespace safetile::testing::fake
