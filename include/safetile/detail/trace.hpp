// The untyped tracer under the typed kernel language. Each call records IR for the kernel that this thread is tracing.
#pragma once

#include <safetile/detail/dtype.hpp>
#include <safetile/detail/location.hpp>
#include <safetile/detail/opcode.hpp>
#include <safetile/element.hpp>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <vector>

namespace safetile::detail::trace {

class Tracer;

/// One C++ variable that holds a traced value. A copy or a move is another variable; assignment changes this one.
class Var {
 public:
  Var(const Var& other);
  Var& operator=(const Var& other);
  ~Var() = default;

 private:
  friend class Tracer;
  Var(std::uint64_t trace, int slot) : trace_(trace), slot_(slot) {}

  std::uint64_t trace_;
  int slot_;
};

using Extents = std::initializer_list<int>;

template <class T>
concept Number = Element<T> || std::is_floating_point_v<T>;

/// A C++ number, which takes the type of the tile that it meets.
struct Literal {
  template <Number T>
  explicit Literal(T number) {
    if constexpr (std::is_integral_v<T>) {
      dtype = std::is_signed_v<T> ? DType::i64 : DType::u64;
      bits = bits_of(number);
    } else {
      dtype = DType::f64;
      bits = bits_of(static_cast<double>(number));
    }
  }

  DType dtype;
  Bits bits;
};

/// A traced value or a number.
struct Operand {
  Operand(const Var& value) : var(&value), literal(0) {}
  Operand(Literal number) : literal(number) {}

  const Var* var = nullptr;
  Literal literal;
};

/// The operand as a `dtype` tile of `shape`. A number that does not fit is refused.
Var convert(Operand operand, DType dtype, Extents shape, Location location);
/// An element-wise operation on operands that promote to `dtype`. Narrow floats compute in f32.
Var apply(Opcode code, DType dtype, std::initializer_list<Operand> operands, Location location);
Var cast(const Var& value, DType to, Location location);
Var bitcast(const Var& value, DType to, Location location);
Var ceil_div(DType dtype, Operand a, Operand b, Location location);
Var iota(int extent, Location location);
Var reshape(const Var& value, Extents shape, Location location);
Var permute(const Var& value, Extents axes, Location location);
Var mma(const Var& a, const Var& b, const Var& sum, Location location);

Var program_id(int axis, Location location);
Var scalar_argument(int parameter);
void require(const Var& condition, std::string_view why, Location location);
void check(const Var& condition, std::string_view why, Location location);

/// A reference to a callable, which keeps <functional> out of users' builds.
class Callback {
 public:
  template <class F>
  explicit Callback(F& callable) : object_(&callable), call_([](void* object) { (*static_cast<F*>(object))(); }) {}
  void operator()() const { call_(object_); }

 private:
  void* object_;
  void (*call_)(void*);
};

void branch(const Var& condition, Callback then, Callback otherwise, Location location);
/// Runs `body` again for as long as it leaves `again` true.
void do_while(Callback body, const Var& again, Location location);

/// Drives the native `for` loop over an st::range through its two traces.
class CountedLoop {
 public:
  CountedLoop(const Var& begin, const Var& end, const Var& step, Location location);
  CountedLoop(const CountedLoop&) = delete;
  CountedLoop& operator=(const CountedLoop&) = delete;
  ~CountedLoop();

  Var index() const;
  void advance();
  bool is_finished() const { return finished_; }

 private:
  Var begin_;
  Var step_;
  Location location_;
  int region_depth_ = 0;
  int exceptions_in_flight_;
  bool finished_ = false;
};

}  // namespace safetile::detail::trace
