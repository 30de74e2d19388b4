// What a file of exported kernels holds. There is no IR in it, so the compiler is free to change.
#pragma once

#include <safetile/export.hpp>

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "backends/gpu/binary.hpp"
#include "ir/contract.hpp"
#include "ir/specialization.hpp"
#include "runtime/history.hpp"

namespace safetile::detail {

/// Code for one target, which is right for every launch that has at least these facts.
struct Variant {
  std::string target;
  ir::Specialization facts;
  /// For a CPU only the bytes count, which are a shared library.
  gpu::Binary binary;
};

struct StoredKernel {
  std::string name;
  Location location;
  /// Of the traced IR, by which a program's own kernel is known to be this one.
  std::string fingerprint;
  std::vector<Parameter> parameters;
  /// Its last parameters are those of a window, at or segments, so only its source can launch it.
  bool is_placed = false;
  bool prints = false;
  std::vector<Use> uses{};
  std::vector<ir::Check> checks{};
  ir::Contract contract{};
  /// For each target, the first that fits a launch is the fastest.
  std::vector<Variant> variants{};

  /// Where it was loaded from.
  const StoredFile* file = nullptr;
};

/// One of the runtime's own GPU kernels.
struct SupportCode {
  std::string target;
  std::string source;
  std::vector<std::byte> bytes;
};

struct StoredFile {
  std::vector<std::string> targets;
  std::vector<StoredKernel> kernels;
  std::vector<SupportCode> support;

  std::string path;
  /// What the locations of a file that was read point into.
  std::deque<std::string> source_files;
};

/// Changes with all of a kernel but its names, files and lines.
std::string fingerprint_of(const ir::Function& traced);

}  // namespace safetile::detail
