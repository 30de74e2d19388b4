#include "partition/bounded_sum.hpp"

#include <boost/integer/mod_inverse.hpp>

#include <algorithm>
#include <limits>
#include <numeric>

namespace safetile::detail {
namespace {

using Terms = std::span<const Term>;
__extension__ using Wide = __int128;

constexpr int work_limit = 1 << 16;

std::int64_t largest_sum(Terms terms) {
  std::int64_t sum = 0;
  for (const Term& term : terms) sum += term.stride * term.most;
  return sum;
}

std::int64_t common_divisor(Terms terms) {
  std::int64_t divisor = 0;
  for (const Term& term : terms) divisor = std::gcd(divisor, term.stride);
  return divisor;
}

/// The first number from `low` on that leaves `remainder` when divided by `modulus`.
std::int64_t first_congruent(std::int64_t low, std::int64_t remainder, std::int64_t modulus) {
  return low + ((remainder - low) % modulus + modulus) % modulus;
}

/// Solves a x + b y = target, for coprime a and b: x is fixed modulo b, and must leave a y in range.
bool pair_sums_to(Term a, Term b, std::int64_t target) {
  const std::int64_t inverse = b.stride == 1 ? 0 : boost::integer::mod_inverse(a.stride % b.stride, b.stride);
  const auto remainder = static_cast<std::int64_t>(Wide{target} * inverse % b.stride);
  const std::int64_t least = (std::max<std::int64_t>(target - b.stride * b.most, 0) + a.stride - 1) / a.stride;
  return first_congruent(least, remainder, b.stride) <= std::min(a.most, target / a.stride);
}

/// A cut between coarse and fine terms. The coarse ones make only multiples of `step`, which leaves the fine ones
/// few sums to try: `first`, `first + step`, ... up to `last`. Between two axes of one tensor there are at most two.
struct Cut {
  std::size_t at = 0;
  std::int64_t first = 0;
  std::int64_t last = std::numeric_limits<std::int64_t>::max() - 1;
  std::int64_t step = 1;

  std::int64_t choices() const { return last < first ? 0 : (last - first) / step + 1; }
};

Cut narrowest_cut(Terms terms, std::int64_t target) {
  Cut best;
  for (std::size_t at = 1; at < terms.size(); ++at) {
    const std::int64_t step = common_divisor(terms.first(at));
    const std::int64_t least = std::max<std::int64_t>(target - largest_sum(terms.first(at)), 0);
    const Cut cut{at, first_congruent(least, target, step), std::min(target, largest_sum(terms.subspan(at))), step};
    if (cut.choices() < best.choices()) best = cut;
  }
  return best;
}

bool search(Terms terms, std::int64_t target, int& work) {
  if (++work > work_limit || target == 0) return true;
  if (target < 0 || target > largest_sum(terms)) return false;
  const std::int64_t divisor = common_divisor(terms);
  if (target % divisor != 0) return false;
  if (terms.size() == 1) return true;
  if (terms.size() == 2) {
    return pair_sums_to({terms[0].stride / divisor, terms[0].most}, {terms[1].stride / divisor, terms[1].most},
                        target / divisor);
  }
  const Cut cut = narrowest_cut(terms, target);
  for (std::int64_t fine = cut.first; fine <= cut.last; fine += cut.step) {
    if (search(terms.subspan(cut.at), fine, work) && search(terms.first(cut.at), target - fine, work)) return true;
  }
  return false;
}

}  // namespace

bool may_sum_to(Terms terms, std::int64_t target) {
  int work = 0;
  return search(terms, target, work);
}

}  // namespace safetile::detail
