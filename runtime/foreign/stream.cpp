// Other libraries' streams.
#include <safetile/detail/foreign.hpp>

#include <array>

#include "runtime/submit.hpp"

namespace safetile::detail {

Stream borrow_stream(const Device& device, void* handle) {
  // Queues are never destroyed, so this pointer counts no references.
  return Access::make<Stream>(
      std::shared_ptr<Queue>(std::shared_ptr<void>(), &backend_of(device).borrow_queue(handle)));
}

void* native_handle(const Stream& stream) { return Access::data(stream)->native_handle(); }

void collect_captured_faults(const Device& device) { backend_of(device).collect_captured_faults(); }

Pending note_foreign_use(const Stream& stream, const TensorData& tensor, bool writes) {
  Queue& queue = Access::data(stream)->for_next_step();
  const Footprint footprint = footprint_of(tensor);
  const std::array claims{Claim{tensor.storage.get(), &footprint, writes ? Use::update : Use::read}};
  return submit(queue, claims, false, [&](const auto& outcome) { queue.call_external({}, outcome); });
}

}  // namespace safetile::detail
