#include "runtime/queue.hpp"

#include <safetile/errors.hpp>

#include <algorithm>

#include "ir/diagnostics.hpp"

namespace safetile::detail {

std::exception_ptr Executable::error_for(ir::Fault fault) const {
  if (!fault) return nullptr;
  const ir::Check& check = traced_->checks.at(ir::check_index(*fault));
  const std::string message = ir::describe(*traced_, check.location, check.message);
  if (*fault >= ir::declining_check) return std::make_exception_ptr(Declined(message));
  return std::make_exception_ptr(KernelError(message));
}

void Queue::order_after(Ticket ticket) {
  if (ticket.queue == this || ticket.queue->has_finished(ticket.serial)) return;
  auto known = std::ranges::find(awaited_, ticket.queue, &Ticket::queue);
  if (known == awaited_.end()) known = awaited_.insert(known, {ticket.queue, 0});
  if (known->serial >= ticket.serial) return;
  await(ticket);
  known->serial = ticket.serial;
}

bool wait_unless_lost(Ticket ticket) {
  try {
    ticket.queue->wait(ticket.serial);
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

}  // namespace safetile::detail
