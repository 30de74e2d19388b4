#include "ir/placement.hpp"

#include <fmt/core.h>

#include "ir/arguments.hpp"
#include "ir/diagnostics.hpp"
#include "ir/rewrite.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::ir {
namespace {

class PlaceReader {
 public:
  PlaceReader(Builder& builder, int mut)
      : builder_(builder),
        placement_(builder.function().parameters[mut].placement),
        zero_(builder.index(0)),
        limit_(builder.query(Opcode::extent, mut, placement_.axis)) {}

  Place read() {
    Place place = placement_.kind == PlacementKind::window     ? window()
                  : placement_.kind == PlacementKind::indices  ? indices()
                  : placement_.kind == PlacementKind::segments ? whole_segment()
                                                               : tile_of_segment();
    if (place.has_work == no_value)
      place.has_work = builder_.apply(Opcode::eq, {place.verdict, builder_.index(Verdict::accepted)});
    return place;
  }

 private:
  // The launch sizes the grid by the table, so each of these lies inside it.
  Value element(int parameter, Values coordinates) {
    const DType dtype = builder_.function().parameters[parameter].dtype;
    const IndexedAccess access{std::move(coordinates), builder_.constant(dtype, 0), builder_.boolean(true)};
    return builder_.make(
        {.code = Opcode::gather, .operands = access.operands(), .attributes = {.parameter = parameter}}, {dtype});
  }

  Value entry(Values coordinates) { return element(placement_.table(), std::move(coordinates)); }
  Value source_extent() { return builder_.query(Opcode::extent, placement_.source, 0); }
  Value program() { return builder_.query(Opcode::program_id, -1, placement_.grid_axis); }

  Place window() {
    const Parameter source = builder_.function().parameters[placement_.source];
    const Value given =
        source.kind == ParameterKind::scalar
            ? builder_.make({.code = Opcode::argument, .attributes = {.parameter = placement_.source}}, {source.dtype})
            : element(placement_.source, {zero_});
    const Value position = builder_.cast(given, DType::i64);
    const Value length = builder_.query(Opcode::extent, placement_.table(), 0);
    const Value last = builder_.sub(limit_, length);
    const Value fits = builder_.within(position, zero_, builder_.add(last, builder_.index(1)));
    const Value begin = builder_.max(builder_.min(position, last), zero_);
    return {.begin = begin,
            .end = builder_.min(builder_.add(begin, length), limit_),
            .extent = length,
            .verdict = builder_.select(fits, builder_.index(Verdict::accepted), builder_.index(Verdict::outside))};
  }

  Place indices() {
    const Value count = source_extent();
    return {.begin = zero_, .end = count, .extent = count, .verdict = entry({count})};
  }

  // The clamps change no table that was accepted. They tell later passes the ranges.
  Place segment(Value number, Value begin, Value end) {
    const Value last = builder_.clamp(end, zero_, limit_);
    return {.begin = builder_.clamp(begin, zero_, last), .end = last, .segment = number};
  }

  Place whole_segment() {
    const Value number = program();
    const Value begin = entry({number});
    Place place = segment(number, begin, entry({builder_.add(number, builder_.index(1))}));
    place.extent = builder_.sub(place.end, place.begin);
    place.verdict = entry({source_extent()});
    return place;
  }

  Place tile_of_segment() {
    Values fields;
    for (int field = 0; field < TileField::count; ++field) {
      const Value row = builder_.index(field);
      fields.push_back(entry({row, program()}));
    }
    const Value number = fields[TileField::segment];
    Place place =
        segment(builder_.clamp(number, zero_, source_extent()), fields[TileField::begin], fields[TileField::end]);
    place.extent = limit_;
    place.origin = builder_.clamp(fields[TileField::origin], place.begin, place.end);
    place.verdict = builder_.sub(builder_.index(-1), number);
    place.has_work = builder_.apply(Opcode::le, {zero_, number});
    return place;
  }

