// The C functions that engine.py calls. Each returns null, or the text of an error.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>

#include "examples/llm/error_of.hpp"
#include "examples/llm/model.hpp"

namespace llm {
namespace {

AnyNamedTensors no_tensors_of(std::string_view type) {
  if (type == "f32") return NamedTensors<float>{};
  if (type == "bf16") return NamedTensors<st::bf16>{};
  if (type == "f16") return NamedTensors<st::f16>{};
  throw std::invalid_argument("the element type is " + std::string(type) + ", and must be f32, bf16 or f16");
}

}  // namespace

extern "C" {

const char* llm_device(const char** name) {
  return error_of([&] {
    thread_local std::string text;
    text = st::Device::best().name();
    *name = text.c_str();
  });
}

const char* llm_stats(std::int64_t* compiles, std::int64_t* launches, std::int64_t* transfers) {
  return error_of([&] {
    const auto stats = st::stats();
    *compiles = stats.compiles;
    *launches = stats.launches;
    *transfers = stats.transfers;
  });
}

const char* llm_new_tensors(const char* type, AnyNamedTensors** tensors) {
  return error_of([&] { *tensors = new AnyNamedTensors(no_tensors_of(type)); });
}

const char* llm_add_tensor(AnyNamedTensors* tensors, const char* name, const void* elements, std::size_t count) {
  return error_of([&] {
    std::visit([&]<class T>(NamedTensors<T>& typed) {
      typed.insert_or_assign(name,
                             st::from_host(st::Device::best(), std::span(static_cast<const T*>(elements), count)));
    }, *tensors);
  });
}

const char* llm_delete_tensors(AnyNamedTensors* tensors) {
  return error_of([&] { delete tensors; });
}

const char* llm_new_model(const AnyNamedTensors* tensors, const Shape* shape, const double* frequencies,
                          std::size_t count, Model** model) {
  return error_of([&] { *model = make_model(*tensors, *shape, {frequencies, count}).release(); });
}

const char* llm_start(Model* model, const std::int32_t* prompt, std::size_t count, float temperature,
                      std::uint64_t seed) {
  return error_of([&] { model->start({prompt, count}, temperature, seed); });
}

const char* llm_step(Model* model) {
  return error_of([&] { model->step(); });
}

const char* llm_token(Model* model, std::int32_t* token) {
  return error_of([&] { *token = model->token(); });
}

const char* llm_logits(Model* model, float* logits) {
  return error_of([&] { std::ranges::copy(model->logits(), logits); });
}

const char* llm_delete_model(Model* model) {
  return error_of([&] { delete model; });
}

}  // extern "C"

}  // namespace llm
