#include "ir/operations.hpp"

#include <array>

namespace safetile::detail::ir {
namespace {

constexpr std::array table{
#define SAFETILE_OP(name, form, operands, domain, effect) \
  OpInfo{#name, Form::form, operands, Domain::domain, Effect::effect},
#include <safetile/detail/operations.def>
};

}  // namespace

const OpInfo& info(Opcode code) { return table[static_cast<std::size_t>(code)]; }

bool accepts(Domain domain, DType type) {
  const bool real = type == DType::f32 || type == DType::f64;
  switch (domain) {
    case Domain::any: return true;
    case Domain::computable: return !is_narrow_float(type);
    case Domain::number: return real || is_integer(type);
    case Domain::integer: return is_integer(type);
    case Domain::logic: return is_integer(type) || type == DType::boolean;
    case Domain::real: return real;
    case Domain::single: return type == DType::f32;
  }
  return false;
}

bool is_elementwise(Opcode code) {
  const Form form = info(code).form;
  return form >= Form::map && form <= Form::conversion;
}

const char* name_of(Combine combine) {
  constexpr std::array names{"exchange", "add", "min", "max", "and", "or", "xor", "compare_exchange"};
  return names[static_cast<std::size_t>(combine)];
}

}  // namespace safetile::detail::ir
