#include "backends/gpu/source/scalar.hpp"

#include <fmt/core.h>

#include "ir/diagnostics.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu {
namespace {

std::string as(DType dtype, const std::string& value) { return fmt::format("({})({})", c_type(dtype), value); }

const char* symbol_of(Opcode code) {
  switch (code) {
    case Opcode::add: return "+";
    case Opcode::sub: return "-";
    case Opcode::mul: return "*";
    case Opcode::div: return "/";
    case Opcode::rem: return "%";
    case Opcode::bit_and: return "&";
    case Opcode::bit_or: return "|";
    case Opcode::bit_xor: return "^";
    case Opcode::eq: return "==";
    case Opcode::ne: return "!=";
    case Opcode::lt: return "<";
    case Opcode::le: return "<=";
    default: ir::internal_error(fmt::format("{} has no C++ form", ir::info(code).name));
  }
}

// These conversions saturate, which C++'s do not. Some of CUDA's turn NaN into the lowest integer.
std::string float_to_integer(const std::string& value, DType from, DType to) {
  const bool wide = size_of(to) == 8;
  std::string converted =
      fmt::format("__{}2{}{}_rz({})", c_type(from), is_signed(to) ? "" : "u", wide ? "ll" : "int", value);
  if (size_of(to) < 4) {
    const DType word = is_signed(to) ? DType::i32 : DType::u32;
    converted =
        fmt::format("min(max({}, {}), {})", converted, literal(word, ir::lowest(to)), literal(word, ir::highest(to)));
  }
  return as(to, wide || from == DType::f64 ? fmt::format("{0} != {0} ? 0 : {1}", value, converted) : converted);
}

std::string cast(std::string value, DType from, DType to) {
  if (from == to) return value;
  if (is_narrow_float(from)) return cast(fmt::format("st_from_{}({})", name_of(from), value), DType::f32, to);
  if (is_narrow_float(to)) {
    if (from == DType::f64) {
      value = fmt::format("st_f64_odd({})", value);
    } else if (is_integer(from) && size_of(from) > 2) {
      value = fmt::format("st_{}64_odd({})", is_signed(from) ? "i" : "u", value);
    }
    return fmt::format("st_to_{}({})", name_of(to), value);
  }
  if (to == DType::boolean) return fmt::format("({} != 0)", value);
  return is_float(from) && is_integer(to) ? float_to_integer(value, from, to) : as(to, value);
}

std::string real_expression(Opcode code, DType dtype, const std::vector<std::string>& in) {
  const char* suffix = dtype == DType::f32 ? "f" : "";
  const char* name = ir::info(code).name;
  switch (code) {
    case Opcode::neg: return "-" + in[0];
    case Opcode::abs: return fmt::format("fabs{}({})", suffix, in[0]);
    case Opcode::fma: return fmt::format("fma{}({}, {}, {})", suffix, in[0], in[1], in[2]);
    case Opcode::min:
    case Opcode::max:
      if (dtype == DType::f32) return fmt::format("st_{}({}, {})", name, in[0], in[1]);
      return fmt::format("({1} != {1} || {2} != {2} ? {1} + {2} : f{0}({1}, {2}))", name, in[0], in[1]);
    case Opcode::fmin:
    case Opcode::fmax: return fmt::format("{}{}({}, {})", name, suffix, in[0], in[1]);
    case Opcode::sqrt:
    case Opcode::floor:
    case Opcode::ceil:
    case Opcode::trunc:
    case Opcode::rint: return fmt::format("{}{}({})", name, suffix, in[0]);
    case Opcode::settle: return fmt::format("st_settle_{}({})", name_of(dtype), in[0]);
    case Opcode::native_exp2:
    case Opcode::native_log2:
    case Opcode::native_recip:
    case Opcode::native_rsqrt:
      return fmt::format("st_native({}, {})", static_cast<int>(code) - static_cast<int>(Opcode::native_exp2), in[0]);
    default: return fmt::format("({} {} {})", in[0], symbol_of(code), in[1]);
  }
}

// Signed overflow is undefined in C++, so the arithmetic is unsigned.
std::string integer_expression(Opcode code, DType dtype, const std::vector<std::string>& in) {
  const DType wrapping = size_of(dtype) == 8 ? DType::u64 : DType::u32;
  const std::string& a = in.front();
  const std::string& b = in.back();
  std::string negated = as(dtype, "0 - " + as(wrapping, a));
  const std::string shifts_out = fmt::format("{} >= {}", as(wrapping, b), 8 * size_of(dtype));
  switch (code) {
    case Opcode::neg: return negated;
    case Opcode::abs:
      // ptxas takes the result of its 16-bit abs to be positive, which that of the lowest value is not.
      if (is_signed(dtype) && size_of(dtype) < 4) return as(dtype, fmt::format("st_abs({})", a));
      return is_signed(dtype) ? fmt::format("({0} < 0 ? {1} : {0})", a, negated) : a;
    case Opcode::bit_not: return dtype == DType::boolean ? "!" + a : as(dtype, "~" + a);
    case Opcode::min: return fmt::format("({0} < {1} ? {0} : {1})", a, b);
    case Opcode::max: return fmt::format("({0} < {1} ? {1} : {0})", a, b);
    case Opcode::shl: return as(dtype, fmt::format("{} ? 0 : {} << {}", shifts_out, as(wrapping, a), b));
    case Opcode::shr:
      return as(dtype, fmt::format("{} ? {} : {} >> {}", shifts_out,
                                   is_signed(dtype) ? fmt::format("{} >> {}", a, 8 * size_of(dtype) - 1) : "0", a, b));
    case Opcode::div:
    case Opcode::rem: {
      const std::string by_minus_one =
          is_signed(dtype) ? fmt::format("{} == -1 ? {} : ", b, code == Opcode::div ? negated : "0") : "";
      return as(dtype, fmt::format("{0} == 0 ? 0 : {1}{2} {3} {0}", b, by_minus_one, a, symbol_of(code)));
    }
    case Opcode::add:
    case Opcode::sub:
    case Opcode::mul:
      if (dtype != wrapping)
        return as(dtype, fmt::format("{} {} {}", as(wrapping, a), symbol_of(code), as(wrapping, b)));
      [[fallthrough]];
    default: return fmt::format("({} {} {})", a, symbol_of(code), b);
  }
}

}  // namespace

