#pragma once

#include <safetile/detail/task.hpp>

#include <memory>

namespace safetile::detail {

/// Keeps the owner of foreign memory until a queue has passed a point, and then drops it on a runtime thread.
/// The device's mutex must not be held, since dropping an owner runs another library's code.
void keep_until(Ticket ticket, std::shared_ptr<const void> owner);
/// For exit, when that code may be gone: no later owner is dropped by a runtime thread.
void keep_owners_for_good();

}  // namespace safetile::detail
