// How an exception returns the tensors that were given to the work that it ended.
#pragma once

#include <safetile/errors.hpp>

#include <vector>

#include "runtime/task.hpp"

namespace safetile::detail {

/// For an error that stops an operation from being made. It also gets the tensors of those that it unwinds, as `a` in
/// `a.then(b)`.
void hand_back_unmade(Error& refusal, std::vector<TensorData> given);
/// For an operation that is destroyed unrun while an exception unwinds.
void hand_back_abandoned(Task& task);

/// For a handler: throws its exception on, with the tensors.
[[noreturn]] void rethrow_with(std::vector<TensorData> given);
/// Frees what this thread holds for an exception that it no longer handles.
void drop_unclaimed();

}  // namespace safetile::detail
