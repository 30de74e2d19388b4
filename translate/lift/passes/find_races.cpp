#include "translate/lift/passes/find_races.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "translate/lift/ir/lanes.hpp"
#include "translate/lift/ir/sites.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::int64_t lane_steps = 4'000'000;
constexpr int samples = 5;

// Whether a lane runs: `maybe` under a condition on data.
enum class Runs : char { no, maybe, yes };
using Mask = std::vector<Runs>;

struct Touch {
  const Node* access = nullptr;
  int block = 0;
  int lane = 0;
  int epoch = 0;
  int warp_epoch = 0;
  bool is_sure = true;
  Cell position = {};
  Cell value = {};

  bool writes() const { return access->op != Op::load; }
};

struct Race {
  Touch first;
  Touch second;
};

// One run. `buffer` is -1 for races within block 0.
class Trial {
 public:
  Trial(const Kernel& kernel, int sample, int buffer)
      : kernel_(kernel),
        lanes_(kernel.lane_count()),
        sample_(sample),
        buffer_(buffer),
        written_(written_buffers(kernel.body)) {
    for (block_ = 0; block_ <= (buffer < 0 ? 0 : 3); ++block_) {
      if (block_ > 0 &&
          !contains(kernel.body, [&](const Expr& e) { return e->op == Op::block && e->id == block_ - 1; }))
        continue;
      steps_ = 0;
      run(kernel.body, Mask(lanes_, Runs::yes));
    }
  }

  std::optional<Race> race;
  /// A size that leaves all but one thread or block idle shows nothing.
  bool is_telling() const { return actors_.size() > 1; }

 private:
  Cell parameter(const Node& node) const {
    if (is_float(node.type)) return {node.id, Certainty::data};
    // Strides that the caller gives must be unlike, or their small multiples would meet.
    constexpr std::array<std::int64_t, 8> primes{8191, 12289, 10007, 14009, 9001, 11003, 13001, 15013};
    const std::array<std::int64_t, samples> sizes{8192, 128, 512 * (1 + node.id % 3), 512 * (3 - node.id % 3),
                                                  primes[node.id % 8]};
    return {size_of(node.type) == 1 ? 1 : sizes[sample_], Certainty::sampled};
  }

  static Mask narrowed(Mask mask, const Cells& condition, bool wanted) {
    for (std::size_t lane = 0; lane < mask.size(); ++lane) {
      const Cell& cell = condition[lane];
      const bool is_out = cell.has_value() ? (cell.bits != 0) != wanted : cell.certainty == Certainty::lost;
      mask[lane] = is_out ? Runs::no : cell.has_value() ? mask[lane] : std::min(mask[lane], Runs::maybe);
    }
    return mask;
  }

  bool conflict(const Touch& a, const Touch& b) const {
    if (a.access == nullptr || (!a.writes() && !b.writes()) || (!a.is_sure && !b.is_sure)) return false;
    if (a.access->op == Op::atomic || b.access->op == Op::atomic) {
      // Reading beside atomics is common, and stays atomic in the port.
      if (a.access->op != Op::store && b.access->op != Op::store) return false;
    }
    const bool agree =
        a.value.bits == b.value.bits || std::max(a.value.certainty, b.value.certainty) == Certainty::lost;
    if (a.access->op == Op::store && b.access->op == Op::store && agree) return false;
    if (buffer_ >= 0) return a.block != b.block;
    const bool in_step =
        a.warp_epoch != b.warp_epoch || (kernel_.buffers[a.access->id].is_volatile && a.access != b.access);
    return a.lane != b.lane && a.epoch == b.epoch && (a.lane / 32 != b.lane / 32 || !in_step);
  }

  void touch(const Node& access, const std::vector<Cells>& operands, const Mask& mask) {
    const bool is_watched = buffer_ < 0 ? written_.contains(access.id) : access.id == buffer_;
    if (!is_watched || kernel_.buffers[access.id].space == Space::local) return;
    for (int lane = 0; lane < lanes_ && !race; ++lane) {
      const Cell& position = operands[index_arg][lane];
      if (mask[lane] == Runs::no || !position.has_value()) continue;
      const Touch now{
          &access, block_, lane, epoch_, warp_epoch_, mask[lane] == Runs::yes, position, operands[data_arg][lane]};
      if (actors_.size() < 2) actors_.insert(buffer_ < 0 ? lane : block_);
      // The last write, and the first and last reads, which are likely to be from different warps.
      std::array<Touch, 3>& seen = touches_[mixed(access.id, position.bits)];
      for (const Touch& earlier : seen) {
        if (conflict(earlier, now)) race = {earlier, now};
      }
      const bool has_reader = seen[1].access != nullptr && (buffer_ >= 0 || seen[1].epoch == epoch_);
      seen[now.writes() ? 0 : has_reader ? 2 : 1] = now;
    }
  }

