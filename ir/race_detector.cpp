#include "ir/race_detector.hpp"

#include <fmt/core.h>
#include <safetile/element.hpp>
#include <safetile/errors.hpp>

#include <algorithm>

#include "ir/access.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::ir {
namespace {

std::string position_of(std::int64_t program, const Grid& grid) {
  int rank = max_rank;
  while (rank > 1 && grid[rank - 1] == 1) --rank;
  std::string text;
  for (int axis = rank - 1; axis >= 0; --axis) {
    text.insert(0, fmt::format("{}{}", axis == 0 ? "" : ", ", program % grid[axis]));
    program /= grid[axis];
  }
  return "(" + text + ")";
}

}  // namespace

RaceDetector::RaceDetector(const Function& function, const Grid& grid) : function_(function), grid_(grid) {
  for (const Parameter& parameter : function.parameters) {
    if (parameter.kind != ParameterKind::scalar) granule_ = std::min(granule_, size_of(parameter.dtype));
  }
}

bool RaceDetector::is_needed(const Function& function) {
  return std::ranges::any_of(function.parameters, &Parameter::raw);
}

RaceDetector::Touch RaceDetector::make_touch(const Op& access, std::int64_t program) const {
  const Parameter& parameter = function_.parameters[access.attributes.parameter];
  return {&access, program, info(access.code).effect == Effect::write, is_atomic_access(function_, access),
          parameter.raw};
}

std::string RaceDetector::describe_touch(const Touch& touch) const {
  const int parameter = touch.access->attributes.parameter;
  return fmt::format("program {} {}{} argument {} ({})", position_of(touch.program, grid_),
                     touch.atomic ? "atomically " : "", touch.writes ? "writes" : "reads", parameter,
                     to_string(function_.parameters[parameter]));
}

void RaceDetector::check(const Touch& earlier, const Touch& later) const {
  if (!earlier.writes && !later.writes) return;
  const bool same_program = earlier.program == later.program;
  // A program's accesses keep their order through one safe argument, and through all of its pointers.
  if (same_program ? earlier.raw == later.raw : earlier.atomic && later.atomic) return;
  throw KernelError(
      describe(function_, later.access->location,
               fmt::format("a data race: {} here, and {} at {}, on the same element; {}", describe_touch(later),
                           describe_touch(earlier), to_string(earlier.access->location),
                           same_program ? "a pointer is not ordered with a safe argument, so use only one of them"
                                        : "give each element to one program, or make both accesses atomic")));
}

void RaceDetector::record(const Op& access, std::int64_t program, const std::byte* element) {
  const Touch touch = make_touch(access, program);
  const int size = size_of(function_.parameters[access.attributes.parameter].dtype);
  for (int offset = 0; offset < size; offset += granule_) {
    std::vector<Touch>& known = touches_[element + offset];
    for (const Touch& earlier : known) check(earlier, touch);
    const auto same_kind = [&](const Touch& other) {
      return other.writes == touch.writes && other.atomic == touch.atomic && other.raw == touch.raw;
    };
    if (std::ranges::none_of(known, same_kind)) known.push_back(touch);
  }
}

void RaceDetector::report_outside(const Op& access, std::int64_t program, std::int64_t offset,
                                  std::int64_t extent) const {
  throw KernelError(describe(function_, access.location,
                             fmt::format("{} at offset {}, outside its {} elements; leave that out with st::mask",
                                         describe_touch(make_touch(access, program)), offset, extent)));
}

}  // namespace safetile::detail::ir
