// One launch of a pipeline, as fusion sees and changes it.
#pragma once

#include <safetile/options.hpp>

#include <optional>
#include <vector>

#include "fusion/view.hpp"
#include "ir/builder.hpp"
#include "partition/launch_rules.hpp"

namespace safetile::detail::fusion {

/// What a launch passes for one parameter.
struct Operand {
  View view{};
  PartitionMap partition{};
  Bits chunk_length = 0;
  int scalar = -1;  ///< Its number among the pipeline's Scalars.
  /// A plan sees a Scalar's value only if that counts the turns of a loop.
  std::optional<Bits> value{};

  friend bool operator==(const Operand&, const Operand&) = default;
};

struct Stage {
  ir::Function function{};  ///< With its `require`s taken out.
  std::vector<Operand> operands{};
  Tiling tiling{};
  Options options{};

  const Parameter& parameter(int index) const { return function.parameters[index]; }
  const View& view(int index) const { return operands[index].view; }
  int parameter_count() const { return static_cast<int>(operands.size()); }
  bool is_mut(int index) const { return parameter(index).kind == ParameterKind::mut; }
  bool is_written(int index) const { return is_mut(index) || parameter(index).kind == ParameterKind::atomic; }
  /// Whether some programs own nothing of a Mut.
  bool has_spare_programs(int mut) const;

  /// Gives the parameter's index. One that is only read is not added twice.
  int add(const Parameter& parameter, const Operand& operand);
  int add_reference(const View& view);
  /// A Mut for another view of the same shape as a Mut's, cut in the same way.
  int add_twin(int mut, const View& view);
};

inline bool is_access(const ir::Op& op) {
  const ir::Form form = ir::info(op.code).form;
  return form == ir::Form::block_access || form == ir::Form::indexed_access;
}

/// The access to all that a program owns of a Mut that has no `dyn` axis, less its data.
ir::BlockAccess own_tile(ir::Builder& builder, int mut, const ir::Shape& shape);
ir::Value load_from(ir::Builder& builder, int parameter, ir::BlockAccess access);
void store_to(ir::Builder& builder, int mut, ir::BlockAccess access, ir::Value data);
/// A value as a load would find it after a store: rounded, so that it is not contracted into what uses it.
ir::Value as_stored(ir::Builder& builder, ir::Value value);

/// Takes a Mut that is only stored to out of the kernel, if it can.
void drop_output(Stage& stage, int mut);
/// Simplifies a stage that has been changed, and drops the parameters that it no longer uses. Throws Refusal if it
/// writes what another of its programs may read.
void finish(Stage& stage);

}  // namespace safetile::detail::fusion
