#include "jit/fusion/plan_cache.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "jit/cache/key.hpp"
#include "jit/kernel_state.hpp"

namespace safetile::detail {
namespace {

constexpr std::size_t most_plans = 256;
constexpr std::size_t longest_name = 80;

struct Cache {
  struct Entry {
    std::shared_ptr<const FusedPlan> plan;
    std::uint64_t last_use;
  };

  std::mutex mutex;
  std::map<std::vector<std::int64_t>, Entry> plans;
  std::uint64_t uses = 0;
  /// Plans for other shapes often have the same kernel.
  std::map<std::string, std::weak_ptr<KernelState>> kernels;
};

Cache& the_cache() {
  static auto* const cache = new Cache;  // Binaries must not be freed after their devices, at exit.
  return *cache;
}

std::shared_ptr<KernelState> kernel_for(const fusion::Pipeline& pipeline, const fusion::Plan::Launch& launch) {
  ir::Function function = launch.stage->function;
  function.checks.clear();
  function.name.clear();
  for (const int step : launch.steps) {
    if (function.name.size() < longest_name)
      function.name += (function.name.empty() ? "" : "+") + pipeline.steps[step].stage->function.name;
  }
  std::vector<Use> uses;
  for (const fusion::Touch& touch : launch.touches)
    uses.push_back(!touch.writes ? Use::read : touch.covers && !touch.reads ? Use::overwrite : Use::update);
  std::string key = cache::make_key(function, {}, "");
  for (const Use use : uses) key += static_cast<char>(use);

  Cache& cache = the_cache();
  const std::lock_guard lock(cache.mutex);
  if (std::shared_ptr<KernelState> known = cache.kernels[key].lock()) return known;
  std::erase_if(cache.kernels, [](const auto& entry) { return entry.second.expired(); });
  auto kernel = std::make_shared<KernelState>(std::move(function), std::move(uses));
  cache.kernels[key] = kernel;
  return kernel;
}

void find_unused(const fusion::Pipeline& pipeline, const Outline& outline, FusedPlan& fused) {
  std::vector<bool> is_unused = pipeline.is_scratch;
  for (const fusion::Plan::Launch& launch : fused.plan.launches) {
    if (!launch.stage) {
      for (const fusion::View& view : pipeline.steps[launch.steps[0]].tensors) is_unused[view.storage] = false;
      continue;
    }
    for (const fusion::Operand& operand : launch.stage->operands) {
      if (operand.scalar < 0) is_unused[operand.view.storage] = false;
    }
  }
  std::set<int> lost;
  for (const fusion::Pipeline::Step& step : pipeline.steps) {
    for (int i = 0; step.stage && i < step.stage->parameter_count(); ++i) {
      const fusion::View& view = step.stage->view(i);
      if (step.stage->is_mut(i) && is_unused[view.storage] &&
          view.layout.size() * size_of(view.dtype) == outline.storages()[view.storage]->bytes())
        lost.insert(view.storage);
    }
  }
  fused.lost.assign(lost.begin(), lost.end());
  for (int storage = 0; storage < std::ssize(is_unused); ++storage) {
    if (is_unused[storage]) fused.unused.push_back(storage);
  }
}

std::shared_ptr<const FusedPlan> make_and_keep(const Outline& outline, decltype(FusedPlan::failures) failures) {
  fusion::Pipeline pipeline = outline.pipeline();
  pipeline.failures = failures;
  auto fused = std::make_shared<FusedPlan>(
      FusedPlan{fusion::make_plan(pipeline), {}, {}, {}, std::move(failures), outline.kernels()});
  for (const fusion::Plan::Launch& launch : fused->plan.launches)
    fused->kernels.push_back(launch.stage ? kernel_for(pipeline, launch) : nullptr);
  find_unused(pipeline, outline, *fused);

  Cache& cache = the_cache();
  std::shared_ptr<const FusedPlan> dropped;  // Destroyed after the lock, as that unloads binaries.
  const std::lock_guard lock(cache.mutex);
  auto old = cache.plans.find(outline.key());
  if (old == cache.plans.end() && cache.plans.size() == most_plans)
    old = std::ranges::min_element(cache.plans, {}, [](const auto& entry) { return entry.second.last_use; });
  if (old != cache.plans.end()) dropped = std::move(cache.plans.extract(old).mapped().plan);
  cache.plans[outline.key()] = {fused, ++cache.uses};
  return fused;
}

}  // namespace

std::shared_ptr<const FusedPlan> plan_for(const Outline& outline) {
  Cache& cache = the_cache();
  std::unique_lock lock(cache.mutex);
  if (const auto known = cache.plans.find(outline.key()); known != cache.plans.end()) {
    known->second.last_use = ++cache.uses;
    return known->second.plan;
  }
  lock.unlock();
  return make_and_keep(outline, {});
}

void plan_without(const Outline& outline, const FusedPlan& failed, std::size_t launch, const std::string& error) {
  auto failures = failed.failures;
  failures.emplace_back(failed.plan.launches[launch].steps, error);
  make_and_keep(outline, std::move(failures));
}

}  // namespace safetile::detail
