// A kernel as the emulator runs it: Clang's LLVM IR, inlined and flattened into instructions over registers.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "translate/verify/emulator/value.hpp"
#include "translate/verify/input.hpp"

namespace clang {
class FunctionDecl;
}

namespace safetile::detail::port {

/// Integers are held zero-extended from `width` bits. Floats are of `type`.
enum class Op : std::uint8_t {
  // clang-format off
  move, select,
  with_doubt,  // The bits of a, and the doubt of b.
  add, subtract, multiply,  // `variant` is 1 if signed overflow is undefined.
  divide, remainder, less, less_equal, minimum, maximum, multiply_high,  // `variant` is 1 if signed.
  shift_left, shift_right, shift_right_signed, bit_and, bit_or, bit_xor, equal, not_equal,
  count_ones, count_leading_zeros, count_trailing_zeros, absolute,
  truncate,
  extend_sign,  // From `variant` bits.
  index,        // a + b * immediate, where b is signed and of `width` bits.
  float_add, float_subtract, float_multiply, float_divide, float_negate,
  float_compare,  // `variant` has a bit for each of equal, greater, less and unordered.
  float_class,    // `immediate` is LLVM's mask of classes.
  float_convert,  // From the Type `variant`.
  float_to_integer, integer_to_float,  // `variant` is 1 if signed.
  function,       // The maths function at `immediate`; `variant` is 1 for its fast form.
  load, store,    // At a + immediate, which is aligned to 1 << variant. A store writes b.
  copy, fill,     // c bytes at a, from the address or the byte b. The addresses are aligned to 1 << variant and 1 << d.
  atomic,         // The AtomicOp `variant` of b at a; c is what is expected there. `immediate` is 1 if it tells its order.
  fence,
  jump,           // To `immediate`.
  branch,         // To b if a, else to c. Its edges are `immediate` and the next.
  fail, unsupported,  // For the reason at `immediate`.
  // At these the scheduler takes over.
  exit,
  barrier,        // The BarrierOp `variant` of a.
  warp,           // The WarpOp `variant` of b among the lanes a, with lane c and width d.
  // clang-format on
};

enum class AtomicOp : std::uint8_t { add, min, max, bit_and, bit_or, bit_xor, exchange, swap_if, increment, decrement };
enum class BarrierOp : std::uint8_t { count, all, any };
/// The first two take the lanes that have come to the same instruction.
enum class WarpOp : std::uint8_t {
  converge,
  active,
  sync,
  ballot,
  match,
  shuffle,
  shuffle_up,
  shuffle_down,
  shuffle_xor
};

struct Instruction {
  Op op = Op::exit;
  std::uint8_t width = 64;
  std::uint8_t variant = 0;
  Type type = Type::u64;
  int result = 0;  ///< Register 0 takes what nobody reads.
  int a = 0;
  int b = 0;
  int c = 0;
  int d = 0;
  std::int64_t immediate = 0;
};

enum class Space : std::uint8_t { null, local, shared, global };

/// An object in memory. A pointer holds its region's number above its offset, so no index reaches another object.
struct Region {
  Space space = Space::null;
  std::string name = {};
  std::int64_t bytes = -1;  ///< Negative if the launch decides.
  std::int64_t stride = 1;
  std::int64_t frame_offset = 0;  ///< Of a local.
  int buffer = -1;                ///< Its place in the signature, if it is an input.
  Bytes initial = {};             ///< Of a global that is none.
};

inline constexpr int offset_bits = 44;
constexpr std::uint64_t address_of(std::size_t region) { return std::uint64_t{region} << offset_bits; }
constexpr std::size_t region_at(std::uint64_t address) { return (address + address_of(1) / 2) >> offset_bits; }
constexpr std::int64_t offset_at(std::uint64_t address) { return sign_extended(address, offset_bits); }

/// A thread's frame begins with these, and its arguments follow.
inline constexpr std::array<const char*, 4> builtin_variables{"threadIdx", "blockIdx", "blockDim", "gridDim"};
inline constexpr int builtin_bytes = 16;

struct Program {
  Signature signature;
  std::vector<Instruction> code;
  std::vector<Place> places;  ///< Of each instruction, in the user's own files.
  std::vector<std::string> reasons;
  std::vector<Value> registers;  ///< As a thread starts.
  std::vector<std::pair<int, int>>
      unset_registers;  ///< Those that stand for uninitialised variables, and their widths.
  std::vector<Region> regions;
  std::vector<std::size_t> buffer_regions;
  std::vector<std::int64_t> argument_offsets;  ///< In the frame.
  std::int64_t frame_bytes = 0;
  int edges = 0;

  // Hints for the search for inputs.
  std::array<bool, 3> reads_block_index{};
  std::set<std::int64_t> factors;     ///< Constants that multiply, divide, mask or step.
  std::set<std::int64_t> bounds;      ///< Constants that something is compared with.
  std::set<std::int64_t> loop_edges;  ///< Those that go on with a loop which the other side leaves.
  bool reads_grid_size = false;
  bool tests_pointers = false;
};

/// Variables with no initialiser become inputs, and so do those in `inputs`. Throws CannotVerify.
Program compile_for_emulator(const clang::FunctionDecl& kernel, const std::set<std::string>& inputs);

/// Such as "saxpy.cu:12".
std::string line_of(const Program&, std::size_t instruction);

}  // namespace safetile::detail::port
