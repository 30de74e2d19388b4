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
  enum Kind {
    edge,
    loop,
    store,
    input,
    output,
    whole_output,
    given_number,
    given_grid,
    number,
    axis,
    shape,
    data
  } kind;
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

/// What a candidate would add to those before it.
enum class Gain { nothing, variety, code, asked_for };

class Search {
 public:
  static constexpr Trait several_blocks{Trait::shape, 0};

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
  std::vector<Trait> traits_of(const Candidate&, const Run&, const std::vector<ExpectedBuffer>&) const;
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
