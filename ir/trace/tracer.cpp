#include "ir/trace/tracer.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "ir/diagnostics.hpp"
#include "ir/rewrite.hpp"
#include "ir/scalar.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::trace {
namespace {

using ir::Value;
using ir::Values;

thread_local Tracer* active_tracer = nullptr;
std::atomic<std::uint64_t> next_trace_id{1};

// Compares two traces of one loop body, up to the numbering of the values that they define.
class TraceComparison {
 public:
  explicit TraceComparison(const ir::Function& function) : function_(function) {}

  bool same(const ir::Block& first, const ir::Block& second) {
    const auto same_op = [&](const ir::Op& a, const ir::Op& b) {
      where_ = b.location;
      return a.code == b.code && a.attributes == b.attributes && same(a.operands, b.operands) &&
             std::ranges::equal(a.regions, b.regions, [&](const auto& x, const auto& y) { return same(x, y); }) &&
             pair(a.results, b.results);
    };
    return pair(first.arguments, second.arguments) && std::ranges::equal(first.ops, second.ops, same_op) &&
           same(first.yields, second.yields);
  }

  bool same(const Values& first, const Values& second) const {
    return std::ranges::equal(first, second, [&](Value a, Value b) {
      const auto twin = twins_.find(a);
      return (twin == twins_.end() ? a : twin->second) == b;
    });
  }

  Location where() const { return where_; }

 private:
  bool pair(const Values& first, const Values& second) {
    return std::ranges::equal(first, second, [&](Value a, Value b) {
      twins_[a] = b;
      return function_.type(a) == function_.type(b);
    });
  }

  const ir::Function& function_;
  std::unordered_map<Value, Value> twins_;
  Location where_;
};

bool fits(const Literal& number, DType dtype, Bits converted) {
  if (!is_float(dtype)) {
    const bool same_sign = is_signed(number.dtype) == is_signed(dtype) || static_cast<std::int64_t>(converted) >= 0;
    return !is_float(number.dtype) && converted == number.bits && same_sign;
  }
  const double wanted = decode_float(DType::f64, ir::evaluate(Opcode::cast, DType::f64, number.dtype, number.bits));
  const double got = decode_float(dtype, converted);
  const bool saturates = size_of(dtype) == 1;
  return std::isnan(wanted) || (saturates ? std::fabs(wanted) <= decode_float(dtype, ir::highest(dtype))
                                          : std::isinf(wanted) == std::isinf(got));
}

}  // namespace

ir::Function trace_kernel(std::string_view name, Location location, std::span<const Parameter> parameters,
                          Callback body) {
  ir::Function function;
  function.name = name;
  function.location = location;
  function.parameters.assign(parameters.begin(), parameters.end());
  Tracer tracer(function);
  body();
  tracer.finish();
  ir::verify(function, "tracing");
  return function;
}

Var::Var(const Var& other)
    : trace_(other.trace_), slot_(Tracer::current().declare(Tracer::current().read(other)).slot_) {}

Var& Var::operator=(const Var& other) {  // NOLINT(bugprone-unhandled-self-assignment): it reads, then writes.
  Tracer& tracer = Tracer::current();
  tracer.write(*this, tracer.read(other));
  return *this;
}

Tracer::Tracer(ir::Function& function)
    : function_(function), builder_(function), outer_(std::exchange(active_tracer, this)), id_(next_trace_id++) {
  builder_.set_location(function.location);
  open_region({});
}

Tracer::~Tracer() { active_tracer = outer_; }

Tracer* Tracer::current_if_any() { return active_tracer; }

Tracer& Tracer::current(Location location) {
  if (active_tracer == nullptr) {
    throw CompileError(fmt::format("at {}: a tile was used outside a kernel; tiles exist only while its lambda runs",
                                   ir::to_string(location)));
  }
  Tracer& tracer = *active_tracer;
  if (tracer.deferred_error_) {
    ir::refuse(tracer.function_, tracer.deferred_error_->location, tracer.deferred_error_->message);
  }
  if (location.file != nullptr) tracer.builder_.set_location(location);
  return tracer;
}

