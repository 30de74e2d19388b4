// st::fill: the queue's own fill for elements that lie side by side, and a kernel for any other view.
#include <safetile/errors.hpp>
#include <safetile/language.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "jit/graph_launches.hpp"
#include "runtime/graph/graph_step.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/step.hpp"
#include "runtime/words.hpp"

namespace safetile::detail {
namespace {

template <class Word>
const Kernel fill_words{"fill", [](Mut<Word, 1, 1, 1, 1, 1, 256> z, Scalar<Word> value) { z.store(value); }};

/// The same elements, with every axis that a tensor can have, and the shortest stride last.
Layout in_memory_order(const Layout& layout) {
  std::vector<int> axes;
  for (int axis = 0; axis < layout.rank; ++axis) {
    if (layout.extents[axis] != 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](int axis) { return layout.strides[axis]; });
  Layout sorted = Layout::row_major(std::array<std::int64_t, max_rank>{1, 1, 1, 1, 1, 1});
  sorted.offset = layout.offset;
  int place = max_rank;
  for (const int axis : axes) {
    sorted.extents[--place] = layout.extents[axis];
    sorted.strides[place] = layout.strides[axis];
  }
  return sorted;
}

Task* launch_fill(const TensorData& target, Bits value) {
  return with_word_of(size_of(target.dtype), [&]<class Word>(Word) {
    std::array<LaunchArgument, 2> arguments{
        {{.tensor = {target.storage, dtype_of<Word>, target.layout}}, {.scalar = value}}};
    return make_launch(fill_words<Word>, arguments).release();
  });
}

class Fill final : public Step {
 public:
  Fill(TensorData target, Bits value) : target_(std::move(target)), value_(value) {}

  std::string name() const override { return "a fill"; }

  void prepare(Location where) override {
    run_on(target_.live().storage->backend(), "fill");
    if (target_.layout.size() == 0) return;
    target_.layout = in_memory_order(target_.layout);
    footprint_ = footprint_of(target_);
    if (footprint_.overlaps_itself()) {
      throw OwnershipError("fill: the view overlaps itself, as a broadcast one does; fill the tensor that it repeats");
    }
    if (target_.layout.is_row_major()) return;
    launch_.reset(static_cast<Step*>(launch_fill(target_, value_)));
    launch_->prepare(where);
  }

  PerArgument<Claim> claims() const override {
    if (footprint_.is_empty()) return {};
    return {{target_.storage.get(), &footprint_, Use::overwrite}};
  }
  bool may_fail() const override { return launch_ && launch_->may_fail(); }

  void enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const override {
    if (launch_) return launch_->enqueue_on(queue, outcome);
    if (!footprint_.is_empty()) queue.fill(address_of(target_), target_.layout.size(), size_of(target_.dtype), value_);
  }

  void for_each_tensor(const TensorVisitor& visit) const override { visit(target_); }
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    return on_same_stream(std::make_unique<Fill>(rebinding(target_), value_));
  }
  GraphStep describe_for_graph() const override {
    return launch_ ? launch_->describe_for_graph() : fill_by_launch(target_, value_);
  }

 private:
  TensorData target_;
  Bits value_;

  // Set by prepare.
  Footprint footprint_;
  std::unique_ptr<Step> launch_;
};

}  // namespace

TaskHandle make_fill(TensorData target, Bits value) { return TaskHandle(new Fill(std::move(target), value)); }

}  // namespace safetile::detail
