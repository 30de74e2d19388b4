// Finds the races that raw pointers allow, from which program touched which element. Programs must run one by one.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ir/arguments.hpp"
#include "ir/ir.hpp"

namespace safetile::detail::ir {

class RaceDetector {
 public:
  RaceDetector(const Function& function, const Grid& grid);

  /// Whether the kernel has a raw pointer. No other kernel can race.
  static bool is_needed(const Function& function);

  /// Notes that `access` touches an element, and throws KernelError if that conflicts with an earlier access.
  void record(const Op& access, std::int64_t program, const std::byte* element);
  /// Throws the KernelError for an offset that is outside the tensor behind a pointer.
  [[noreturn]] void report_outside(const Op& access, std::int64_t program, std::int64_t offset,
                                   std::int64_t extent) const;

 private:
  struct Touch {
    const Op* access;
    std::int64_t program;
    bool writes;
    bool atomic;
    bool raw;
  };

  std::string describe_touch(const Touch& touch) const;
  Touch make_touch(const Op& access, std::int64_t program) const;
  void check(const Touch& earlier, const Touch& later) const;

  const Function& function_;
  Grid grid_;
  /// The smallest element of any argument, since borrowed views of several types may overlap.
  int granule_ = 8;
  /// For each granule, the first touch of each kind. If it is this program's, so are all later ones of that kind.
  std::unordered_map<const std::byte*, std::vector<Touch>> touches_;
};

}  // namespace safetile::detail::ir
