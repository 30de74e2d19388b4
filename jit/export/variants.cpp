#include "jit/export/variants.hpp"

namespace safetile::detail {
namespace {

bool serves(const ir::ArgumentFacts& compiled, const ir::ArgumentFacts& launch, const Parameter& parameter) {
  // Alignment and whole vectors are told of all axes but the unit one, so they compare only where that is the same.
  const bool lies_so = compiled.unit_axis == launch.unit_axis
                           ? compiled.alignment <= launch.alignment && (!compiled.whole_vectors || launch.whole_vectors)
                           : compiled.unit_axis < 0 && compiled.alignment <= size_of(parameter.dtype);
  return lies_so && (!compiled.regular || launch.regular) && compiled.partition == launch.partition &&
         (compiled.has_spare_programs || !launch.has_spare_programs) &&
         compiled.scalar_divisor <= launch.scalar_divisor;
}

}  // namespace

std::vector<ir::Specialization> variants_of(ir::Specialization best, std::span<const Parameter> parameters) {
  best.starts_early = false;
  std::vector variants{best};
  const auto add_with = [&](const auto& weaken) {
    for (std::size_t i = 0; i < parameters.size(); ++i) weaken(best.arguments[i], parameters[i]);
    if (best != variants.back()) variants.push_back(best);
  };

  best.even_grid_axes = 0;
  add_with([](ir::ArgumentFacts& facts, const Parameter& /*any*/) { facts.scalar_divisor = 1; });
  add_with([](ir::ArgumentFacts& facts, const Parameter& /*any*/) { facts.whole_vectors = false; });
  add_with([](ir::ArgumentFacts& facts, const Parameter& parameter) {
    if (parameter.kind != ParameterKind::scalar) facts.alignment = static_cast<std::uint8_t>(size_of(parameter.dtype));
  });
  best.narrow = false;
  best.most_programs = ir::Specialization().most_programs;
  add_with([](ir::ArgumentFacts& facts, const Parameter& /*any*/) {
    facts.unit_axis = -1;
    facts.regular = false;
  });
  return variants;
}

bool serves(const ir::Specialization& compiled, const ir::Specialization& launch,
            std::span<const Parameter> parameters) {
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!serves(compiled.arguments.at(i), launch.arguments[i], parameters[i])) return false;
  }
  return (!compiled.narrow || launch.narrow) && compiled.grid_rank >= launch.grid_rank &&
         (compiled.even_grid_axes & ~launch.even_grid_axes) == 0 && (compiled.checked || !launch.checked) &&
         compiled.most_programs >= launch.most_programs;
}

}  // namespace safetile::detail
