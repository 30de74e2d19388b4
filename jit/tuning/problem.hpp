#pragma once

#include <safetile/tune.hpp>

#include "jit/tuning/record.hpp"
#include "runtime/task.hpp"

namespace safetile::detail::tuning {

/// `example` is the operation of one of the candidates. Tuning files hold what this returns, so it must not change.
Problem problem_of(std::string_view key, Integers shape, const Candidates& candidates, const Task& example);

/// One config, for a person to read.
std::string spell(const Candidates& candidates, std::size_t index);

}  // namespace safetile::detail::tuning
