#pragma once

#include <safetile/fusion_report.hpp>

#include <string>

namespace safetile::detail::fusion {

using Reason = FusionReport::Reason;

/// What a rule throws where it does not apply. It never leaves the planner.
struct Refusal {
  Reason reason = Reason::form;
  std::string why;
};

}  // namespace safetile::detail::fusion
