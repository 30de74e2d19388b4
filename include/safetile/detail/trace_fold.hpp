// The untyped tracer's reductions, scans and sorts. Folds work in the type that their tiles compute in.
#pragma once

#include <safetile/detail/trace.hpp>
#include <safetile/detail/window.hpp>

namespace safetile::detail::trace {

/// Which elements a fold combines: all along `axis` for `reduce`, and each prefix for `scan`.
struct Fold {
  Opcode code;
  int axis;
  bool exclusive = false;
  bool reverse = false;
};

/// A reference to a callable that takes (left..., right...) scalars and returns their combination.
class Combiner {
 public:
  template <class F>
  explicit Combiner(F& callable)
      : object_(&callable), call_([](void* object, const Vars& pair) { return (*static_cast<F*>(object))(pair); }) {}
  Vars operator()(const Vars& pair) const { return call_(object_, pair); }

 private:
  void* object_;
  Vars (*call_)(void*, const Vars&);
};

/// Folds by add, mul, min, max or a bit operation, and converts to `result`.
Var fold(const Fold& how, Opcode combiner, const Var& tile, DType result, Location location);
Vars fold(const Fold& how, Combiner combiner, const Vars& tiles, const Vars& identities, Location location);
/// The index of the first NaN along `axis`, else that of the first `min` or `max`.
Var find_extreme(Opcode extreme, const Var& tile, int axis, Location location);

struct Sort {
  int axis;
  int count;  ///< How many elements to keep, from the first on.
  bool descending;
  bool with_indices;
};

/// The sorted tile, then the indices that its elements had if they are wanted.
Vars sort(const Sort& how, const Var& tile, Location location);
/// The elements of `tile` at `indices` along `axis`, which are known to lie inside.
Var reorder(const Var& tile, const Var& indices, int axis, Location location);

}  // namespace safetile::detail::trace
