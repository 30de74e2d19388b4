#include "backends/gpu/layout/banks.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <utility>

namespace safetile::detail::gpu {
namespace {

struct BankTable {
  Banks words;  // And anything narrower.
  Banks pairs;
  Banks quads;
};

// Of two lanes in one phase: the coordinate bits in which they differ, and the address bits that must then differ too.
struct Demand {
  Bases bits;
  int bank_bits = 0;
};

// Addresses are linear in the coordinate bits, so what holds for lane 0 and the others of its phase holds for all.
void add_demands(const SharedLayout& shared, const AccessPattern& pattern, const Banks& banks, int lane_bytes,
                 std::vector<Demand>& demands) {
  for (int choice = 1; choice < 1 << banks.phase.size(); ++choice) {
    int lane = 0;
    for (int i = 0; i < std::ssize(banks.phase); ++i) lane ^= (choice >> i & 1) * banks.phase[i];
    Demand demand{{}, banks.count * word_bytes - std::max(lane_bytes, word_bytes)};
    for (int bit = 0; lane >> bit != 0; ++bit) {
      // Lanes that want the same word are served together.
      if ((lane >> bit & 1) != 0 && shared.bit(pattern.threads[bit]).stride >= word_bytes)
        demand.bits.push_back(pattern.threads[bit]);
    }
    if (!demand.bits.empty()) demands.push_back(std::move(demand));
  }
}

// Branch and bound, from the shortest stride up. Small flips are tried first, since each address bit that both lanes
// and registers reach doubles the address registers.
class Search {
 public:
  Search(const SharedLayout& shared, const std::vector<Demand>& demands, int piece_bytes, int row_bytes)
      : current_(shared), best_(shared), piece_bytes_(piece_bytes), row_bytes_(row_bytes) {
    const auto stride = [&](Basis basis) { return shared.bit(basis).stride; };
    for (const Demand& demand : demands) {
      for (const Basis& basis : demand.bits) decided_at_[stride(basis)];
      decided_at_[stride(std::ranges::max(demand.bits, {}, stride))].push_back(demand);
    }
    descend(decided_at_.begin(), 0);
  }

  const SharedLayout& best() const { return best_; }

 private:
  using Levels = std::map<int, std::vector<Demand>>;

  bool is_unmet(const Demand& demand) const {
    int difference = 0;
    for (const Basis& basis : demand.bits) difference ^= current_.bit(basis).stride ^ current_.bit(basis).flip;
    return (difference & demand.bank_bits) == 0;
  }

  void descend(Levels::const_iterator level, int conflicts) {
    if (level == decided_at_.end()) {
      best_ = current_;
      fewest_ = conflicts;
      return;
    }
    const Basis basis = current_.find_stride(level->first);
    std::vector<std::pair<int, int>> choices;
    // A bit flips only bits below its own, so no two elements can come to share a place.
    for (int flip = 0; flip < std::min(power_of_two_factor(level->first), row_bytes_); flip += piece_bytes_) {
      current_.set_flip(basis, flip);
      const auto unmet = std::ranges::count_if(level->second, [&](const Demand& demand) { return is_unmet(demand); });
      choices.emplace_back(conflicts + unmet, flip);
    }
    std::ranges::sort(choices);
    for (const auto& [total, flip] : choices) {
      if (total >= fewest_ || --steps_left_ < 0) return;
      current_.set_flip(basis, flip);
      descend(std::next(level), total);
    }
  }

  SharedLayout current_;
  SharedLayout best_;
  int piece_bytes_;
  int row_bytes_;
  Levels decided_at_;
  int fewest_ = std::numeric_limits<int>::max();
  int steps_left_ = 500;  // Some conflicts cannot be avoided, and proving that would take long.
};

// ds_read_b64_tr_b16: of 16 lanes, lane 4 r + c names piece c of row r, and lane i gets column i of the four rows.
std::optional<AccessPattern> find_transposing_pattern(const SharedLayout& shared, const Layout& layout) {
  const Bases& lanes = layout.threads();
  if (layout.has_padding() || shared.contiguous_bytes() < 2 * word_bytes || shared.bit(lanes[0]).stride != 2 ||
      shared.bit(lanes[1]).stride != 4) {
    return std::nullopt;
  }
  for (int axis = 0; axis < std::ssize(layout.shape()); ++axis) {
    const Bases rows{{axis, 1}, {axis, 2}};
    const auto is_usable = [&](Basis row) { return layout.is_register_bit(row) && shared.bit(row).stride != 0; };
    if (!std::ranges::all_of(rows, is_usable)) continue;
    AccessPattern pattern{.group = rows, .threads = lanes, .transposes = true};
    std::ranges::copy(Bases{lanes[2], lanes[3], rows[0], rows[1]}, pattern.threads.begin());
    return pattern;
  }
  return std::nullopt;
}

}  // namespace

// AMD's instruction-set guides give no phases, so all of this is second-hand; docs/amd.md says from whom.
Banks banks_of(Architecture architecture, bool writes, int lane_bytes) {
  static const BankTable all_writes{{32, {1, 2, 4, 8, 16}}, {32, {1, 2, 4, 8}}, {32, {1, 2, 4}}};
  static const BankTable usual_reads{{32, {1, 2, 4, 8, 16}}, {32, {1, 2, 4, 8}}, {32, {1, 2, 20}}};
  static const BankTable cdna4_reads{{64, {1, 2, 4, 8, 16, 32}}, {64, {1, 2, 4, 8, 16}}, {64, {1, 2, 12, 20}}};
  const BankTable& table = writes ? all_writes : architecture == Architecture::cdna4 ? cdna4_reads : usual_reads;
  return lane_bytes <= word_bytes ? table.words : lane_bytes == 2 * word_bytes ? table.pairs : table.quads;
}

bool has_transposing_reads(Architecture architecture, int element_bytes) {
  return architecture == Architecture::cdna4 && element_bytes == 2;
}

AccessPattern find_pattern(Architecture architecture, const SharedLayout& shared, const Layout& layout, bool writes) {
  if (!writes && has_transposing_reads(architecture, shared.element_bytes())) {
    if (const std::optional<AccessPattern> pattern = find_transposing_pattern(shared, layout)) return *pattern;
  }
  return {shared.vector_group(layout), layout.threads(), writes};
}

SharedLayout solve_swizzle(Architecture architecture, const SharedLayout& shared, const Layout& writer,
                           const std::vector<Layout>& readers) {
  const SharedLayout plain = shared.unswizzled();
  std::vector<Demand> demands;
  int widest = word_bytes;
  const auto serve = [&](const Layout& layout, bool writes) {
    const AccessPattern pattern = find_pattern(architecture, plain, layout, writes);
    const int lane_bytes = plain.element_bytes() << pattern.group.size();
    widest = std::max(widest, lane_bytes);
    add_demands(plain, pattern, banks_of(architecture, writes, lane_bytes), lane_bytes, demands);
  };
  serve(writer, true);
  for (const Layout& reader : readers) serve(reader, false);
  return Search(plain, demands, widest, bank_row_of(architecture)).best();
}

}  // namespace safetile::detail::gpu
