// The names under which each field and each value is stored. Users keep these files: a later version may add a name,
// and must go on reading every one that is here.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "jit/export/contents.hpp"

namespace safetile::detail::schema {

template <class... Text>
constexpr auto list(Text... names) {
  return std::array<std::string_view, sizeof...(Text)>{names...};
}

// Each list is in the order of its enum.
constexpr auto names(DType /*any*/) {
  return list("bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f8e4m3", "f8e5m2", "f16", "bf16", "tf32",
              "f32", "f64", "none");
}
constexpr auto names(Opcode /*any*/) {
  return std::to_array<std::string_view>({
#define SAFETILE_OP(name, form, operands, domain, effect) #name,
#include <safetile/detail/operations.def>
  });
}
constexpr auto names(ParameterKind /*any*/) { return list("ref", "mut", "atomic", "scalar"); }
constexpr auto names(Use /*any*/) { return list("read", "update", "overwrite"); }
constexpr auto names(Schedule /*any*/) { return list("automatic", "multistage", "warp_specialized", "ping_pong"); }
constexpr auto names(gpu::KernelParameter::Kind /*any*/) {
  return list("address", "extent", "stride", "scalar", "grid_extent", "grid_reciprocal", "grid_shift", "fault_flag");
}

// The structured bindings stop compiling when a struct gains a field, which must then be given a name here.

void fields(Location& location, const auto& field) {
  auto& [file, line] = location;
  field("file", file);
  field("line", line);
}

void fields(ir::Check& check, const auto& field) {
  auto& [location, message] = check;
  field("location", location);
  field("message", message);
}

void fields(Parameter& parameter, const auto& field) {
  [[maybe_unused]] auto& [kind, dtype, rank, extents, raw, placement] = parameter;  // See StoredKernel::is_placed.
  field("kind", kind);
  field("type", dtype);
  field("rank", rank);
  field("extents", extents);
  field("raw", raw);
}

void fields(ir::Contract::Step& step, const auto& field) {
  auto& [code, result, operand, inputs, parameter, axis, bits] = step;
  field("operation", code);
  field("result", result);
  field("operand", operand);
  field("inputs", inputs);
  field("parameter", parameter);
  field("axis", axis);
  field("bits", bits);
}

void fields(std::pair<int, bool>& guard, const auto& field) {
  field("step", guard.first);
  field("value", guard.second);
}

void fields(ir::Contract::Requirement& requirement, const auto& field) {
  auto& [condition, guards, check] = requirement;
  field("condition", condition);
  field("guards", guards);
  field("check", check);
}

void fields(ir::Contract& contract, const auto& field) {
  auto& [steps, requirements] = contract;
  field("steps", steps);
  field("requirements", requirements);
}

void fields(PartitionMap& map, const auto& field) {
  auto& [grid_axis, cyclic_axes, chunked_axes, is_along] = map;
  field("grid_axes", grid_axis);
  field("cyclic_axes", cyclic_axes);
  field("chunked_axes", chunked_axes);
  field("is_along", is_along);
}

void fields(ir::ArgumentFacts& facts, const auto& field) {
  auto& [unit_axis, alignment, whole_vectors, regular, partition, has_spare_programs, scalar_divisor] = facts;
  field("unit_axis", unit_axis);
  field("alignment", alignment);
  field("whole_vectors", whole_vectors);
  field("regular", regular);
  field("partition", partition);
  field("has_spare_programs", has_spare_programs);
  field("scalar_divisor", scalar_divisor);
}

void fields(Options& options, const auto& field) {
  auto& [schedule, warps, stages, cluster, fast_accumulation] = options;
  field("schedule", schedule);
  field("warps", warps);
  field("stages", stages);
  field("cluster", cluster);
  field("fast_accumulation", fast_accumulation);
}

void fields(ir::Specialization& facts, const auto& field) {
  // No exported kernel starts early.
  [[maybe_unused]] auto& [arguments, narrow, grid_rank, even_grid_axes, checked, starts_early, most_programs, options] =
      facts;
  field("arguments", arguments);
  field("narrow", narrow);
  field("grid_rank", grid_rank);
  field("even_grid_axes", even_grid_axes);
  field("checked", checked);
  field("most_programs", most_programs);
  field("options", options);
}

void fields(gpu::KernelParameter& parameter, const auto& field) {
  auto& [kind, argument, axis, dtype] = parameter;
  field("kind", kind);
  field("argument", argument);
  field("axis", axis);
  field("type", dtype);
}

void fields(gpu::TensorMap& map, const auto& field) {
  auto& [argument, dtype, axes, box, swizzle_bytes, clipped_axis, rounds, steps] = map;
  field("argument", argument);
  field("type", dtype);
  field("axes", axes);
  field("box", box);
  field("swizzle_bytes", swizzle_bytes);
  field("clipped_axis", clipped_axis);
  field("rounds", rounds);
  field("steps", steps);
}

void fields(gpu::LaunchPlan& plan, const auto& field) {
  [[maybe_unused]] auto& [threads, shared_bytes, cluster, persistent, tensor_maps, parameters, starts_early] = plan;
  field("threads", threads);
  field("shared_bytes", shared_bytes);
  field("cluster", cluster);
  field("persistent", persistent);
  field("tensor_maps", tensor_maps);
  field("parameters", parameters);
}

void fields(Variant& variant, const auto& field) {
  field("target", variant.target);
  field("facts", variant.facts);
  field("entry", variant.binary.entry);
  field("plan", variant.binary.plan);
  field("code", variant.binary.artifacts.bytes);
}

void fields(StoredKernel& kernel, const auto& field) {
  field("name", kernel.name);
  field("location", kernel.location);
  field("fingerprint", kernel.fingerprint);
  field("parameters", kernel.parameters);
  field("is_placed", kernel.is_placed);
  field("prints", kernel.prints);
  field("uses", kernel.uses);
  field("checks", kernel.checks);
  field("contract", kernel.contract);
  field("variants", kernel.variants);
}

void fields(SupportCode& code, const auto& field) {
  field("target", code.target);
  field("source", code.source);
  field("code", code.bytes);
}

void fields(StoredFile& file, const auto& field) {
  field("targets", file.targets);
  field("kernels", file.kernels);
  field("support", file.support);
}

}  // namespace safetile::detail::schema