  Builder& builder_;
  Placement placement_;
  Value zero_;
  Value limit_;
};

void report_verdict(Builder& builder, int mut, Value verdict) {
  const Parameter parameter = builder.function().parameters[mut];
  const std::string argument = fmt::format("argument {} ({})", mut, to_string(parameter));
  const auto report = [&](int fault, const std::string& what, const char* rule) {
    builder.append(
        {.code = Opcode::check,
         .operands = {builder.apply(Opcode::ne, {verdict, builder.index(fault)})},
         .attributes = {.bits = declining_check, .text = fmt::format("{}, so nothing was written; {}", what, rule)}});
  };
  const int axis = parameter.placement.axis;
  if (parameter.placement.kind == PlacementKind::window) {
    report(Verdict::outside, fmt::format("the window of {} reaches outside the tensor along axis {}", argument, axis),
           "keep its position between 0 and the extent less its length");
  } else if (parameter.placement.kind == PlacementKind::indices) {
    report(Verdict::outside, fmt::format("an index given to at() for {} is outside the tensor", argument),
           "keep indices from 0 to below the extent of axis 0");
    report(Verdict::disordered, fmt::format("an index given to at() for {} is repeated", argument),
           "indices must be unique");
  } else {
    report(Verdict::outside,
           fmt::format("an offset of the segments of {} is outside the tensor along axis {}", argument, axis),
           "keep offsets between 0 and that extent");
    report(Verdict::disordered, fmt::format("the offsets of the segments of {} descend", argument),
           "they must be ascending, or equal for an empty segment");
  }
}

// load_like alone gives an access the step of a Mut. Rows past the end of that Mut's segment are padding.
void end_with_segment(Builder& builder, const std::map<int, Place>& places, Op& load) {
  BlockAccess access = BlockAccess::of(load);
  for (AxisMap& map : access.axes) {
    const Op* step = builder.defined_by(map.step, Opcode::owned_step);
    if (step == nullptr) continue;
    const Placement& placement = builder.function().parameters[step->attributes.parameter].placement;
    if (placement.is_segmented() && placement.axis == step->attributes.axis)
      map.high = builder.min(map.high, builder.add(map.low, places.at(step->attributes.parameter).end));
  }
  load.operands = access.operands();
}

std::optional<Values> answer_from_places(Builder& builder, const std::map<int, Place>& places, Op& op) {
  if (op.code == Opcode::load) end_with_segment(builder, places, op);
  // The length of a segment is not known at launch, so a requirement on it becomes a check.
  if (op.code == Opcode::require) op.attributes.bits = 1;
  const auto found = places.find(op.attributes.parameter);
  if (found == places.end()) return std::nullopt;
  const Place& place = found->second;
  const Placement& placement = builder.function().parameters[found->first].placement;
  if (op.code == Opcode::extent && op.attributes.axis == placement.axis) return Values{place.extent};
  if (!placement.is_segmented()) return std::nullopt;
  switch (op.code) {
    case Opcode::require: return Values{};
    case Opcode::segment_index: return Values{place.segment};
    case Opcode::segment_begin: return Values{place.begin};
    case Opcode::segment_end: return Values{place.end};
    default: return std::nullopt;
  }
}

}  // namespace

std::map<int, Place> read_places(Builder& builder) {
  std::map<int, Place> places;
  const std::vector<Parameter>& parameters = builder.function().parameters;
  for (int i = 0; i < std::ssize(parameters); ++i) {
    if (parameters[i].placement.kind != PlacementKind::none) places[i] = PlaceReader(builder, i).read();
  }
  return places;
}

Function with_placements(Function traced, const std::vector<Parameter>& parameters) {
  traced.parameters = parameters;
  Builder builder(traced);
  builder.open();
  builder.set_location(traced.location);
  const std::map<int, Place> places = read_places(builder);
  Value runs = builder.boolean(true);
  for (const auto& [mut, place] : places) {
    report_verdict(builder, mut, place.verdict);
    runs = builder.both(runs, place.has_work);
  }
  rewrite(builder, [&](Op& op) { return answer_from_places(builder, places, op); });
  Op guard{.code = Opcode::branch, .operands = {runs}, .location = traced.location};
  guard.regions.push_back(std::move(traced.body));
  guard.regions.emplace_back();
  builder.append(std::move(guard));
  traced.body = builder.close();
  verify(traced, "with_placements");
  return traced;
}

const char* source_name(PlacementKind kind) {
  return kind == PlacementKind::window ? "position" : kind == PlacementKind::indices ? "indices" : "offsets";
}

}  // namespace safetile::detail::ir
