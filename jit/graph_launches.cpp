#include "jit/graph_launches.hpp"

#include <safetile/language.hpp>

#include <algorithm>
#include <array>

#include "runtime/graph/plan.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/words.hpp"

namespace safetile::detail {
namespace {

template <class Word>
using Line = Mut<Word, 4096 / sizeof(Word)>;

template <class Word>
const Kernel fill_line{"fill", [](Line<Word> z, Scalar<Word> value) { z.store(value); }};
template <class Word>
const Kernel copy_line{"copy", [](Line<Word> z, Ref<Word, dyn> x) { z.store(x.load_like(z)); }};
template <class Word>
const Kernel copy_view{"copy", [](Mut<Word, 1, 1, 1, 1, 16, 64> z, Ref<Word, dyn, dyn, dyn, dyn, dyn, dyn> x) {
  z.store(x.load_like(z));
}};

Layout as_line(const Layout& layout) {
  Layout line = Layout::row_major(std::array{layout.size()});
  line.offset = layout.offset;
  return line;
}

Layout with_every_axis(const Layout& layout) {
  std::array<std::int64_t, max_rank> shape{1, 1, 1, 1, 1, 1};
  std::ranges::copy_backward(layout.shape(), shape.end());
  return layout.broadcast_to(shape);
}

template <class Word>
LaunchArgument words(const TensorData& tensor, const Layout& layout) {
  return {.tensor = {tensor.storage, dtype_of<Word>, layout}};
}

GraphStep step_of(const KernelBase& kernel, std::array<LaunchArgument, 2> arguments) {
  const std::unique_ptr<Task> launch = std::unique_ptr<Task>(make_launch(kernel, arguments).release())->copy({});
  launch->prepare(Location::here());
  return static_cast<const Step&>(*launch).describe_for_graph();
}

}  // namespace

GraphData make_graph(TaskHandle& operation, Location where) { return plan_graph(operation, make_fill, where); }

GraphStep fill_by_launch(const TensorData& target, Bits value) {
  return with_word_of(size_of(target.dtype), [&]<class Word>(Word) {
    return step_of(fill_line<Word>,
                   {words<Word>(target, as_line(target.layout)), {.scalar = static_cast<Word>(value)}});
  });
}

GraphStep copy_by_launch(const TensorData& target, const TensorData& source) {
  const bool is_dense = target.layout.is_row_major() && source.layout.is_row_major();
  const auto arrange = is_dense ? as_line : with_every_axis;
  return with_word_of(size_of(target.dtype), [&]<class Word>(Word) {
    const std::array arguments{words<Word>(target, arrange(target.layout)),
                               words<Word>(source, arrange(source.layout))};
    return is_dense ? step_of(copy_line<Word>, arguments) : step_of(copy_view<Word>, arguments);
  });
}

}  // namespace safetile::detail
