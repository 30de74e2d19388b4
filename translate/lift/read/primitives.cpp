#include "translate/lift/read/primitives.hpp"

#include <algorithm>
#include <bit>

namespace safetile::detail::port::lifter {
namespace {

using Names = std::map<std::string_view, std::string_view>;

const std::set<std::string_view> maths{"sqrt", "rsqrt",     "cbrt",   "exp",      "exp2",     "exp10", "expm1", "log",
                                       "log2", "log10",     "log1p",  "sin",      "cos",      "tan",   "asin",  "acos",
                                       "atan", "sinh",      "cosh",   "tanh",     "asinh",    "acosh", "atanh", "erf",
                                       "erfc", "floor",     "tgamma", "lgamma",   "ceil",     "trunc", "round", "rint",
                                       "pow",  "hypot",     "atan2",  "copysign", "fmin",     "fmax",  "fdim",  "fmod",
                                       "fma",  "remainder", "fabs",   "ldexp",    "nearbyint"};
const std::set<std::string_view> classes{"isnan", "isinf", "isfinite", "signbit"};

// __sinf and __cosf take the accurate functions' fast twins too, which are better than the hardware's.
const Names fast_maths{{"__expf", "fast::exp"},       {"__logf", "fast::log"}, {"__log2f", "fast::log2"},
                       {"__powf", "fast::pow"},       {"__sinf", "fast::sin"}, {"__cosf", "fast::cos"},
                       {"__fdividef", "fast::divide"}};
const Names bit_counts{
    {"__popc", "popcount"},    {"__popcll", "popcount"},   {"popcount", "popcount"}, {"popcountll", "popcount"},
    {"__clz", "countl_zero"},  {"__clzll", "countl_zero"}, {"clz", "countl_zero"},   {"clzll", "countl_zero"},
    {"ctz", "countr_zero"},    {"ctzll", "countr_zero"},   {"__mulhi", "mul_high"},  {"__umulhi", "mul_high"},
    {"__mul64hi", "mul_high"}, {"__umul64hi", "mul_high"}, {"abs", "abs"},           {"labs", "abs"},
    {"llabs", "abs"}};
const Names atomics{{"atomicAdd", "add"}, {"atomicMin", "min"}, {"atomicMax", "max"},      {"atomicAnd", "and"},
                    {"atomicOr", "or"},   {"atomicXor", "xor"}, {"atomicExch", "exchange"}};
const Names shuffles{{"__shfl_sync", "shuffle"},
                     {"__shfl_up_sync", "shuffle_up"},
                     {"__shfl_down_sync", "shuffle_down"},
                     {"__shfl_xor_sync", "shuffle_xor"}};

struct Advice {
  std::string_view prefix;
  const char* construct;
  const char* advice;
};

constexpr Advice refused[] = {
    {"tex", "texture fetch", "pass the image as an array, and clamp and interpolate in the kernel"},
    {"surf", "surface access", "pass the image as an array"},
    {"clock", "clock read", "remove it, and time the launch from the host"},
    {"__nanosleep", "sleep", "remove it: no program may wait for another"},
    {"__threadfence", "memory fence", "blocks cannot hand data to each other: finish the work in a second launch"},
    {"curand", "cuRAND call", "draw the numbers with st::random, or pass them in a tensor"},
    {"malloc", "allocation", "pass scratch space as a parameter"},
    {"free", "allocation", "pass scratch space as a parameter"},
    {"fill_fragment", "wmma call", "write the product with st::mma"},
    {"load_matrix_sync", "wmma call", "write the product with st::mma"},
    {"mma_sync", "wmma call", "write the product with st::mma"},
    {"grid_wide_sync", "a barrier of the whole grid,", "split the kernel into two launches there"},
    {"sync_of_a_tile", "a cooperative group that spans warps,", "use the block, or tiles of at most 32 threads"},
    {"exchange_in_a_tile", "a cooperative group that spans warps,", "use the block, or tiles of at most 32 threads"},
    {"nested_tile", "a tile of a tile,", "declare it with auto, or cut it from the block"},
    {"coalesced_threads", "a group of whichever threads are active,",
     "use a whole warp, and a ballot of the condition"},
    {"frexp", "maths function", "use log2 and ldexp"},
    {"", "call of a function with no definition,", "define it in this file or in a header that -I finds"}};

Expr ballot(const Expr& condition) {
  return make(
      {.op = Op::warp, .type = Type::u32, .args = {cast(Type::boolean, condition)}, .bits = 32, .name = "ballot"});
}

Expr arithmetic(std::string_view name, const Exprs& args) {
  if (name == "min" || name == "max") {
    if (is_float(args[0]->type)) return call('f' + std::string(name), args[0]->type, args);
    return make(name == "min" ? Op::min : Op::max, args);
  }
  for (const Names* table : {&fast_maths, &bit_counts}) {
    if (table->contains(name)) return call(std::string(table->at(name)), args[0]->type, args);
  }
  if (name == "expect") return args[0];
  for (const std::string_view stem : {name, name.substr(0, name.size() - (name.ends_with('f') ? 1 : 0))}) {
    if (classes.contains(stem)) return call(std::string(stem), Type::boolean, args);
    if (maths.contains(stem)) return call(std::string(stem), args[0]->type, args);
    if (stem == "scalbn") return call("ldexp", args[0]->type, args);
    for (const char* rounding : {"round", "rint"}) {
      if (stem == std::string("l") + rounding || stem == std::string("ll") + rounding)
        return call(rounding, args[0]->type, args);
    }
  }
  return nullptr;
}

Expr exchange(Memory& memory, std::string_view name, const Exprs& args) {
  // As a statement, it stays inside the arm of a `?:`.
  if (name == "__activemask") return memory.kept(ballot(truth(true)));
  if (name == "__ballot_sync") {
    return is_number(args[0], 0xffffffff) ? ballot(args[1])
                                          : make(Op::bit_and, {ballot(args[1]), cast(Type::u32, args[0])});
  }
  if (shuffles.contains(name)) {
    return make({.op = Op::warp,
                 .type = args[1]->type,
                 .args = {args[1], args[2], args.size() > 3 ? args[3] : number(Type::i32, 32)},
                 .name = std::string(shuffles.at(name)),
                 .place = memory.place});
  }
  if (!name.starts_with("__syncthreads_")) return nullptr;
  const bool is_all = name.ends_with("and");
  const Expr vote = cast(Type::boolean, args[0]);
  const Expr votes = make(Op::spread, {cast(Type::i32, is_all ? invert(vote) : vote)});
  const Expr count = memory.kept(make({.op = Op::fold, .type = Type::i32, .args = {votes}, .name = "reduce_sum"}));
  memory.emit({.kind = Kind::barrier});
  return name.ends_with("count") ? count : make(is_all ? Op::eq : Op::ne, {count, number(Type::i32, 0)});
}

Expr atomic(Memory& memory, std::string_view name, const Pointer& target, const Exprs& args) {
  if (name == "atomicCAS") return memory.atomic(target, "compare_exchange", args[1], args[0]);
  if (atomics.contains(name)) return memory.atomic(target, std::string(atomics.at(name)), args[0], nullptr);
  if (name != "atomicInc" && name != "atomicDec") return nullptr;
  if (!is_number(args[0], 0xffffffff))
    memory.refuse(std::string(name) + " that wraps at a limit", "use atomicAdd, and take the remainder afterwards");
  return memory.atomic(target, "add", number(Type::u32, name == "atomicInc" ? 1 : -1), nullptr);
}

Value copy_bytes(Memory& memory, const std::vector<Leaf>& arguments) {
  const auto size = as_integer(arguments[2].number);
  if (!size || *size > 1024)
    memory.refuse("memcpy of a length that is not a small constant", "copy the elements in a loop");
  const Type piece = unsigned_of_size(1 << std::countr_zero(static_cast<unsigned>(*size | 4)));
  Layout layout{.size = *size, .is_record = true};
  for (std::int64_t at = 0; at < *size; at += size_of(piece)) layout.fields.push_back({at, piece});
  memory.store(*arguments[0].pointer, memory.kept(memory.load(*arguments[1].pointer, layout)));
  return {arguments[0]};
}

}  // namespace

Value call_primitive(Memory& memory, std::string_view name, const std::vector<Leaf>& arguments,
                     std::optional<Type> result) {
  if (name.starts_with("__builtin_")) name.remove_prefix(std::string_view("__builtin_").size());
  if (name == "__syncthreads" || name == "__syncwarp") {
    memory.emit({.kind = Kind::barrier, .id = name == "__syncwarp" ? 1 : 0});
    return {};
  }
  if (name == "__threadfence_block" || name == "assume" || name == "unreachable") return {};
  if (name == "__trap" || name == "trap") {
    memory.emit({.kind = Kind::check, .args = {truth(false)}, .text = "the kernel trapped"});
    return {};
  }
  if (name == "assume_aligned") return {arguments[0]};
  if (name == "memcpy") return copy_bytes(memory, arguments);

  Exprs numbers;
  for (const Leaf& argument : arguments) {
    if (argument.number) numbers.push_back(argument.number);
  }
  Expr answer;
  if (numbers.size() == arguments.size()) {
    answer = exchange(memory, name, numbers);
    if (!answer && !numbers.empty()) answer = arithmetic(name, numbers);
  } else if (arguments[0].pointer && !numbers.empty()) {
    answer = atomic(memory, name, *arguments[0].pointer, numbers);
  }
  if (answer && result) return {{0, cast(*result, answer)}};
  const Advice& why =
      *std::ranges::find_if(refused, [&](const Advice& entry) { return name.starts_with(entry.prefix); });
  memory.refuse(why.construct + (' ' + std::string(name)), why.advice);
}

}  // namespace safetile::detail::port::lifter