  Cells value(const Expr& expr, const Mask& mask) {
    switch (expr->op) {
      case Op::variable: return variables_[expr->id];
      case Op::parameter: return parameter(*expr);
      case Op::present: return Cell{1, Certainty::sampled};
      case Op::block: return Cell{block_ == expr->id + 1 ? 1 : 0};
      case Op::grid: return Cell{2, Certainty::sampled};
      default: break;
    }
    // A parameter that is tested for one value selects a mode, which may come with a grid of its own.
    if ((expr->op == Op::eq || expr->op == Op::ne) && uncast(expr->args[0])->op == Op::parameter &&
        as_integer(expr->args[1]))
      return Cell{0, Certainty::lost};
    std::vector<Cells> operands;
    for (const Expr& arg : expr->args) {
      const bool is_arm = has_arms(expr) && !operands.empty() && contains(arg, Op::load);
      operands.push_back(is_arm
                             ? value(arg, narrowed(mask, operands[0], expr->op != Op::either && operands.size() == 1))
                             : value(arg, mask));
    }
    steps_ += lanes_;
    if (!is_access(expr) && !is_lane_exchange(expr)) return evaluate(kernel_, *expr, operands);
    if (is_access(expr)) touch(*expr, operands, mask);
    if (expr->op == Op::warp) ++warp_epoch_;
    Cells result({}, lanes_);
    for (int lane = 0; lane < lanes_; ++lane) {
      const bool is_shared_value = expr->op == Op::load && kernel_.buffers[expr->id].space != Space::local;
      const Cell source = is_shared_value ? operands[index_arg][lane]
                                          : Cell{lane, is_lane_exchange(expr) ? Certainty::lost : Certainty::data};
      const bool is_global = is_shared_value && kernel_.buffers[expr->id].space == Space::global;
      result.cells[lane] = {mixed(mixed(expr->id, source.bits), is_global ? 0 : block_),
                            std::max(source.certainty, Certainty::data)};
    }
    return result;
  }

  void set(int variable, const Cells& next, const Mask& mask) {
    Cells merged({}, lanes_);
    const Cells& old = variables_[variable];
    for (int lane = 0; lane < lanes_; ++lane) {
      const Cell either{mixed(old[lane].bits, next[lane].bits),
                        std::max({old[lane].certainty, next[lane].certainty, Certainty::data})};
      merged.cells[lane] = mask[lane] == Runs::no ? old[lane] : mask[lane] == Runs::yes ? next[lane] : either;
    }
    variables_[variable] = std::move(merged);
  }

  // After code that was skipped.
  void lose(const Statement& statement) {
    const Statements whole(&statement, 1);
    for (const int variable : assigned_variables(whole)) {
      for (Cell& cell : variables_[variable].cells) cell.certainty = Certainty::lost;
    }
    epoch_ += contains(whole, Kind::barrier) ? 1 : 0;
  }

  static bool is_lost(const Cells& condition) {
    return std::ranges::any_of(condition.cells, [](const Cell& cell) { return cell.certainty == Certainty::lost; });
  }

  void run_loop(const Statement& loop, Mask mask) {
    const bool writes_shared = std::ranges::any_of(written_buffers(loop.body),
                                                   [&](int id) { return kernel_.buffers[id].space == Space::shared; });
    const std::size_t most = !loop.values.empty()                                   ? loop.values.size()
                             : writes_shared && !contains(loop.body, Kind::counted) ? 12
                                                                                    : 3;
    const Expr counter = leaf(Op::variable, loop.id);
    for (std::size_t turn = 0; turn <= most; ++turn) {
      Cells goes_on = Cell{turn < loop.values.size() ? 1 : 0};
      if (loop.kind == Kind::repeat) {
        goes_on = value(loop.args[0], mask);
      } else if (loop.values.empty()) {
        variables_[loop.id] = value(turn == 0 ? loop.args[0] : counter + loop.args[2], mask);
        goes_on = value(descends(loop) ? make(Op::lt, {loop.args[1], counter}) : make(Op::lt, {counter, loop.args[1]}),
                        Mask(lanes_, Runs::no));
      } else if (turn < most) {
        variables_[loop.id] = Cell{loop.values[turn]};
      }
      mask = narrowed(std::move(mask), goes_on, true);
      if (std::ranges::max(mask) == Runs::no && !is_lost(goes_on)) return;
      if (turn < most) run(loop.body, mask);
    }
    lose(loop);
  }

