#include <fmt/format.h>

#include <algorithm>

#include "translate/lift/print/kernel_printer.hpp"

namespace safetile::detail::port::lifter {
namespace {

// A rectangle has the axes of its view, and the lanes have their own.
struct Frames {
  Shape in_view;
  Shape in_lanes;
  Shape long_axes;  ///< In the view's order.
  bool is_transposed = false;

  Frames(const std::vector<Run>& runs, int rank) {
    int last = -1;
    for (const Run& run : runs) {
      in_view.push_back(run.extent);
      if (run.position < 0) continue;
      in_lanes.resize(rank, 1);
      in_lanes[run.position] = run.extent;
      long_axes.push_back(run.extent);
      is_transposed |= run.position < std::exchange(last, run.position);
    }
  }

  static std::string reshaped(const std::string& code, const Shape& from, const Shape& to) {
    return from == to ? code : fmt::format("st::reshape<{}>({})", extents_of(to), code);
  }

  std::string converted(const std::string& code, bool to_lanes) const {
    const Shape& from = to_lanes ? in_view : in_lanes;
    const Shape& to = to_lanes ? in_lanes : in_view;
    if (!is_transposed) return reshaped(code, from, to);
    const Shape swapped{long_axes[1], long_axes[0]};
    return reshaped("st::transpose(" + reshaped(code, from, to_lanes ? long_axes : swapped) + ')',
                    to_lanes ? swapped : long_axes, to);
  }
};

std::string combiner(const Expr& access) {
  static const std::map<std::string, const char*> bodies{{"add", "a + b"},         {"min", "st::min(a, b)"},
                                                         {"max", "st::max(a, b)"}, {"and", "a & b"},
                                                         {"or", "a | b"},          {"xor", "a ^ b"}};
  if (access->name == "exchange") return "[](auto /*old*/, auto b) { return b; }";
  if (!bodies.contains(access->name))
    throw Refusal{access->place, "atomicCAS on shared memory", "use atomicAdd, atomicMax or their kin, or a reduction"};
  return fmt::format("[](auto a, auto b) {{ return {}; }}", bodies.at(access->name));
}

}  // namespace

std::string KernelPrinter::coordinates(const Expr& access, bool as_list) {
  std::vector<std::string> parts;
  const std::size_t end = access->op == Op::atomic ? index_arg + 1 : access->args.size();
  for (std::size_t i = index_arg; i < end; ++i) parts.push_back(loose(access->args[i]).code);
  return as_list ? '{' + joined(parts) + '}' : joined(parts);
}

std::string KernelPrinter::options(const Expr& access) {
  const Expr& mask = access->args[mask_arg];
  const Expr& data = access->args[data_arg];
  std::string code = is_number(mask, 1) ? "" : fmt::format(", st::mask({})", traced(mask).code);
  if (access->op != Op::load) return code.empty() && access->runs.empty() ? ", st::all" : code;
  return same(data, number(data->type, 0)) ? code : code + fmt::format(", st::pad({})", text(data).code);
}

std::string KernelPrinter::narrowed(Expr& access) {
  std::string name = name_of_buffer(access->id);
  Node node = *access;
  while (node.args.size() > index_arg + 1 && std::ssize(node.runs) > kernel_.rank && node.runs[0].position < 0) {
    name += '[' + loose(node.args[index_arg]).code + ']';
    node.args.erase(node.args.begin() + index_arg);
    node.runs.erase(node.runs.begin());
  }
  access = make(std::move(node));
  return name;
}

Text KernelPrinter::load_rectangle(Expr access) {
  const std::string name = narrowed(access);
  const Frames frames(access->runs, kernel_.rank);
  const std::string extra = options(access);
  const std::string code =
      access->name == "whole" ? fmt::format("{}.load({})", name, extra.substr(extra.empty() ? 0 : 2))
      : access->name == "like"
          ? fmt::format("{}.load_like({}{})", name, name_of_buffer(static_cast<int>(access->bits)), extra)
          : fmt::format("st::load_{}<{}>({}, {}{})", access->name, extents_of(frames.in_view), name,
                        coordinates(access), extra);
  return {frames.converted(code, true)};
}

Text KernelPrinter::private_index(const Expr& access) {
  const Expr& position = access->args[index_arg];
  const Interval reach = algebra_.range(algebra_.of(position));
  Text at = loose(position);
  return at.is_plain && (reach.low < 0 || reach.high >= kernel_.buffers[access->id].size) ? traced(position) : at;
}

Text KernelPrinter::load(const Expr& access) {
  if (!access->runs.empty()) return load_rectangle(access);
  const Space space = kernel_.buffers[access->id].space;
  const std::string& name = name_of_buffer(access->id);
  const Expr& position = access->args[index_arg];
  if (space == Space::local) {
    const Text at = private_index(access);
    return {fmt::format(fmt::runtime(at.is_plain ? "{}[{}]" : "st::pick({}, {})"), name, at.code)};
  }
  const Shape shape = shapes_.of(access);
  if (shape.empty() && space == Space::global)
    return {fmt::format("{}.at({}{})", name, coordinates(access, false), options(access))};
  if (shape.empty()) return {fmt::format("st::gather({}, {{{}}}{})", name, traced(position).code, options(access))};
  const bool shows_shape = access->args.size() == index_arg + 1 && shapes_.of(position) == shape;
  return {fmt::format("st::gather{}({}, {}{})", shows_shape ? "" : '<' + extents_of(shape) + '>', name,
                      coordinates(access), options(access))};
}

std::string KernelPrinter::store_rectangle(Expr access) {
  const std::string name = narrowed(access);
  const Frames frames(access->runs, kernel_.rank);
  const Expr& data = access->args[data_arg];
  const bool broadcasts = access->name == "whole" &&
                          (!shapes_.varies(data) || (frames.in_lanes == frames.in_view && !frames.is_transposed));
  const std::string value = broadcasts ? text(data).code : frames.converted(in_shape(data, frames.in_lanes), false);
  if (access->name == "whole") return fmt::format("{}.store({}{})", name, value, options(access));
  return fmt::format("st::store_{}({}, {}, {}{})", access->name, name, coordinates(access), value, options(access));
}

std::string KernelPrinter::store(const Expr& access) {
  if (!access->runs.empty()) return store_rectangle(access);
  const Buffer& buffer = kernel_.buffers[access->id];
  const std::string& name = name_of_buffer(access->id);
  const Expr& mask = access->args[mask_arg];
  const Expr& data = access->args[data_arg];
  if (buffer.space == Space::local) {
    const Text at = private_index(access);
    if (!at.is_plain)
      return fmt::format("st::put({}, {}, {}, {})", name, at.code, traced(data).code, traced(mask).code);
    const Expr old = lifter::access(Op::load, access->id, number(data->type, 0), access->args[index_arg], {});
    const bool is_update = is_number(mask, 1) && data->op >= Op::add && data->op <= Op::shr && same(data->args[0], old);
    if (is_update) return fmt::format("{}[{}] {}= {}", name, at.code, symbol_of(data->op), text(data->args[1]).code);
    return fmt::format("{}[{}] = {}", name, at.code, text(select(mask, data, old)).code);
  }
  const std::string arguments =
      fmt::format("({}, {}, {}{})", name, coordinates(access), text(data).code, options(access));
  if (buffer.space == Space::shared) return name + " = st::scatter" + arguments;
  return (buffer.role == Role::atomic ? "st::atomic_store" : "st::scatter") + arguments;
}

std::string KernelPrinter::atomic(const Expr& access, bool is_used) {
  const std::string& name = name_of_buffer(access->id);
  const Exprs& args = access->args;
  const Shape shape = shapes_.of(access);
  // It must happen once for each lane, even if they all give the same.
  const std::string value =
      shapes_.of(args[index_arg]) == shape ? text(args[data_arg]).code : in_shape(args[data_arg], shape);
  if (kernel_.buffers[access->id].space == Space::global) {
    const std::string expected = args.size() > index_arg + 1 ? text(args.back()).code + ", " : "";
    return fmt::format("st::atomic_{}({}, {}, {}{}{})", access->name, name, coordinates(access), expected, value,
                       options(access));
  }
  if (access->name == "add" && !is_used)
    return fmt::format("{0} = st::scatter_add({0}, {1}, {2}{3})", name, coordinates(access), value, options(access));
  const Shape lanes = shape.empty() ? Shape{1} : shape;
  const std::string update =
      fmt::format("st::block::update({}, {}, {}, {}, {})", name, in_shape(args[index_arg], lanes),
                  in_shape(args[data_arg], lanes), in_shape(args[mask_arg], lanes), combiner(access));
  return shape.empty() ? "st::reshape<>(" + update + ')' : update;
}

}  // namespace safetile::detail::port::lifter
