#include "jit/kernel_state.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/diagnostics.hpp"
#include "ir/placement.hpp"
#include "ir/trace/tracer.hpp"
#include "jit/export/contents.hpp"
#include "jit/export/loader.hpp"
#include "jit/uses.hpp"

namespace safetile::detail {
namespace {

constinit thread_local bool is_only_looking = false;
/// What the kernel that this thread is tracing stands for.
constinit thread_local const StoredKernel* announced = nullptr;

ir::Function signature_of(const StoredKernel& stored) {
  return {stored.name, stored.location, stored.parameters, {}, stored.checks, {}};
}

// A GPU's queue must know whether to flush what was printed.
ir::Function with_print(ir::Function function, bool prints) {
  if (prints) function.body.ops.push_back({.code = Opcode::print});
  return function;
}

}  // namespace

void stand_for(const StoredKernel* kernel) { announced = kernel; }

KernelBase::~KernelBase() { delete state_.exchange(nullptr); }

const std::shared_ptr<KernelState>& KernelBase::trace_once() const {
  // One lock for all kernels, as tracing is brief. It is recursive since a kernel's lambda may use another kernel.
  static auto* const tracing = new std::recursive_mutex;
  const std::lock_guard lock(*tracing);
  if (state_.load() == nullptr) {
    auto body = [this] { run_(*this); };
    ir::Function traced = trace::trace_kernel(name(), location_, parameters_, trace::Callback(body));
    const StoredKernel* const stored = std::exchange(announced, nullptr);
    state_.store(new std::shared_ptr<KernelState>(
        stored != nullptr ? std::make_shared<KernelState>(*stored) : std::make_shared<KernelState>(std::move(traced))));
  }
  return *state_.load();
}

KernelState::KernelState(ir::Function traced, bool writes_scratch)
    : traced_(traced),
      contract_(ir::Contract::extract(traced)),
      function_(std::make_shared<const ir::Function>(std::move(traced))),
      uses_(find_uses(*function_)),
      loop_counts_(find_loop_counts(*function_)),
      has_mma_(ir::contains(function_->body, Opcode::mma)),
      lane_profile_(*function_) {
  if (writes_scratch) std::ranges::replace(uses_, Use::update, Use::overwrite);
}

KernelState::KernelState(const StoredKernel& stored)
    : traced_(signature_of(stored)),
      contract_(stored.contract),
      function_(std::make_shared<const ir::Function>(with_print(traced_, stored.prints))),
      uses_(stored.uses),
      loop_counts_(uses_.size()),
      has_mma_(std::ranges::any_of(stored.variants, [](const Variant& one) { return one.facts.even_grid_axes != 0; })),
      lane_profile_(traced_),
      stored_(&stored) {}

void KernelState::require_source(std::string_view used) const {
  if (stored_ != nullptr)
    ir::refuse(*function_, {}, fmt::format("it was loaded by name, so it cannot be {}; use its source", used));
}

std::optional<std::int64_t> KernelState::few_programs(int warps) const {
  if (stored_ != nullptr) {
    std::int64_t few = max_extent;
    for (const Variant& variant : stored_->variants) few = std::min(few, variant.facts.most_programs);
    return few < max_extent ? std::optional(few) : std::nullopt;
  }
  const std::optional<ir::Shape> lanes = lane_profile_.lanes(warps);
  return lanes ? std::optional(ir::narrow_limit / ir::element_count(*lanes)) : std::nullopt;
}

bool KernelState::is_stride(std::size_t parameter) const {
  if (stored_ == nullptr) return lane_profile_.is_stride(static_cast<int>(parameter));
  return traced_.parameters[parameter].kind == ParameterKind::scalar &&
         std::ranges::any_of(stored_->variants,
                             [&](const Variant& one) { return one.facts.arguments.at(parameter).scalar_divisor > 1; });
}

std::shared_ptr<KernelState> KernelState::placed(const std::vector<Parameter>& parameters) {
  require_source("launched with window, at or segments");
  const std::lock_guard lock(adding_);
  for (const std::shared_ptr<KernelState>& known : placed_) {
    if (known->function().parameters == parameters) return known;
  }
  return placed_.emplace_back(std::make_shared<KernelState>(ir::with_placements(traced_, parameters)));
}

KernelState::Binary* KernelState::find(const Backend& backend, const ir::Specialization& specialization) const {
  Binary* binary = newest_.load(std::memory_order_acquire);
  while (binary != nullptr && (binary->backend != &backend || binary->specialization != specialization)) {
    binary = binary->older;
  }
  return binary;
}

KernelState::Binary& KernelState::find_or_add(Backend& backend, const ir::Specialization& specialization) {
  if (Binary* const known = find(backend, specialization)) return *known;
  const std::lock_guard lock(adding_);
  if (Binary* const known = find(backend, specialization)) return *known;
  Binary& added = *binaries_.emplace_back(new Binary{&backend, specialization, newest_.load()});
  newest_.store(&added, std::memory_order_release);
  return added;
}

const std::shared_ptr<const Executable>& KernelState::executable(Backend& backend,
                                                                 const ir::Specialization& specialization) {
  Binary& binary = find_or_add(backend, specialization);
  if (binary.ready.load(std::memory_order_acquire)) return binary.code;
  if (is_only_looking) throw MissingBinary{this, &backend, specialization};
  const int earlier_failures = binary.failures;
  const std::lock_guard lock(binary.compiling);
  if (binary.code) return binary.code;
  if (binary.failures != earlier_failures) binary.throw_last_failure();
  compile(binary);
  return binary.code;
}

void KernelState::compile(Binary& binary) const {
  // Each waiter throws a copy, since an error comes to hold the tensors of the launch that it refuses.
  const auto share = [&](const auto& error) {
    binary.throw_last_failure = [error] { throw std::remove_cvref_t<decltype(error)>(error); };
    ++binary.failures;
  };
  try {
    binary.code = load_exported(*this, function_, *binary.backend, binary.specialization);
    if (!binary.code) binary.code = binary.backend->load(function_, binary.specialization);
  } catch (const InternalError& error) {
    share(error);
    throw;
  } catch (const CompileError& error) {
    share(error);
    throw;
  } catch (const DeviceError& error) {
    share(error);
    throw;
  }
  binary.ready.store(true, std::memory_order_release);
}

std::optional<MissingBinary> first_missing_binary(const std::function<void()>& work) {
  struct Looking {
    bool before = std::exchange(is_only_looking, true);
    ~Looking() { is_only_looking = before; }
  } const looking;
  try {
    work();
    return std::nullopt;
  } catch (const MissingBinary& missing) {
    return missing;
  }
}

void check_options(const ir::Function& kernel, Location where, const Options& options) {
  const auto check = [&](const char* field, int value, bool valid, const char* allowed) {
    if (value == 0 || valid) return;
    ir::refuse(kernel, where,
               fmt::format("Options::{} is {}; use {}, or 0 to let the compiler choose", field, value, allowed));
  };
  const int warps = options.warps;
  check("warps", warps, warps <= 32 && warps > 0 && std::has_single_bit(static_cast<unsigned>(warps)),
        "a power of two up to 32");
  check("stages", options.stages, options.stages >= 1 && options.stages <= 16, "1 to 16");
  check("cluster", options.cluster, options.cluster == 1 || options.cluster == 2, "1 or 2");
  check("schedule", static_cast<int>(options.schedule),
        options.schedule == Schedule::multistage || options.schedule == Schedule::warp_specialized ||
            options.schedule == Schedule::ping_pong,
        "a named st::Schedule");
}

}  // namespace safetile::detail