void Tracer::refuse(std::string_view why) const { ir::refuse(function_, builder_.location(), why); }

Var Tracer::declare(Value value) {
  slots_.push_back({value, depth(), regions_.back().id, builder_.location()});
  return {id_, static_cast<int>(slots_.size()) - 1};
}

Tracer::Slot& Tracer::touch(const Var& var) {
  if (var.trace_ != id_) refuse("this value escaped from another kernel; compute it again, or pass it in a tensor");
  Slot& slot = slots_[var.slot_];
  if (!region_is_open_[slot.region]) {
    refuse(fmt::format("a value made near {} escaped its loop or branch; declare the tile before it, and assign inside",
                       ir::to_string(slot.declared)));
  }
  while (slot.depth < depth()) {
    Region& region = regions_[++slot.depth];
    const Value before = slot.value;
    if (region.is_loop) slot.value = function_.add_value(function_.type(before));
    region.touches.push_back({var.slot_, before, slot.value, ir::no_value});
  }
  return slot;
}

Value Tracer::read(const Var& var) { return touch(var).value; }

void Tracer::write(const Var& var, Value value) { touch(var).value = value; }

Value Tracer::read_as(const Operand& operand, DType dtype) {
  if (operand.var != nullptr) return builder_.cast(read(*operand.var), dtype);
  const Literal& number = operand.literal;
  const Bits converted = ir::evaluate(Opcode::cast, dtype, number.dtype, number.bits);
  if (fits(number, dtype, converted)) return builder_.constant(dtype, converted);
  if (dtype == DType::f8e5m2 && is_float(number.dtype) && std::isinf(decode_float(DType::f64, number.bits))) {
    return builder_.constant(dtype, converted + 1);  // A cast saturates, but the type does have infinities.
  }
  refuse(fmt::format("the number {} does not fit in {}; use one that does, or st::cast the tile to a wider type",
                     ir::format_element(number.dtype, number.bits), name_of(dtype)));
}

void Tracer::open_region(Region region) {
  if (depth() >= ir::max_nesting) {
    refuse(fmt::format("loops and branches are nested {} deep, and the limit is {}", depth() + 1, ir::max_nesting));
  }
  region.id = static_cast<int>(region_is_open_.size());
  region.touches.clear();
  region_is_open_.push_back(true);
  builder_.open();
  if (region.trips != ir::no_value) region.index = builder_.add_argument({DType::i64});
  regions_.push_back(std::move(region));
}

Tracer::Region Tracer::close_region() {
  current();
  Region region = std::move(regions_.back());
  regions_.pop_back();
  region_is_open_[region.id] = false;
  for (Touch& touched : region.touches) {
    Slot& slot = slots_[touched.slot];
    touched.after = std::exchange(slot.value, touched.before);
    slot.depth = depth();
  }
  return region;
}

void Tracer::branch(Value condition, Callback then, Callback otherwise) {
  ir::Op op{.code = Opcode::branch, .operands = {condition}, .location = builder_.location()};
  std::map<int, std::array<Value, 2>> changed;
  for (const Callback& arm : {then, otherwise}) {
    open_region({});
    try {
      arm();
    } catch (...) {
      abandon_region(op.location, true);
      throw;
    }
    for (const Touch& touched : close_region().touches) {
      if (touched.after == touched.before) continue;
      changed.try_emplace(touched.slot, std::array{touched.before, touched.before}).first->second[op.regions.size()] =
          touched.after;
    }
    op.regions.push_back(builder_.close());
  }
  std::vector<ir::Type> types;
  for (const auto& [slot, values] : changed) {
    op.regions[0].yields.push_back(values[0]);
    op.regions[1].yields.push_back(values[1]);
    types.push_back(function_.type(values[0]));
  }
  const Values results = builder_.emit(std::move(op), types);
  auto result = results.begin();
  for (const auto& entry : changed) assign(entry.first, *result++);
}

