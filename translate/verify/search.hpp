// Looks for inputs on which the original is valid, and that between them show all that it does.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "translate/verify/candidate.hpp"
#include "translate/verify/sampler.hpp"

namespace safetile::detail::port {

class Search {
 public:
  Search(Machine&, const VerifyOptions&);

  /// Tries inputs until it has enough, or has used up its steps. Those in `parents` are varied most.
  void explore(const std::vector<Input>& parents = {});

  /// Of the candidates that add at least `least` to `shown`, the one that adds most for its cost. None is given twice.
  std::optional<Candidate> take(const std::set<Trait>& shown, Gain least);

  /// The verdict, if the original can be seen to race, or no input is valid.
  std::optional<Verdict> failure() const;

  /// With room for any candidate.
  RunOptions run_options() const;
  bool has_changed(std::size_t buffer) const { return changed_buffers_.contains(buffer); }
  /// Even on an input that was not valid.
  bool has_touched(std::size_t buffer) const { return touched_buffers_.contains(buffer); }
  /// The edges that any run took, valid or not.
  const std::set<Trait>& reached() const { return reached_; }
  bool have_blocks_raced() const { return have_blocks_raced_; }

 private:
  void draw(const std::vector<Input>& parents);
  void deepen();
  // These two return whether the input is valid.
  bool attempt(const Input&, std::int64_t most_steps);
  bool consider(const Input&, const Run&);
  void reject(const Input&, const Run&, const Fault&);
  bool has_all_given() const;
  bool has_variety() const;
  void note_timeout(const Run&);

  Machine& machine_;
  const VerifyOptions& options_;
  Sampler sampler_;
  std::int64_t most_steps_;  ///< Of one run.
  std::int64_t all_steps_;   ///< Of the whole search.
  std::int64_t steps_ = 0;
  int attempts_ = 0;
  int timeouts_ = 0;  ///< Since the limit was last raised.
  std::vector<Candidate> candidates_;
  std::set<std::uint64_t> tried_;
  std::map<std::uint64_t, int> costly_tries_;
  std::set<Trait> reached_;
  std::set<Trait> seen_;
  std::set<std::size_t> changed_buffers_;
  std::set<std::size_t> touched_buffers_;
  std::set<Trait> glimpsed_;        ///< The code that only runs that were cut short have reached.
  std::vector<Input> near_misses_;  ///< Invalid, but each went somewhere new.
  std::set<std::pair<std::string, std::int64_t>> kinds_of_miss_;
  std::map<std::string, int> rejections_;
  std::array<Run, 2> races_;  ///< Runs that were otherwise valid: one between blocks, and one within a block.
  std::array<std::string, 2> racing_inputs_;
  bool have_blocks_raced_ = false;
  bool has_several_writers_ = false;
  bool has_several_writers_in_block_ = false;
};

}  // namespace safetile::detail::port
