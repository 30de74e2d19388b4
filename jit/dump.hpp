// SAFETILE_DUMP: a folder for each binary, with a file for each stage. A compile that fails leaves the earlier stages.
#pragma once

#include <safetile/compile.hpp>

#include <string>
#include <string_view>

#include "backends/gpu/lower.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail {

/// It does nothing unless the variable is set, and only warns if it cannot write.
class Dump {
 public:
  Dump() = default;
  /// Writes the traced IR.
  Dump(const ir::Function& traced, const ir::Specialization& specialization, std::string_view target);

  bool is_on() const { return !folder_.empty(); }
  void write(std::string_view file, std::string_view content) const;
  /// ir::optimize, whose result it writes.
  ir::Function optimize(const ir::Function& traced, const ir::Specialization& specialization) const;
  void write_binary(std::string_view extension, const Artifacts& artifacts, const ir::Function& optimized) const;
  /// For the stages inside a GPU back end. It refers to this object.
  gpu::StageWriter stage_writer() const;

 private:
  std::string folder_;
};

}  // namespace safetile::detail
