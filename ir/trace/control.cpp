// Traces loops, branches and assertions.
#include <exception>

#include "ir/trace/tracer.hpp"

namespace safetile::detail::trace {
namespace {

using ir::Value;

// The turns from `from` up to `to` by `stride`; none if the stride is not positive.
Value turns_upward(ir::Builder& builder, Value from, Value to, Value stride) {
  const Value zero = builder.index(0);
  const Value one = builder.index(1);
  const Value last = builder.div(builder.sub(builder.sub(to, from), one), stride);
  const Value moves = builder.less(zero, stride);
  const Value runs = builder.both(moves, builder.less(from, to));
  return builder.select(runs, builder.add(last, one), zero);
}

Value count_trips(ir::Builder& builder, Value begin, Value end, Value step) {
  if (builder.constant_value(step) == Bits{1} && builder.constant_value(begin) == Bits{0}) return end;
  const Value upward = turns_upward(builder, begin, end, step);
  return builder.add(upward, turns_upward(builder, end, begin, builder.apply(Opcode::neg, {step})));
}

void assert_that(Opcode code, const Var& condition, std::string_view why, Location location) {
  Tracer& tracer = Tracer::current(location);
  tracer.builder().append(
      {.code = code, .operands = {tracer.read(condition)}, .attributes = {.text = std::string(why)}});
}

}  // namespace

void require(const Var& condition, std::string_view why, Location location) {
  assert_that(Opcode::require, condition, why, location);
}

void check(const Var& condition, std::string_view why, Location location) {
  assert_that(Opcode::check, condition, why, location);
}

void branch(const Var& condition, Callback then, Callback otherwise, Location location) {
  Tracer& tracer = Tracer::current(location);
  tracer.branch(tracer.read(condition), then, otherwise);
}

void do_while(Callback body, const Var& again, Location location) {
  Tracer& tracer = Tracer::current(location);
  tracer.begin_loop();
  do {
    try {
      body();
    } catch (...) {
      tracer.abandon_region(location, true);
      throw;
    }
  } while (!tracer.end_loop_trace(tracer.read(again)));
}

CountedLoop::CountedLoop(const Var& begin, const Var& end, const Var& step, Location location)
    : begin_(begin), step_(step), location_(location), exceptions_in_flight_(std::uncaught_exceptions()) {
  Tracer& tracer = Tracer::current(location);
  const ir::Values bounds{tracer.read(begin), tracer.read(end), tracer.read(step)};
  if (tracer.builder().constant_value(bounds[2]) == Bits{0}) tracer.refuse("the step of st::range must not be 0");
  tracer.begin_loop(count_trips(tracer.builder(), bounds[0], bounds[1], bounds[2]));
  region_depth_ = tracer.depth();
}

CountedLoop::~CountedLoop() {
  Tracer* tracer = Tracer::current_if_any();
  if (!finished_ && tracer != nullptr) {
    tracer->abandon_region(location_, std::uncaught_exceptions() > exceptions_in_flight_);
  }
}

Var CountedLoop::index() const {
  Tracer& tracer = Tracer::current(location_);
  if (finished_) tracer.refuse("this loop has ended; use st::range only in a range-based for");
  ir::Builder& builder = tracer.builder();
  const Value offset = builder.mul(tracer.loop_index(region_depth_), tracer.read(step_));
  return tracer.declare(builder.add(tracer.read(begin_), offset));
}

void CountedLoop::advance() {
  Tracer& tracer = Tracer::current();
  if (finished_ || tracer.depth() != region_depth_) tracer.refuse("use st::range only in a range-based for");
  finished_ = tracer.end_loop_trace();
}

}  // namespace safetile::detail::trace
