#include "backends/cpu/product.hpp"

#include <algorithm>

#include "backends/cpu/arithmetic.hpp"
#include "backends/cpu/casts.hpp"
#include "backends/cpu/transfer.hpp"

namespace safetile::detail::cpu {
namespace {

// More rows than this hide no more latency, and run out of address registers.
constexpr int max_block_rows = 12;

// `b` is cut into panels of columns, each contiguous, so that one stays in the nearest cache while `a` streams past.
class ProductEmitter {
 public:
  ProductEmitter(const Frame& frame, const ir::Op& op)
      : frame_(frame),
        code_(frame.code),
        op_(op),
        sum_(frame.function.type(op.result())),
        rows_(sum_.shape[0]),
        columns_(sum_.shape[1]),
        depth_(frame.shape(op.operands[1])[0]),
        lanes_(code_.machine().vector_bytes() / std::max(size_of(sum_.dtype), 4)),
        panel_width_(lanes_ * code_.machine().vector_registers() / 8),
        a_is_transposed_(frame.fastest_axis(op.operands[0]) == 0),
        packed_b_(frame.in_scratch(frame.places.factors.at(op.result()))),
        packed_a_(code_.offset(sum_.dtype, packed_b_, code_.index(depth_ * columns_))) {}

  void run() {
    pack_factors();
    copy_to(frame_, op_.operands[2], frame_.places.tiles.at(op_.result()));
    for_each_group(code_, columns_, panel_width_, [&](Reg column, int width) {
      // Beside the block, registers hold one row of the panel, an element of `a` and a product.
      const int vectors = (width + lanes_ - 1) / lanes_;
      const int height = std::min((code_.machine().vector_registers() - vectors - 2) / vectors, max_block_rows);
      for_each_group(code_, rows_, height, [&](Reg row, int count) { update_block(row, count, column, width); });
    });
  }

 private:
  Reg element(Reg base, Reg row, Reg row_length, Reg column) const {
    return code_.offset(sum_.dtype, code_.offset(sum_.dtype, base, code_.mul(row, row_length)), column);
  }

  // `a` is read an element at a time, so it keeps whichever order is cheaper to pack.
  Reg a_element(Reg row, Reg k) const {
    return a_is_transposed_ ? element(packed_a_, k, code_.index(rows_), row)
                            : element(packed_a_, row, code_.index(depth_), k);
  }

  Reg b_element(Reg k, Reg panel_column, Reg width, Reg column_in_panel) const {
    return element(element(packed_b_, panel_column, code_.index(depth_), code_.index(0)), k, width, column_in_panel);
  }

  void pack(ir::Value factor, int axis, const std::function<Reg(Reg, Reg)>& address) const {
    transfer(frame_, factor, axis, nullptr, [&](Reader&, const Position& position, Reg value) {
      code_.store(sum_.dtype, address(position.at[0], position.at[1]), position.lanes,
                  emit_cast(code_, sum_.dtype, frame_.dtype(factor), value));
    });
  }

  void pack_factors() const {
    pack(op_.operands[0], a_is_transposed_ ? 0 : 1, [&](Reg row, Reg k) { return a_element(row, k); });
    pack(op_.operands[1], 1, [&](Reg k, Reg column) {
      Reg within = code_.binary(LLVMURem, column, panel_width_);
      Reg panel = code_.binary(LLVMSub, column, within);
      Reg width = code_.index(panel_width_);
      if (columns_ % panel_width_ != 0)
        width = code_.intrinsic("llvm.umin", {code_.binary(LLVMSub, code_.index(columns_), panel), width});
      return b_element(k, panel, width, within);
    });
  }

  void update_block(Reg first_row, int height, Reg first_column, int width) const {
    struct Accumulator {
      int row;
      int column;
      int lanes;
      Reg address;
      Reg variable;
    };
    std::vector<Accumulator> block;
    Reg corner = element(frame_.home(op_.result()), first_row, code_.index(columns_), first_column);
    for (int row = 0; row < height; ++row) {
      for (int column = 0; column < width; column += lanes_) {
        const int lanes = std::min(lanes_, width - column);
        Reg address = code_.offset(sum_.dtype, corner, code_.index(row * columns_ + column));
        block.push_back({row, column, lanes, address, code_.variable(code_.load(sum_.dtype, address, lanes))});
      }
    }
    code_.loop(depth_, 1, [&](Reg k) {
      // LLVM merges the loads that accumulators have in common.
      Reg a_column = a_element(first_row, k);
      Reg b_row = b_element(k, first_column, code_.index(width), code_.index(0));
      for (const Accumulator& sum : block) {
        Reg a = code_.load(
            sum_.dtype, code_.offset(sum_.dtype, a_column, code_.index(sum.row * (a_is_transposed_ ? 1 : depth_))), 1);
        Reg b = code_.load(sum_.dtype, code_.offset(sum_.dtype, b_row, code_.index(sum.column)), sum.lanes);
        code_.set(sum.variable, emit_multiply_add(code_, sum_.dtype, a, b, code_.get(sum.variable)));
      }
    });
    for (const Accumulator& sum : block) code_.store(sum_.dtype, sum.address, sum.lanes, code_.get(sum.variable));
  }

  const Frame& frame_;
  Code& code_;
  const ir::Op& op_;
  const ir::Type& sum_;
  int rows_;
  int columns_;
  int depth_;
  int lanes_;
  int panel_width_;
  bool a_is_transposed_;
  Reg packed_b_;
  Reg packed_a_;
};

}  // namespace

void emit_product(const Frame& frame, const ir::Op& op) { ProductEmitter(frame, op).run(); }

}  // namespace safetile::detail::cpu