const char* c_type(DType dtype) {
  switch (is_narrow_float(dtype) ? bits_type(dtype) : dtype) {
    case DType::boolean: return "bool";
    case DType::i8: return "signed char";
    case DType::i16: return "short";
    case DType::i32: return "int";
    case DType::i64: return "long long";
    case DType::u8: return "unsigned char";
    case DType::u16: return "unsigned short";
    case DType::u32: return "unsigned";
    case DType::u64: return "unsigned long long";
    case DType::f32: return "float";
    default: return "double";
  }
}

DType bits_type(DType dtype) {
  switch (size_of(dtype)) {
    case 1: return DType::u8;
    case 2: return DType::u16;
    case 4: return DType::u32;
    default: return DType::u64;
  }
}

std::string literal(DType dtype, Bits bits) {
  if (dtype == DType::boolean) return bits != 0 ? "true" : "false";
  if (dtype == DType::f32 || dtype == DType::f64) return bitcast(fmt::format("{:#x}", bits), bits_type(dtype), dtype);
  if (dtype == DType::i32 && bits <= ir::highest(dtype)) return std::to_string(bits);
  if (dtype == DType::u32) return fmt::format("{}u", bits);
  return as(dtype, fmt::format("{}ull", bits));
}

std::string bitcast(const std::string& value, DType from, DType to) {
  if (from == to) return value;
  if (from == DType::f32) return as(to, fmt::format("__float_as_uint({})", value));
  if (from == DType::f64) return as(to, fmt::format("__double_as_longlong({})", value));
  if (to == DType::f32) return fmt::format("__uint_as_float({})", value);
  if (to == DType::f64) return fmt::format("__longlong_as_double({})", value);
  return as(to, value);
}

std::string expression(Opcode code, DType result, DType operand, const std::vector<std::string>& inputs) {
  if (code == Opcode::select) return fmt::format("({} ? {} : {})", inputs[0], inputs[1], inputs[2]);
  if (code == Opcode::cast) return cast(inputs[0], operand, result);
  if (code == Opcode::bitcast) return bitcast(inputs[0], operand, result);
  return is_float(operand) ? real_expression(code, operand, inputs) : integer_expression(code, operand, inputs);
}

}  // namespace safetile::detail::gpu
