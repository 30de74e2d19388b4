// What products by warps and by warpgroups share: fragments in registers, and where each instruction starts.
#pragma once

#include <optional>
#include <vector>

#include "backends/gpu/emit/shared_access.hpp"
#include "backends/gpu/layout/matrix_layout.hpp"

namespace safetile::detail::gpu {

/// Operand 0 (A) or 1 (B) of a warp's matrix instructions, which lies in registers or in shared memory.
class Operand {
 public:
  Operand(Context& context, const Op& product, int index, const Layout& sum);

  /// The registers of the instruction that starts at `origin`.
  Regs words(const Fragment& fragment, const Point& origin);

 private:
  ThreadBuilder& builder_;
  ir::Type type_;
  Layout layout_;
  RegisterTile registers_;
  std::optional<SharedAccess> shared_;
};

/// Where the instructions of this thread's warp start in the sum.
std::vector<Point> instruction_origins(const Layout& sum, const MatrixInstruction& instruction);

int depth_of(const Context& context, const Op& product);

}  // namespace safetile::detail::gpu
