#include <fmt/format.h>
#include <safetile/fusion_report.hpp>

namespace safetile {

std::string FusionReport::text() const {
  const auto named = [&](int step) { return fmt::format("{} {}", step, steps.at(step)); };
  std::string text = fmt::format("steps: {}, launches: {}, temporaries removed: {}\n", steps.size(), launches.size(),
                                 temporaries_removed);
  for (const std::vector<int>& launch : launches) {
    std::vector<std::string> names;
    for (const int step : launch) names.push_back(named(step));
    text += fmt::format("  {}: {}\n", launch.size() > 1 ? "fused" : "alone", fmt::join(names, ", "));
  }
  for (const Declined& pair : declined)
    text += fmt::format("  apart: {} and {}: {}\n", named(pair.producer), named(pair.consumer), pair.why);
  return text;
}

}  // namespace safetile
