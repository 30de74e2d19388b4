#include "bench/peers/operations/operation.hpp"

#include <safetile/precompile.hpp>
#include <safetile/unsafe.hpp>

#include <cstdint>
#include <utility>

namespace safetile::bench {
namespace {

std::map<std::string, Operation>& operations() {
  static std::map<std::string, Operation> by_name;
  return by_name;
}

Op<> make_operation(const std::string& name, Arguments arguments) {
  const auto found = operations().find(name);
  if (found == operations().end()) throw std::invalid_argument("the operation " + name + " is missing");
  const bool unchecked = arguments.take("unchecked") != 0;
  Op<> op = found->second(arguments);
  arguments.expect_all_taken();
  return unchecked ? unsafe::without_checks(std::move(op)) : std::move(op);
}

}  // namespace

Arguments::Arguments(std::span<const TensorData* const> tensors, std::map<std::string, int> settings)
    : tensors_(tensors), settings_(std::move(settings)) {}

const TensorData* Arguments::data(std::size_t position) const {
  if (position >= tensors_.size()) throw std::invalid_argument("the operation needs more tensors");
  return tensors_[position];
}

int Arguments::take(const std::string& name) {
  const auto setting = settings_.extract(name);
  return setting ? setting.mapped() : 0;
}

Options Arguments::take_options() {
  Options options;
  options.schedule = static_cast<Schedule>(take("schedule"));
  options.warps = take("warps");
  options.stages = take("stages");
  options.cluster = take("cluster");
  options.fast_accumulation = take("fast_accumulation") != 0;
  return options;
}

kernels::GemmOptions Arguments::take_gemm_options() {
  return {.tile = {take("rows"), take("columns"), take("depth")}, .split_k = take("split"), .options = take_options()};
}

Op<> Arguments::with_options(Op<> op) {
  const Options options = take_options();
  return options == Options{} ? std::move(op) : std::move(op).with(options);
}

void Arguments::expect_all_taken() const {
  if (!settings_.empty()) throw std::invalid_argument("the operation has no setting " + settings_.begin()->first);
}

bool add_operation(const char* name, Operation operation) noexcept {
  return operations().emplace(name, operation).second;
}

extern "C" {

const char* matrix_borrow(const char* type, const void* address, const std::int64_t* shape, const std::int64_t* strides,
                          int rank, TensorData** tensor) {
  return error_of([&] {
    *tensor = new TensorData(detail::borrow_memory(Device::best(), dtype_named(type), address, {shape, shape + rank},
                                                   {strides, strides + rank}));
  });
}

/// Several threads may call it at once, if they only compile.
const char* matrix_run(const char* name, const TensorData* const* tensors, int tensor_count,
                       const char* const* setting_names, const int* setting_values, int setting_count,
                       bool compile_only) {
  return error_of([&] {
    std::map<std::string, int> settings;
    for (int i = 0; i < setting_count; ++i) settings[setting_names[i]] = setting_values[i];
    Op<> op = make_operation(name, {{tensors, tensors + tensor_count}, std::move(settings)});
    if (compile_only) {
      precompile(std::move(op));
    } else {
      queue(std::move(op));
    }
  });
}

}  // extern "C"

}  // namespace safetile::bench
