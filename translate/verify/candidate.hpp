// Valid inputs, and what each of them shows of a kernel.
#pragma once

#include <cstdint>
#include <vector>

#include "translate/verify/expectation.hpp"
#include "translate/verify/verify.hpp"

namespace safetile::detail::port {

/// Something that a run shows.
struct Trait {
  enum Kind {
    edge,          ///< Edge `a` was taken.
    loop,          ///< The loop of edge `a` went round again; `b` is 1 if several blocks wrote too.
    store,         ///< Instruction `a` stored something that can be checked.
    input,         ///< Buffer `a` was touched.
    output,        ///< Something in buffer `a` can be checked.
    whole_output,  ///< Most of it can.
    given_number,  ///< Number `a` had the user's value `b` / 2; `b` is odd if the grid reached its end.
    given_grid,    ///< The grid was the user's `a`th.
    number,        ///< Number `a` was of class `b`.
    axis,          ///< Several blocks wrote along axis `a`.
    shape,         ///< Of the launch as a whole.
    data,          ///< Buffer `a` was null, positive or signed.
  } kind;
  std::int64_t a = 0;
  std::int64_t b = 0;

  auto operator<=>(const Trait&) const = default;
};

inline constexpr Trait several_blocks{Trait::shape, 0};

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

double weight_of(const Trait&);
Gain gain_of(const Trait&);

/// The edges and loops of a run, which need not have ended.
std::vector<Trait> paths_of(const Program&, const Run&);

/// From the run that has just finished.
Candidate candidate_of(const Machine&, const VerifyOptions&, const Input&, const Run&,
                       const std::vector<ExpectedBuffer>&);

}  // namespace safetile::detail::port
