// Runs something that claims to do what the original does on the inputs that the search finds, and gives the verdict.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "translate/verify/expectation.hpp"
#include "translate/verify/verify.hpp"

namespace safetile::detail::port {

struct Reply {
  enum Status { ran, declined, failed } status = ran;
  std::string message = {};
};

/// A port, or another kernel.
struct Subject {
  std::string name;  ///< Such as "the port".
  /// Changes the buffers in place. `steps` is what the original took.
  std::function<Reply(const Input&, std::vector<Bytes>& buffers, std::int64_t steps)> run;
};

/// Throws CannotVerify.
Verdict put_on_trial(Machine& original, const Subject&, const VerifyOptions&);

}  // namespace safetile::detail::port
