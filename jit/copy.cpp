// st::copy.
#include <fmt/core.h>
#include <safetile/detail/host_call.hpp>
#include <safetile/errors.hpp>

#include <utility>
#include <vector>

#include "ir/diagnostics.hpp"
#include "jit/graph_launches.hpp"
#include "partition/describe.hpp"
#include "runtime/crossing.hpp"
#include "runtime/graph/graph_step.hpp"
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
      return fmt::format("copy at {}: {}", ir::to_string(where), what);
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
    if (!is_between_devices()) return;
    refuse_foreign_capture("copy between devices before or after it");
    lane.kind = Lane::Kind::upload;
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
    const std::vector<TensorUse> uses{{target_, Use::overwrite}, {source_, Use::read}};
    if (is_between_devices()) return {.label = "transfer", .uses = uses, .task = this};
    if (!is_transfer()) return copy_by_launch(target_, source_);
    // The copy engines move only ranges.
    const auto bytes = static_cast<std::size_t>(target_.layout.size()) * size_of(target_.dtype);
    GraphStep step = target_.layout.is_row_major() && source_.layout.is_row_major()
                         ? GraphStep{.label = "",
                                     .uses = uses,
                                     .device = &device(),
                                     .kernel = {.transfer = {address_of(target_), address_of(source_), bytes}}}
                         : copy_by_launch(target_, source_);
    step.label = "transfer";
    step.is_transfer = true;
    return step;
  }

  Pending enqueue() override {
    return is_between_devices() && !written_.is_empty() ? copy_between_devices(queue(), target_, source_)
                                                        : Step::enqueue();
  }

 private:
  bool is_between_devices() const { return &target_.storage->backend() != &source_.storage->backend(); }
  bool is_transfer() const { return target_.storage->is_pinned() != source_.storage->is_pinned(); }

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
