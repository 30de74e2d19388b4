#include "ir/interpreter.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <set>

#include "ir/access.hpp"
#include "ir/diagnostics.hpp"
#include "ir/print_line.hpp"
#include "ir/race_detector.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::ir {
namespace {

using Elements = std::vector<Bits>;
using Coordinates = std::array<int, max_rank>;

// Calls `visit(position, coordinates)` for each element, in row-major order.
template <class Visitor>
void for_each_element(const Shape& shape, const Visitor& visit) {
  Coordinates at{};
  const std::int64_t count = element_count(shape);
  for (std::int64_t position = 0; position < count; ++position) {
    visit(position, at);
    for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
}

class Interpreter {
 public:
  Interpreter(const Function& function, const Invocation& invocation)
      : function_(function), invocation_(invocation), values_(function.types.size()) {
    if (RaceDetector::is_needed(function)) races_.emplace(function, invocation.grid);
  }

  Fault run_grid() {
    for (; program_number_ < program_count(invocation_.grid); ++program_number_) {
      std::int64_t rest = program_number_;
      for (int axis = max_rank - 1; axis >= 0; --axis) {
        program_[axis] = rest % invocation_.grid[axis];
        rest /= invocation_.grid[axis];
      }
      steps_ = 0;
      run(function_.body);
    }
    return fault_;
  }

  /// Null unless the value is made of constants and iotas alone.
  const Elements* constant(Value value, const std::vector<const Op*>& definitions) {
    const Op* op = definitions[value];
    if (!visited_.insert(value).second || op == nullptr) return values_[value].empty() ? nullptr : &values_[value];
    const bool computes = is_elementwise(op->code) || info(op->code).form == Form::rearrange;
    if (op->code == Opcode::constant || op->code == Opcode::iota) {
      run_leaf(*op);
    } else if (!computes ||
               !std::ranges::all_of(op->operands, [&](Value operand) { return constant(operand, definitions); })) {
      return nullptr;
    } else if (is_elementwise(op->code)) {
      run_elementwise(*op);
    } else {
      run_rearrange(*op);
    }
    return &values_[value];
  }

 private:
  const Type& type(Value value) const { return function_.type(value); }
  Bits scalar(Value value) const { return values_[value][0]; }

  Elements& result(const Op& op, std::size_t index = 0) {
    Elements& elements = values_[op.results[index]];
    elements.resize(element_count(type(op.results[index]).shape));
    return elements;
  }

  void assign(const Values& to, const Values& from) {
    std::vector<Elements> copies;  // The two lists may share values, as in a swap.
    for (const Value value : from) copies.push_back(values_[value]);
    for (std::size_t i = 0; i < to.size(); ++i) values_[to[i]] = std::move(copies[i]);
  }

  void run(const Block& block) {
    for (const Op& op : block.ops) {
      switch (info(op.code).form) {
        case Form::leaf: run_leaf(op); break;
        case Form::rearrange: run_rearrange(op); break;
        case Form::fold: run_fold(op); break;
        case Form::product: run_product(op); break;
        case Form::block_access: run_block_access(op); break;
        case Form::indexed_access: run_indexed_access(op); break;
        case Form::control: run_control(op); break;
        case Form::output: run_print(op); break;
        case Form::assertion:
          if (!fault_ && std::ranges::count(values_[op.operands[0]], 0) > 0)
            fault_ = static_cast<int>(op.attributes.bits);
          break;
        default: run_elementwise(op);
      }
    }
  }

  void run_leaf(const Op& op) {
    const Attributes& attributes = op.attributes;
    Elements& out = result(op);
    switch (op.code) {
      case Opcode::constant: out[0] = attributes.bits; break;
      case Opcode::program_id: out[0] = program_[attributes.axis]; break;
      case Opcode::grid_extent: out[0] = invocation_.grid[attributes.axis]; break;
      case Opcode::extent: out[0] = invocation_.arguments[attributes.parameter].extents[attributes.axis]; break;
      case Opcode::argument: out[0] = invocation_.arguments[attributes.parameter].scalar; break;
      case Opcode::iota:
        for_each_element(type(op.result()).shape, [&](auto i, const Coordinates& at) { out[i] = at[attributes.axis]; });
        break;
      default: internal_error("the interpreter met a partition that is not bound");
    }
  }

  void run_elementwise(const Op& op) {
    Elements& out = result(op);
    const auto operand = [&](std::size_t i) -> const Elements& {
      return values_[op.operands[std::min(i, op.operands.size() - 1)]];
    };
    const Elements& a = operand(0);
    const Elements& b = operand(1);
    const Elements& c = operand(2);
    const DType to = type(op.result()).dtype;
    const DType from = type(op.operands.back()).dtype;
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = evaluate(op.code, to, from, a[i], b[i], c[i]);
  }

  void run_rearrange(const Op& op) {
    Elements& out = result(op);
    const Elements& in = values_[op.operands[0]];
    if (op.code == Opcode::reshape) {
      out = in;
    } else if (op.code == Opcode::extract) {
      for (std::size_t i = 0; i < out.size(); ++i) {
        const bool wanted = op.operands.size() == 2 || values_[op.operands[2]][i] != 0;
        out[i] = wanted ? in.at(values_[op.operands[1]][i]) : 0;
      }
    } else if (op.code == Opcode::insert) {
      out = in;
      const Elements& positions = values_[op.operands[1]];
      for (std::size_t i = 0; i < positions.size(); ++i) {
        if (values_[op.operands[3]][i] == 0) continue;
        Bits& element = out.at(positions[i]);
        element = combine(op.attributes.combine, type(op.result()).dtype, element, values_[op.operands[2]][i]);
      }
    } else {
      const Shape& from = type(op.operands[0]).shape;
      const std::vector<int> strides = row_major_strides(from);
      for_each_element(type(op.result()).shape, [&](auto i, const Coordinates& at) {
        int source = 0;
        for (std::size_t axis = 0; axis < from.size(); ++axis) {
          const std::size_t source_axis = op.code == Opcode::permute ? op.attributes.axes[axis] : axis;
          if (from[source_axis] > 1) source += at[axis] * strides[source_axis];
        }
        out[i] = in[source];
      });
    }
  }

  // Combines element `right` of each tile into element `left`, or the other way for a scan.
  void combine_elements(const Block& combiner, std::vector<Elements>& tiles, std::int64_t left, std::int64_t right,
                        std::int64_t into) {
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      values_[combiner.arguments[i]].assign(1, tiles[i][left]);
      values_[combiner.arguments[tiles.size() + i]].assign(1, tiles[i][right]);
    }
    run(combiner);
    for (std::size_t i = 0; i < tiles.size(); ++i) tiles[i][into] = scalar(combiner.yields[i]);
  }

  // Pairwise, so that a long sum is accurate enough to judge others by.
  void run_fold(const Op& op) {
    std::vector<Elements> tiles;
    for (std::size_t i = 0; i < op.results.size(); ++i) tiles.push_back(values_[op.operands[i]]);
    const Shape& shape = type(op.operands[0]).shape;
    const int axis = op.attributes.axis;
    const std::int64_t stride = row_major_strides(shape)[axis];
    for (int half = 1; half < shape[axis]; half *= 2) {
      for_each_element(shape, [&](auto i, const Coordinates& at) {
        const int within = at[axis] % (2 * half);
        if (op.code == Opcode::scan && within >= half) {
          combine_elements(op.regions[0], tiles, i - (within - half + 1) * stride, i, i);
        } else if (op.code == Opcode::reduce && within == half) {
          combine_elements(op.regions[0], tiles, i - half * stride, i, i - half * stride);
        }
      });
    }
    for (std::size_t t = 0; t < tiles.size(); ++t) {
      auto out = result(op, t).begin();
      for_each_element(shape, [&](auto i, const Coordinates& at) {
        if (op.code == Opcode::scan || at[axis] == 0) *out++ = tiles[t][i];
      });
    }
  }

  template <class Wide, class Decode, class Encode>
  void multiply(const Op& op, const Decode& decode, const Encode& encode) {
    const auto widen = [&](Value value) {
      std::vector<Wide> wide;
      for (const Bits bits : values_[value]) wide.push_back(decode(type(value).dtype, bits));
      return wide;
    };
    const std::vector<Wide> a = widen(op.operands[0]);
    const std::vector<Wide> b = widen(op.operands[1]);
    std::vector<Wide> sum = widen(op.operands[2]);
    const std::size_t depth = type(op.operands[1]).shape[0];
    const std::size_t columns = type(op.operands[1]).shape[1];
    for (std::size_t i = 0; i < a.size(); ++i) {
      Wide* const row = &sum[i / depth * columns];
      const Wide* const factors = &b[i % depth * columns];
      for (std::size_t column = 0; column < columns; ++column) row[column] += a[i] * factors[column];
    }
    std::ranges::transform(sum, result(op).begin(), [&](Wide wide) { return encode(type(op.result()).dtype, wide); });
  }

  void run_product(const Op& op) {
    if (is_float(type(op.result()).dtype)) {
      multiply<double>(op, decode_float, encode_float);
    } else {
      multiply<Bits>(op, normalize, normalize);
    }
  }

  void run_print(const Op& op) {
    const Elements& mask = values_[op.operands.back()];
    for (std::size_t i = 0; i < mask.size(); ++i) {
      if (mask[i] == 0) continue;
      Elements line;
      for (const Value operand : op.operands) line.push_back(values_[operand][i]);
      print_line(op.attributes.text.c_str(), line.data());
    }
  }

  std::byte* address(const Op& op, const Extents& coordinates) {
    const Parameter& parameter = function_.parameters[op.attributes.parameter];
    const Argument& argument = invocation_.arguments[op.attributes.parameter];
    std::int64_t offset = 0;
    for (int axis = 0; axis < parameter.rank; ++axis) {
      const std::int64_t extent = argument.extents[axis];
      const bool inside =
          (coordinates[axis] >= 0 && coordinates[axis] < extent) || (parameter.raw && extent == unknown_extent);
      if (!inside && parameter.raw) races_->report_outside(op, program_number_, coordinates[axis], extent);
      expect(inside, "an access left its tensor");
      offset += coordinates[axis] * argument.strides[axis];
    }
    std::byte* const element = argument.data + offset * size_of(parameter.dtype);
    if (races_) races_->record(op, program_number_, element);
    return element;
  }

  void run_block_access(const Op& op) {
    const BlockAccess access = BlockAccess::of(op);
    const DType dtype = type(access.data).dtype;
    Elements& tile = op.code == Opcode::load ? result(op) : values_[access.data];
    for_each_element(accessed_shape(function_, op), [&](auto i, const Coordinates& at) {
      bool exists = values_[access.mask][i] != 0;
      Extents coordinates{};
      for (std::size_t axis = 0; axis < access.axes.size(); ++axis) {
        const AxisMap& map = access.axes[axis];
        const auto coordinate = static_cast<std::int64_t>(scalar(map.origin) + at[axis] * scalar(map.step));
        exists =
            exists &&
            ((op.attributes.proved_low >> axis & 1) != 0 || coordinate >= static_cast<std::int64_t>(scalar(map.low))) &&
            ((op.attributes.proved_high >> axis & 1) != 0 || coordinate < static_cast<std::int64_t>(scalar(map.high)));
        coordinates[axis] = coordinate;
      }
      if (op.code == Opcode::load) {
        tile[i] = exists ? read_element(dtype, address(op, coordinates)) : scalar(access.data);
      } else if (exists) {
        write_element(dtype, address(op, coordinates), tile[i]);
      }
    });
  }

  void run_indexed_access(const Op& op) {
    const IndexedAccess access = IndexedAccess::of(op);
    const DType dtype = type(access.data).dtype;
    const Elements& mask = values_[access.mask];
    Elements old(mask.size(), op.code == Opcode::gather ? scalar(access.data) : 0);
    for (std::size_t i = 0; i < mask.size(); ++i) {
      if (mask[i] == 0) continue;
      Extents coordinates{};
      for (std::size_t axis = 0; axis < access.indices.size(); ++axis) {
        coordinates[axis] = static_cast<std::int64_t>(values_[access.indices[axis]][i]);
      }
      std::byte* const element = address(op, coordinates);
      old[i] = read_element(dtype, element);
      if (op.code == Opcode::gather) continue;
      const Bits expected = access.expected == no_value ? 0 : values_[access.expected][i];
      write_element(dtype, element, combine(op.attributes.combine, dtype, old[i], values_[access.data][i], expected));
    }
    if (!op.results.empty()) values_[op.result()] = std::move(old);
  }

  void run_control(const Op& op) {
    if (op.code == Opcode::branch) {
      const Block& arm = op.regions[scalar(op.operands[0]) != 0 ? 0 : 1];
      run(arm);
      assign(op.results, arm.yields);
      return;
    }
    const Block& body = op.regions[0];
    const Values arguments = carried_arguments(op);
    const Values yields = carried_yields(op);
    assign(arguments, carried_initial(op));
    const bool counted = op.code == Opcode::for_loop;
    bool again = true;
    for (std::int64_t turn = 0; counted ? turn < static_cast<std::int64_t>(scalar(op.operands[0])) : again; ++turn) {
      if (counted) {
        values_[body.arguments[0]].assign(1, turn);
      } else if (++steps_ > interpreter_step_limit) {
        throw KernelError(describe(function_, op.location,
                                   fmt::format("st::while_ passed the reference's step limit of {} turns; no program "
                                               "may wait for another",
                                               interpreter_step_limit)));
      }
      run(body);
      again = counted || scalar(body.yields[0]) != 0;
      assign(arguments, yields);
    }
    assign(op.results, arguments);
  }

  const Function& function_;
  const Invocation& invocation_;
  std::vector<Elements> values_;
  std::set<Value> visited_;
  std::optional<RaceDetector> races_;
  std::int64_t program_number_ = 0;
  Extents program_{};
  std::int64_t steps_ = 0;
  Fault fault_;
};

}  // namespace

std::map<Value, Elements> evaluate_constants(const Function& function, const Values& wanted) {
  const Invocation no_launch;
  Interpreter interpreter(function, no_launch);
  const std::vector<const Op*> definitions = find_definitions(function);
  std::map<Value, Elements> found;
  for (const Value value : wanted) {
    if (const Elements* elements = interpreter.constant(value, definitions)) found[value] = *elements;
  }
  return found;
}

Fault interpret(const Function& function, const Invocation& invocation) {
  return Interpreter(function, invocation).run_grid();
}

}  // namespace safetile::detail::ir
