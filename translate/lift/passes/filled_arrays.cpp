#include "translate/lift/passes/filled_arrays.hpp"

#include <algorithm>
#include <numeric>

#include "translate/lift/ir/lanes.hpp"
#include "translate/lift/ir/shapes.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr int most_steps = 20'000;

// Follows each lane through the stores whose places and conditions depend on nothing but the thread.
class Filling {
 public:
  Filling(const Kernel& kernel, int buffer)
      : shapes_(kernel),
        algebra_(kernel),
        fixed_(kernel, algebra_),
        buffer_(buffer),
        writers_(kernel.buffers[buffer].size, nobody) {}

  /// If `is_divided`, some of `lanes` may not get here, so that each can count only on its own stores.
  bool run(const Block& block, const std::vector<int>& lanes, bool is_divided) {
    return std::ranges::all_of(block, [&](const Statement& statement) {
      if (lanes.empty() || !contains({&statement, 1}, [&](const Expr& expr) { return is_own(expr); })) return true;
      if (std::ranges::all_of(writers_, [](int writer) { return writer == block_wide; })) return true;
      bool holds = ++steps_ < most_steps;
      for (const Expr& arg : statement.args) holds = holds && run(arg, lanes, is_divided);
      if (!holds || statement.kind == Kind::branch) return holds && run_branch(statement, lanes, is_divided);
      return !statement.is_loop() || run_loop(statement, lanes, is_divided);
    });
  }

 private:
  static constexpr int nobody = -1;
  static constexpr int block_wide = -2;

  bool is_own(const Expr& expr) const { return is_access(expr) && expr->id == buffer_; }

  // Those that may find `condition` to be `wanted`.
  std::vector<int> among(std::vector<int> lanes, const Expr& condition, bool wanted) {
    for (const Expr& part : conjuncts(wanted ? condition : invert(condition))) {
      if (const auto cells = fixed_.of(part)) std::erase_if(lanes, [&](int lane) { return (*cells)[lane].bits == 0; });
    }
    return lanes;
  }

  bool is_written(std::int64_t low, std::int64_t high, int lane) const {
    for (std::int64_t at = std::max<std::int64_t>(low, 0); at <= high && at < std::ssize(writers_); ++at) {
      if (writers_[at] != block_wide && writers_[at] != lane) return false;
    }
    return true;
  }

  bool run(const Expr& expr, const std::vector<int>& lanes, bool is_divided) {
    if (!contains(expr, [&](const Expr& part) { return is_own(part); })) return true;
    for (std::size_t i = 0; i < expr->args.size(); ++i) {
      const bool is_arm = i > 0 && has_arms(expr);
      if (!run(expr->args[i], is_arm ? among(lanes, expr->args[0], i == 1 && expr->op != Op::either) : lanes,
               is_divided))
        return false;
    }
    if (!is_own(expr) || lanes.empty()) return true;
    const auto places = fixed_.of(expr->args[index_arg]);
    if (expr->op == Op::store) {
      if (!places || !is_number(expr->args[mask_arg], 1)) return true;
      for (const int lane : lanes) {
        const std::int64_t at = (*places)[lane].bits;
        if (at >= 0 && at < std::ssize(writers_) && writers_[at] != block_wide)
          writers_[at] = is_divided ? lane : block_wide;
      }
      return true;
    }
    if (!places) {
      const Interval reach = algebra_.range(algebra_.of(expr->args[index_arg]));
      return is_written(reach.low, reach.high, block_wide);
    }
    return std::ranges::all_of(among(lanes, expr->args[mask_arg], true),
                               [&](int lane) { return is_written((*places)[lane].bits, (*places)[lane].bits, lane); });
  }

  bool run_branch(const Statement& choice, const std::vector<int>& lanes, bool is_divided) {
    const Expr& condition = choice.args[0];
    const std::vector<int> taking = among(lanes, condition, true);
    const std::vector<int> others = among(lanes, condition, false);
    if (fixed_.of(condition)) return run(choice.body, taking, is_divided) && run(choice.otherwise, others, is_divided);
    const bool divides = is_divided || shapes_.diverges(choice);
    std::vector<int> first = writers_;
    if (!run(choice.body, taking, divides)) return false;
    std::swap(first, writers_);
    if (!run(choice.otherwise, others, divides)) return false;
    for (std::size_t at = 0; at < first.size(); ++at) {
      int& writer = writers_[at];
      if (writer != first[at]) writer = writer == block_wide ? first[at] : first[at] == block_wide ? writer : nobody;
      if (writer != nobody && !is_divided) writer = block_wide;
    }
    return true;
  }

  bool run_loop(const Statement& loop, const std::vector<int>& lanes, bool is_divided) {
    if (const auto turns = loop.kind == Kind::counted ? fixed_.turns(loop) : std::nullopt) {
      const bool holds = std::ranges::all_of(*turns, [&](std::int64_t turn) {
        fixed_.set_counter(loop.id, turn);
        return run(loop.body, lanes, is_divided);
      });
      fixed_.set_counter(loop.id, std::nullopt);
      return holds;
    }
    // It may have no turns, and its first is the one that knows the least.
    std::vector<int> before = writers_;
    const bool holds = run(loop.body, lanes, is_divided || shapes_.diverges(loop));
    writers_ = std::move(before);
    return holds;
  }

  Shapes shapes_;
  Algebra algebra_;
  FixedLanes fixed_;
  int buffer_;
  std::vector<int> writers_;  ///< For each element, the lane that can count on its being written.
  int steps_ = 0;
};

}  // namespace

bool is_filled_before_use(const Kernel& kernel, const Block& block, int buffer) {
  std::vector<int> lanes(kernel.lane_count());
  std::iota(lanes.begin(), lanes.end(), 0);
  return Filling(kernel, buffer).run(block, lanes, false);
}

}  // namespace safetile::detail::port::lifter
