#include "tests/runtime/gpu/fake/driver.hpp"

#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "tests/runtime/gpu/fake/calls.hpp"

namespace safetile::testing {

FakeDriver& fake_driver() {
  static auto* const state = new FakeDriver;
  return *state;
}

namespace fake {
namespace {

// The runtime waits for a copy to another device on a thread of its own.
std::recursive_mutex streams_mutex;

struct Stream {
  std::vector<std::function<void()>> steps;
  std::size_t done = 0;
  int gpu = 0;
  bool is_destroyed = false;
  std::optional<std::vector<std::function<void()>>> captured;

  void run_to(std::size_t end) {
    const std::lock_guard lock(streams_mutex);
    while (done < end) std::exchange(steps[done++], nullptr)();
  }
};

struct Event {
  Stream* stream = nullptr;
  std::size_t end = 0;
};

struct Block {
  std::size_t bytes;
  Api api;
};

struct Objects {
  Stream default_stream;
  int captures = 0;
  std::deque<Stream> streams;
  std::deque<Event> events;
  std::deque<std::string> functions;
  std::deque<std::vector<unsigned char>> memory;
  std::map<std::uintptr_t, Block> blocks;
};

Objects& objects() {
  static auto* const all = new Objects;
  return *all;
}

thread_local int capture_mode = 0;

/// For a call that is forbidden during a capture.
void check_relaxed() {
  constexpr int relaxed = 2;
  const std::lock_guard lock(streams_mutex);
  if (objects().captures > 0 && capture_mode != relaxed) ++fake_driver().misuses;
}

Stream& stream_of(void* handle) {
  Stream& stream = handle != nullptr ? *static_cast<Stream*>(handle) : objects().default_stream;
  if (stream.is_destroyed) ++fake_driver().misuses;
  return stream;
}

Event& event_of(void* event) { return *static_cast<Event*>(event); }
std::uintptr_t number_of(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

FakeStatus finish(Event point) {
  check_relaxed();
  point.stream->run_to(point.end);
  return fake_driver().lost != ok ? fake_driver().lost : in_context();
}

FakeStatus query(Event point) {
  check_relaxed();
  const std::lock_guard lock(streams_mutex);
  return point.stream->done >= point.end ? in_context() : not_ready;
}

Event end_of(void* handle) {
  const std::lock_guard lock(streams_mutex);
  Stream& stream = stream_of(handle);
  if (stream.captured) ++fake_driver().misuses;
  return {&stream, stream.steps.size()};
}

bool is_known(const void* data, std::size_t bytes, Api api = Api::any) {
  const auto next = objects().blocks.upper_bound(number_of(data));
  if (next == objects().blocks.begin()) return false;
  const auto& [start, block] = *std::prev(next);
  return number_of(data) + bytes <= start + block.bytes &&
         (api == Api::any || block.api == Api::any || api == block.api);
}

void* new_memory(std::size_t bytes, Api api = Api::any) {
  check_relaxed();
  void* const data = objects().memory.emplace_back(bytes, 0xAA).data();
  objects().blocks[number_of(data)] = {bytes, api};
  return data;
}

FakeStatus scribble(void* data, int value, void* stream) {
  const auto step = [=, bytes = objects().blocks.at(number_of(data)).bytes] { std::memset(data, value, bytes); };
  if (stream != nullptr) return fake::enqueue(stream, step);
  step();
  return in_context();
}

}  // namespace

void* own_context() { return &objects(); }
FakeStatus in_context() { return fake_driver().current == own_context() ? ok : invalid_context; }

FakeStatus allocate(void** data, std::size_t bytes, void* stream) {
  if (bytes > std::size_t{1} << 30) return out_of_memory;
  *data = new_memory(bytes);
  ++fake_driver().allocations;
  return scribble(*data, 0xBB, stream);
}
FakeStatus release(void* data, void* stream) {
  --fake_driver().allocations;
  return scribble(data, 0xDD, stream);
}
FakeStatus allocate_pinned(void** data, std::size_t bytes, Api api) {
  *data = new_memory(bytes, api);
  ++fake_driver().pinned_blocks;
  return in_context();
}
FakeStatus free_pinned() {
  --fake_driver().pinned_blocks;
  return in_context();
}
FakeStatus copy(void* target, const void* source, std::size_t bytes, void* stream, Api api) {
  if (fake_driver().next_copy != ok) return std::exchange(fake_driver().next_copy, ok);
  fake_driver().copies.push_back(bytes);
  if (!is_known(target, bytes, api) || !is_known(source, bytes, api)) ++fake_driver().pageable_copies;
  return enqueue(stream, [=] { std::memcpy(target, source, bytes); });
}
FakeStatus fill(void* data, std::size_t count, int size, std::uint32_t value, void* stream) {
  return enqueue(stream, [=] {
    for (std::size_t i = 0; i < count; ++i) std::memcpy(static_cast<char*>(data) + i * size, &value, size);
  });
}

FakeStatus enqueue(void* stream, std::function<void()> step) {
  const std::lock_guard lock(streams_mutex);
  Stream& line = stream_of(stream);
  (line.captured ? *line.captured : line.steps).push_back(std::move(step));
  return in_context();
}
FakeStatus create_stream(void** stream) {
  *stream = &objects().streams.emplace_back();
  return in_context();
}
FakeStatus is_capturing(bool* answer, void* stream) {
  return fake::answer(answer, stream_of(stream).captured.has_value());
}
int gpu_of(void* stream) {
  if (stream_of(stream).captured) ++fake_driver().misuses;
  return stream_of(stream).gpu;
}
FakeStatus exchange_capture_mode(int* mode) { return answer(mode, std::exchange(capture_mode, *mode)); }
FakeStatus query_stream(void* stream) {
  const std::lock_guard lock(streams_mutex);
  return query(end_of(stream));
}
FakeStatus wait_for_stream(void* stream) {
  const std::lock_guard lock(streams_mutex);
  return finish(end_of(stream));
}
FakeStatus await_value(void* stream, void* word, std::uint32_t value) {
  if (!is_known(word, sizeof value)) return invalid_value;
  return enqueue(stream, [=] {
    while (std::atomic_ref(*static_cast<std::uint32_t*>(word)) != value) std::this_thread::yield();
  });
}
FakeStatus await_event(void* stream, void* event) {
  if (stream_of(stream).captured) ++fake_driver().misuses;
  return enqueue(stream, [point = event_of(event)] { point.stream->run_to(point.end); });
}
FakeStatus call_on_host(void* stream, void (*function)(void*), void* data) {
  return enqueue(stream, [=] {
    if (fake_driver().lost == ok) function(data);
  });
}
FakeStatus create_event(void** event) {
  ++fake_driver().events_created;
  *event = &objects().events.emplace_back();
  return in_context();
}
FakeStatus record_event(void* event, void* stream) {
  event_of(event) = end_of(stream);
  ++fake_driver().events_recorded;
  return in_context();
}
FakeStatus query_event(void* event) { return query(event_of(event)); }
FakeStatus wait_for_event(void* event) { return finish(event_of(event)); }

FakeStatus load_module() {
  ++fake_driver().modules;
  return in_context();
}
FakeStatus unload_module() {
  --fake_driver().modules;
  return in_context();
}
FakeStatus find_function(void** function, const char* name) {
  *function = &objects().functions.emplace_back(name);
  return in_context();
}
FakeLaunch launch_of(void* function, unsigned blocks, unsigned threads, unsigned shared_bytes, void** parameters) {
  return {blocks, threads, shared_bytes, parameters, *static_cast<const std::string*>(function)};
}
FakeStatus launch(const FakeLaunch& call, void* stream) {
  return in_context() != ok ? in_context() : enqueue(stream, fake_driver().on_launch(call));
}

}  // namespace fake

ForeignStream::ForeignStream(int gpu) {
  fake::create_stream(&handle_);
  fake::stream_of(handle_).gpu = gpu;
}

void ForeignStream::enqueue(void* handle, std::function<void()> step) { fake::enqueue(handle, std::move(step)); }

void ForeignStream::finish(void* handle) { fake::wait_for_stream(handle); }

void ForeignStream::destroy() const { fake::stream_of(handle_).is_destroyed = true; }

void ForeignStream::begin_capture() const {
  const std::lock_guard lock(fake::streams_mutex);
  fake::stream_of(handle_).captured.emplace();
  ++fake::objects().captures;
}

std::function<void()> ForeignStream::end_capture() const {
  const std::lock_guard lock(fake::streams_mutex);
  --fake::objects().captures;
  return [steps = *std::exchange(fake::stream_of(handle_).captured, std::nullopt)] {
    for (const std::function<void()>& step : steps) step();
  };
}

}  // namespace safetile::testing
