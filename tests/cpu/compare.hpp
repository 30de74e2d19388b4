// Runs a function on the CPU back end and in the interpreter, and compares all the memory that either could touch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/compile.hpp"
#include "ir/builder.hpp"

namespace safetile::testing {

namespace cpu = detail::cpu;
namespace ir = detail::ir;
using detail::Bits;
using detail::DType;
using detail::Opcode;

enum class Layout { dense, transposed, strided };

/// A tensor of small pseudo-random integers, whose sums are exact in any order, with more of them around it.
struct Array {
  Array(DType dtype, std::vector<std::int64_t> extents, Layout layout = Layout::dense);
  /// A dense array of one axis.
  static Array of(DType dtype, const std::vector<Bits>& elements);

  ir::Argument argument();
  /// Element i of a dense array.
  Bits at(std::int64_t i) const;

  DType dtype;
  std::vector<std::int64_t> extents;
  ir::Extents strides{};
  std::vector<std::byte> memory;
};

/// A launch whose grid follows from the first Mut, if there is one.
struct Launch {
  Launch(const ir::Function& function, std::vector<Array> tensors, ir::Grid grid = ir::single_program);
  Launch(const Launch&) = delete;

  ir::Invocation invocation() const { return {arguments, grid}; }

  std::vector<Array> arrays;
  std::vector<ir::Argument> arguments;
  ir::Grid grid;
  ir::Specialization specialization;
};

std::vector<DType> all_types();
/// The host, and each lower level of x86-64 that it can run.
std::vector<cpu::Machine> all_machines();

struct Comparison {
  std::vector<cpu::Machine> machines{cpu::Machine::host()};
  ir::Grid grid = ir::single_program;
  double tolerance = 0;  ///< Relative.
};

/// Checks that both leave the same bits, any NaN of f32 or f64 being as good as another, and report the same fault.
void check_matches_reference(const ir::Function& traced, const std::vector<Array>& arrays, const Comparison& how = {});

/// Builds the IR of a single program over whole dense arrays, for what the typed language cannot say or says slowly.
class Sketch {
 public:
  Sketch();

  ir::Builder* operator->() { return &builder_; }
  /// Adds a Ref that holds `array`, and loads it all.
  ir::Value input(const Array& array);
  /// Adds a Mut, and stores `tile` to it.
  void output(ir::Value tile);
  /// Adds a parameter, and gives its number.
  int parameter(detail::ParameterKind kind, const Array& array);

  ir::Function finish();
  const std::vector<Array>& arrays() const { return arrays_; }
  void check(const Comparison& how = {}) { check_matches_reference(finish(), arrays_, how); }

 private:
  ir::Op access(Opcode code, int parameter, ir::Value data, const ir::Shape& shape);

  ir::Function function_;
  ir::Builder builder_{function_};
  std::vector<Array> arrays_;
};

}  // namespace safetile::testing
