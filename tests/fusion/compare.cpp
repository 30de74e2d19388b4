#include "tests/fusion/compare.hpp"

#include <algorithm>
#include <cmath>

namespace safetile::test {
namespace {

double difference(const std::vector<double>& found, const std::vector<double>& expected) {
  double largest = 1e-30;
  double worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isfinite(expected[i])) largest = std::max(largest, std::abs(expected[i]));
    if (found[i] == expected[i] || (std::isnan(found[i]) && std::isnan(expected[i]))) continue;
    if (!std::isfinite(found[i] - expected[i])) return HUGE_VAL;
    worst = std::max(worst, std::abs(found[i] - expected[i]));
  }
  return worst / largest;
}

}  // namespace

std::vector<std::vector<double>> Tensors::contents() const {
  std::vector<std::vector<double>> all;
  for (const auto& read : readers_) all.push_back(read());
  return all;
}

bool Fusion::is_declined(FusionReport::Reason reason) const {
  return std::ranges::count(report.declined, reason, &FusionReport::Declined::reason) > 0;
}

Fusion compare(const Device& device, const Pipeline& pipeline, const FuseOptions& options) {
  Tensors plain(device);
  pipeline(plain).sync();
  Tensors fused(device);
  Op<> operation = fuse(pipeline(fused), options);
  Fusion fusion{.report = fusion_report(operation), .launches = -stats().launches, .contents = {}};
  std::move(operation).sync();
  fusion.launches += stats().launches;
  fusion.contents = fused.contents();
  for (std::size_t i = 0; const std::vector<double>& expected : plain.contents())
    fusion.error = std::max(fusion.error, difference(fusion.contents[i++], expected));
  return fusion;
}

void check_fusion(const Device& device, const Pipeline& pipeline, int launches, double tolerance,
                  const FuseOptions& options) {
  const Fusion fusion = compare(device, pipeline, options);
  INFO(fusion.report.text());
  CHECK(fusion.launches == launches);
  CHECK(std::ssize(fusion.report.launches) == launches);
  CHECK(fusion.error <= tolerance);
}

Seeds fuzz_seeds(int usual) {
  const unsigned first = setting("SAFETILE_FUZZ_SEED", 0);
  const unsigned count = setting("SAFETILE_FUZZ_COUNT", usual * (is_full_run() ? 20 : 1));
  return {first, count};
}

}  // namespace safetile::test
