#include "backends/cpu/folds.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/loops.hpp"

namespace safetile::detail::cpu {
namespace {

// A long reduction keeps this many registers of partial results, so that one step need not wait for the last.
constexpr int independent_chains = 4;

// A `Regs` here has one entry for each tile that is folded.
class FoldEmitter {
 public:
  FoldEmitter(Frame& frame, const ir::Op& op, Bounds bounds)
      : frame_(frame), code_(frame.code), op_(op), bounds_(bounds), axis_(op.attributes.axis) {}

  void run() {
    ir::Shape others = frame_.shape(op_.operands[0]);
    const int vector_axis = last_long_axis(others);
    const int lanes = vector_axis < 0 ? 1 : choose_lanes(others[vector_axis]);
    extent_ = std::exchange(others[axis_], 1);
    for_each_position(code_, others, vector_axis == axis_ ? -1 : vector_axis, lanes, [&](const Position& start) {
      if (vector_axis != axis_) {
        fold_vectors(start);
      } else if (op_.code == Opcode::reduce) {
        reduce_lanes(start, lanes);
      } else {
        scan_lanes(start, lanes);
      }
    });
  }

 private:
  int choose_lanes(int extent) const {
    const int wide = independent_chains * code_.lanes();
    if (op_.code == Opcode::reduce && extent >= 4 * wide) return wide;
    return std::min(code_.lanes(), static_cast<int>(std::bit_ceil(static_cast<unsigned>(extent))));
  }

  template <class Make>
  Regs each(const Make& make) const {
    Regs made;
    for (std::size_t i = 0; i < op_.results.size(); ++i) made.push_back(make(i));
    return made;
  }

  Regs identities(int lanes) const {
    return each([&](auto i) { return code_.splat(frame_.scalars[op_.operands[op_.results.size() + i]], lanes); });
  }

  Regs shuffle(const Regs& a, const Regs& b, int lanes, const std::function<int(int)>& pick) const {
    return each([&](auto i) { return code_.shuffle(a[i], b[i], lanes, pick); });
  }

  Regs variables(const Regs& initial) const {
    return each([&](auto i) { return code_.variable(initial[i]); });
  }

  Regs get(const Regs& variables) const {
    return each([&](auto i) { return code_.get(variables[i]); });
  }

  void set(const Regs& variables, const Regs& values) const {
    for (std::size_t i = 0; i < values.size(); ++i) code_.set(variables[i], values[i]);
  }

  Regs read(const Position& position) const {
    Reader reader(frame_, bounds_);
    return each([&](auto i) { return code_.splat(reader.read(op_.operands[i], position), position.lanes); });
  }

  void write_results(const Position& position, const Regs& values) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      write(code_, frame_.home(op_.results[i]), frame_.function.type(op_.results[i]), position, values[i]);
    }
  }

  // The combiner is element-wise, so its scalars can stand for vectors.
  Regs combine(const Regs& left, const Regs& right) {
    const ir::Block& combiner = op_.regions[0];
    for (std::size_t i = 0; i < left.size(); ++i) {
      frame_.scalars[combiner.arguments[i]] = left[i];
      frame_.scalars[combiner.arguments[left.size() + i]] = right[i];
    }
    Reader reader(frame_, bounds_);
    for (const ir::Op& step : combiner.ops) frame_.scalars[step.result()] = reader.compute(step, {});
    return each([&](auto i) { return code_.splat(frame_.scalars[combiner.yields[i]], lanes_of(right[0])); });
  }

  // The lanes lie across the folded axis, and never meet.
  void fold_vectors(const Position& start) {
    const Regs totals = variables(identities(start.lanes));
    code_.loop(extent_, 1, [&](Reg step) {
      Position position = start;
      position.at[axis_] = step;
      set(totals, combine(get(totals), read(position)));
      if (op_.code == Opcode::scan) write_results(position, get(totals));
    });
    if (op_.code == Opcode::reduce) write_results(start, get(totals));
  }

  void reduce_lanes(const Position& start, int lanes) {
    const Regs partial = variables(identities(lanes));
    for_each_group(code_, extent_, lanes, [&](Reg first, int count) {
      Regs values = read(along(start, axis_, first, count));
      if (count < lanes) values = shuffle(values, identities(count), lanes, [&](int i) { return std::min(i, count); });
      set(partial, combine(get(partial), values));
    });
    Regs totals = get(partial);
    for (int half = lanes / 2; half > 0; half /= 2) {
      const Regs low = shuffle(totals, totals, half, [](int i) { return i; });
      totals = combine(low, shuffle(totals, totals, half, [&](int i) { return half + i; }));
    }
    write_results(start, totals);
  }

  void scan_lanes(const Position& start, int lanes) {
    const Regs before = variables(identities(1));
    for_each_group(code_, extent_, lanes, [&](Reg first, int count) {
      const Position position = along(start, axis_, first, count);
      Regs values = read(position);
      for (int reach = 1; reach < count; reach *= 2) {
        const Regs earlier =
            shuffle(values, identities(count), count, [&](int i) { return i < reach ? count : i - reach; });
        values = combine(earlier, values);
      }
      values = combine(get(before), values);
      write_results(position, values);
      set(before, shuffle(values, values, 1, [&](int) { return count - 1; }));
    });
  }

  Frame& frame_;
  Code& code_;
  const ir::Op& op_;
  Bounds bounds_;
  int axis_;
  int extent_ = 0;
};

}  // namespace

void emit_fold(Frame& frame, const ir::Op& op) {
  split_on_bounds(frame, &op, op.operands, [&](Bounds bounds) { FoldEmitter(frame, op, bounds).run(); });
}

}  // namespace safetile::detail::cpu
