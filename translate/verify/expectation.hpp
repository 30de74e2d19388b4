// What a run of the original says that a port must leave in each buffer.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "translate/verify/emulator/machine.hpp"
#include "translate/verify/match.hpp"

namespace safetile::detail::port {

struct ExpectedBuffer {
  std::int64_t needed = 0;    ///< In bytes: whole elements, and none only for a null pointer.
  std::vector<Check> checks;  ///< By offset.
  std::int64_t changed = 0;   ///< The numbers that differ from what they were.
  std::int64_t telling = 0;   ///< Those of them that a port cannot get right by chance or by the tolerance.
};

struct Expectation {
  Run run;
  std::vector<ExpectedBuffer> buffers;
};

/// From the run that has just finished.
std::vector<ExpectedBuffer> expected_buffers(const Machine&, const Input&);

/// Runs twice, in opposite orders and with different garbage, and expects only what is the same both times.
std::optional<Expectation> expect(Machine&, const Input&, RunOptions);

/// The bytes of a buffer with room to spare, in which a port that writes too much is seen to.
std::int64_t with_slack(const Buffer&, std::int64_t needed);

}  // namespace safetile::detail::port