  void run(const Block& block, const Mask& mask) {
    if (std::ranges::max(mask) == Runs::no) return;
    for (const Statement& statement : block) {
      if (race || steps_ > lane_steps) return;
      if (statement.is_loop()) {
        run_loop(statement, mask);
      } else if (statement.kind == Kind::barrier) {
        ++(statement.id == 1 ? warp_epoch_ : epoch_);
      } else if (!statement.args.empty()) {
        const Cells result = value(statement.args[0], mask);
        if (statement.kind == Kind::let) variables_[statement.id] = result;
        if (statement.kind == Kind::assign) set(statement.id, result, mask);
        if (statement.kind != Kind::branch) continue;
        run(statement.body, narrowed(mask, result, true));
        run(statement.otherwise, narrowed(mask, result, false));
        if (is_lost(result)) lose(statement);
      }
    }
  }

  const Kernel& kernel_;
  int lanes_;
  int sample_;
  int buffer_;
  std::set<int> written_;
  int block_ = 0;  ///< 0, or the one after it along axis `block_ - 1`.
  int epoch_ = 0;
  int warp_epoch_ = 0;
  std::int64_t steps_ = 0;
  std::set<int> actors_;
  std::map<int, Cells> variables_;
  std::unordered_map<std::int64_t, std::array<Touch, 3>> touches_;
};

RacingAccess describe(const Kernel& kernel, const Touch& touch) {
  const std::array blocks{"0", "1", "(0, 1)", "(0, 0, 1)"};
  return {touch.access->place,
          fmt::format("thread {} of block {} {}{} {}[{}]", touch.lane, blocks[touch.block], touch.is_sure ? "" : "may ",
                      touch.writes() ? (touch.is_sure ? "writes" : "write") : (touch.is_sure ? "reads" : "read"),
                      kernel.buffers[touch.access->id].name, touch.position.bits)};
}

// Sample sizes may break what the kernel assumes, so a race that depends on them must show at all of them.
void refuse_races(const Kernel& kernel, int buffer) {
  std::optional<Race> found;
  for (int sample = 0; sample < samples; ++sample) {
    const Trial trial(kernel, sample, buffer);
    if (!trial.race && trial.is_telling()) return;
    if (!found) found = trial.race;
    if (found && std::max(found->first.position.certainty, found->second.position.certainty) == Certainty::known) break;
  }
  if (!found) return;
  const bool is_update = found->first.position.bits == found->second.position.bits &&
                         found->first.access->place.line == found->second.access->place.line;
  const char* advice =
      buffer >= 0 ? "blocks cannot wait for each other: write to another array, use an atomic, or split the launch. If "
                    "it is launched with one block, leave blockIdx out"
      : is_update ? "give each thread its own element, read into a variable before a __syncthreads(), or use an atomic"
                  : "put a __syncthreads() between the two accesses, or give each thread its own element";
  throw Refusal{found->second.access->place,
                "data race on " + kernel.buffers[found->second.access->id].name,
                advice,
                {describe(kernel, found->first), describe(kernel, found->second)}};
}

// `a[data[i]] += x` loses updates as soon as two threads' data agree.
void refuse_updates_by_data(const Kernel& kernel) {
  Algebra algebra(kernel);
  for (int buffer = 0; buffer < std::ssize(kernel.buffers); ++buffer) {
    if (kernel.buffers[buffer].space == Space::local) continue;
    const std::vector<Site> sites = sites_of(kernel, buffer);
    for (const Site& write : sites) {
      const Polynomial position = algebra.of(write.position());
      const Dependence varies = algebra.dependence(position);
      if (write.access->op != Op::store || !varies.on_data || !varies.on_lane || varies.on_place) continue;
      const auto tells_threads_apart = [&](const auto& term) {
        const Dependence own = algebra.dependence(Polynomial::term(term.first));
        return own.on_lane && !own.on_data;
      };
      const auto picks_a_thread = [&](const Expr& guard) {
        return guard->op == Op::eq && algebra.dependence(guard).on_lane;
      };
      if (std::ranges::any_of(position.terms, tells_threads_apart) || std::ranges::any_of(write.guards, picks_a_thread))
        continue;
      visit(write.access->args[data_arg], [&](const Expr& read) {
        if (read->op != Op::load || read->id != buffer || algebra.of(read->args[index_arg]) != position) return;
        const std::string& name = kernel.buffers[buffer].name;
        throw Refusal{write.access->place,
                      "data race on " + name,
                      "update it with atomicAdd or its kin",
                      {{read->place, "one thread reads " + name + " at an index that comes from data"},
                       {write.access->place, "another thread, whose data gives the same index, writes it"}}};
      });
    }
  }
}

}  // namespace

void refuse_races_within_blocks(const Kernel& kernel) {
  refuse_updates_by_data(kernel);
  refuse_races(kernel, -1);
}

void refuse_races_between_blocks(const Kernel& kernel, int buffer) { refuse_races(kernel, buffer); }

}  // namespace safetile::detail::port::lifter
