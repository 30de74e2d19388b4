// st::copy.
#include <fmt/core.h>
#include <safetile/detail/host_call.hpp>
#include <safetile/errors.hpp>

#include <array>
#include <exception>
#include <utility>
#include <vector>

#include "partition/describe.hpp"
#include "runtime/graph/graph_step.hpp"
#include "runtime/graph/launches.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/process.hpp"
#include "runtime/step.hpp"
#include "runtime/transfer.hpp"

namespace safetile::detail {
namespace {

class Copy final : public Step {
 public:
  Copy(TensorData target, TensorData source) : target_(std::move(target)), source_(std::move(source)) {}

  std::string name() const override { return "a copy"; }

  void prepare(Location where) override {
    const auto message = [&](std::string_view what) {
      return fmt::format("copy at {}:{}: {}", where.file, where.line, what);
    };
    run_on(target_.live().storage->backend(), "copy");
    source_.live().storage->backend().check_usable();
    if (target_.layout.extents != source_.layout.extents) {
      throw ShapeError(message(fmt::format("the target has shape {} and the source {}; slice or broadcast one of them",
                                           describe(target_.layout.shape()), describe(source_.layout.shape()))));
    }
    written_ = footprint_of(target_);
    read_ = footprint_of(source_);
    if (written_.overlaps_itself()) {
      throw OwnershipError(message("the target overlaps itself, as a broadcast view does; copy to what it repeats"));
    }
    if (!is_between_devices() && written_.overlaps(read_)) {
      throw OwnershipError(message("the target overlaps the source; pass disjoint views, or copy from a clone()"));
    }
    if (is_transfer()) lane.kind = target_.storage->is_pinned() ? Lane::Kind::download : Lane::Kind::upload;
  }

  PerArgument<Claim> claims() const override {
    if (written_.is_empty()) return {};
    return {{target_.storage.get(), &written_, Use::overwrite}, {source_.storage.get(), &read_, Use::read}};
  }

  void enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const override {
    if (written_.is_empty()) return;
    queue.copy(elements_of(target_), elements_of(source_), size_of(source_.dtype), outcome);
    if (is_transfer()) ++counters.transfers;
  }

  void for_each_tensor(const TensorVisitor& visit) const override {
    visit(target_);
    visit(source_);
  }
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    return on_same_stream(std::make_unique<Copy>(rebinding(target_), rebinding(source_)));
  }
  GraphStep describe_for_graph() const override {
    if (is_between_devices() || is_transfer())
      return {.label = "transfer", .uses = {{target_, Use::overwrite}, {source_, Use::read}}, .task = this};
    return copy_by_launch(target_, source_);
  }

  Pending enqueue() override {
    return is_between_devices() && !written_.is_empty() ? enqueue_through_host() : Step::enqueue();
  }

 private:
  bool is_between_devices() const { return &target_.storage->backend() != &source_.storage->backend(); }
  bool is_transfer() const { return target_.storage->is_pinned() != source_.storage->is_pinned(); }

  // The submitter waits for the source. A queue that waited for another device would hold up the one thread on which
  // the driver runs host code, and that device may be waiting for just that.
  Pending enqueue_through_host() {
    Queue& chosen = queue();
    const Claim written{target_.storage.get(), &written_, Use::overwrite};
    TensorData staged;
    try {
      staged = allocate_idle(chosen, source_.dtype, source_.layout.shape());
      download(source_, address_of(staged));
    } catch (...) {
      const std::lock_guard lock(device().mutex());
      order_step(chosen, {&written, 1}, false);
      const auto outcome = failed_outcome(std::current_exception());
      return {.ticket = record_step(chosen, {&written, 1}, outcome), .outcome = outcome};
    }
    const std::array claims{written, claim_whole(staged, Use::read)};
    return submit(chosen, claims, false, [&](const auto& outcome) {
      chosen.copy(elements_of(target_), elements_of(staged), size_of(staged.dtype), outcome);
      ++counters.transfers;
    });
  }

  TensorData target_;
  TensorData source_;

  // Set by prepare.
  Footprint written_;
  Footprint read_;
};

}  // namespace

TaskHandle make_copy(TensorData target, TensorData source) {
  return TaskHandle(new Copy(std::move(target), std::move(source)));
}

}  // namespace safetile::detail
