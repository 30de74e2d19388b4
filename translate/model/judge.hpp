// Decides whether a model's code may stand for a kernel.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "translate/model/excerpt.hpp"
#include "translate/model/model.hpp"

namespace safetile::detail::port::model {

/// A kernel, and what is wanted of it.
struct Task {
  const Kernel& kernel;
  Excerpt excerpt;
  std::optional<LiftOptions> lift;  ///< Without it, HIP is wanted.
  VerifyOptions verify;
};

/// Screens, parses, lifts and verifies the code. Returns a result without attempts, or throws `Dropped`.
ModelResult judge(std::string_view code, const Task& task, const std::string& model);

}  // namespace safetile::detail::port::model
