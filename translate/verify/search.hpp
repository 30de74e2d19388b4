// Looks for inputs on which the original is valid, and that between them show all that it does.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "translate/verify/expectation.hpp"
#include "translate/verify/sampler.hpp"

namespace safetile::detail::port {

/// Something that a run shows. Its kind says what the two numbers are.
struct Trait {
  enum Kind { edge, store, output, whole_output, given_number, given_grid, number, axis, shape, data } kind;
  std::int64_t a = 0;
  std::int64_t b = 0;

  auto operator<=>(const Trait&) const = default;
};

/// An input on which the original ends, stays in bounds, does not race, and writes something that can be checked.
struct Candidate {
  Input input;
  std::vector<Trait> traits;
  std::int64_t steps = 0;
  bool is_ragged = false;
  bool has_several_blocks = false;  ///< That write.
  bool is_odd = false;              ///< Valid, but not as anyone would launch it.
  bool is_taken = false;
};

class Search {
 public:
  Search(Machine&, const VerifyOptions&);

  /// Tries inputs until it has enough, or has used up its steps. Those in `parents` are varied most.
  void explore(const std::vector<Input>& parents = {});

  /// The candidate that adds most to `shown`, and whether it adds anything. None is given twice.
  std::optional<std::pair<Candidate, bool>> take(const std::set<Trait>& shown);

  /// The verdict, if the original can be seen to race, or no input is valid.
  std::optional<Verdict> failure() const;

  /// With room for any candidate.
  RunOptions run_options() const;
  bool has_changed(std::size_t buffer) const { return changed_buffers_.contains(buffer); }
  const std::vector<RacingAccess>& race_between_blocks() const { return races_[0].race; }

 private:
  void attempt(const Input&);
  void consider(const Input&, const Run&);
  void reject(const Input&, const Run&, const Fault&);
  std::vector<Trait> traits_of(const Candidate&, const Run&, const std::vector<ExpectedBuffer>&) const;
  bool has_variety() const;

  Machine& machine_;
  const VerifyOptions& options_;
  Sampler sampler_;
  std::int64_t most_steps_;  ///< Of one run.
  std::int64_t steps_ = 0;
  int attempts_ = 0;
  int timeouts_ = 0;
  std::vector<Candidate> candidates_;
  std::set<std::uint64_t> tried_;
  std::set<Trait> seen_;
  std::set<std::size_t> changed_buffers_;
  std::vector<Input> near_misses_;  ///< Invalid, but each went somewhere new.
  std::set<std::pair<std::string, std::int64_t>> kinds_of_miss_;
  std::map<std::string, int> rejections_;
  std::array<Run, 2> races_;  ///< Runs that were otherwise valid: one between blocks, and one within a block.
  std::array<std::string, 2> racing_inputs_;
  bool has_several_writers_ = false;
  bool has_several_writers_in_block_ = false;
};

}  // namespace safetile::detail::port