ir::Block Tracer::combiner(const std::vector<DType>& types, Combiner combine) {
  const Location location = builder_.location();
  open_region({});
  Values yields;
  try {
    Vars pair;
    for (std::size_t i = 0; i < 2 * types.size(); ++i) {
      pair.push_back(declare(builder_.add_argument({types[i % types.size()]})));
    }
    for (const Var& result : combine(pair)) yields.push_back(read(result));
  } catch (...) {
    abandon_region(location, true);
    throw;
  }
  builder_.set_location(location);
  for (const Touch& touched : close_region().touches) {
    if (touched.after == touched.before) continue;
    refuse(fmt::format("this combiner assigns to a variable made outside it, near {}; return the value instead",
                       ir::to_string(slots_[touched.slot].declared)));
  }
  ir::Block block = builder_.close(std::move(yields));
  for (const ir::Op& op : block.ops) {
    const bool is_pure = ir::is_elementwise(op.code) || ir::info(op.code).form == ir::Form::leaf;
    if (is_pure && function_.type(op.result()).is_scalar()) continue;
    ir::refuse(function_, op.location,
               "a combiner may only compute on scalars, element by element; choose with st::where, and do loads, "
               "checks, loops and work on tiles before the reduction or scan");
  }
  return block;
}

void Tracer::begin_loop(Value trips) {
  open_region({.location = builder_.location(), .is_loop = true, .trips = trips});
}

bool Tracer::end_loop_trace(Value again) {
  Region region = close_region();
  ir::Op op{.code = again == ir::no_value ? Opcode::for_loop : Opcode::do_while, .location = region.location};
  ir::Block body = builder_.close();
  if (again == ir::no_value) {
    op.operands.push_back(region.trips);
  } else {
    body.yields.push_back(again);
  }
  std::map<Value, Value> invariants;
  std::vector<int> carried_slots;
  std::vector<ir::Type> types;
  for (const Touch& touched : region.touches) {
    if (touched.after == touched.argument) {
      invariants[touched.argument] = touched.before;
      continue;
    }
    op.operands.push_back(touched.before);
    body.arguments.push_back(touched.argument);
    body.yields.push_back(touched.after);
    carried_slots.push_back(touched.slot);
    types.push_back(function_.type(touched.before));
  }
  ir::substitute(body, [&](Value value) {
    const auto found = invariants.find(value);
    return found == invariants.end() ? value : found->second;
  });

  if (!region.first_trace) {
    region.first_trace = std::move(body);
    region.first_carried_slots = std::move(carried_slots);
    open_region(std::move(region));
    return false;
  }
  TraceComparison comparison(function_);
  if (!comparison.same(*region.first_trace, body) || carried_slots != region.first_carried_slots) {
    ir::refuse(function_, region.location,
               fmt::format("this loop's body did something else on its second turn (near {}), so a plain C++ variable "
                           "changes in it; make that an st::Index or another tile, or compute it from the loop's index",
                           ir::to_string(comparison.where().file != nullptr ? comparison.where() : region.location)));
  }
  op.regions.push_back(std::move(body));
  const Values results = builder_.emit(std::move(op), types);
  for (std::size_t i = 0; i < results.size(); ++i) assign(carried_slots[i], results[i]);
  return true;
}

void Tracer::abandon_region(Location location, bool by_exception) {
  if (deferred_error_) return;
  deferred_error_ = {location, by_exception ? "an exception left this loop or branch, and the kernel went on"
                                            : "a native break or return left this loop, which cannot be traced; use "
                                              "st::while_, or st::if_ around the rest of the body"};
}

void Tracer::finish() {
  close_region();
  function_.body = builder_.close();
}

}  // namespace safetile::detail::trace
