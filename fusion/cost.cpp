#include "fusion/cost.hpp"

#include <safetile/detail/rates.hpp>

#include <algorithm>
#include <cmath>
#include <set>

namespace safetile::detail::fusion {
namespace {

constexpr double unknown_turns = 8;
constexpr double sector_bytes = 32;

/// What a block's registers hold beside its addresses and operands, and the price of needing more.
constexpr std::int64_t register_elements = 40 * 1024;
constexpr double spilling = 3;

double real(std::int64_t count) { return static_cast<double>(count); }

/// In additions.
double weight_of(const ir::Op& op, DType dtype) {
  const ir::Form form = ir::info(op.code).form;
  if (form == ir::Form::function) return 12;
  if (op.code == Opcode::div || op.code == Opcode::rem || op.code == Opcode::sqrt) return is_float(dtype) ? 8 : 16;
  if (op.code >= Opcode::native_exp2 && op.code <= Opcode::native_rsqrt) return 4;
  if (op.code == Opcode::extract || op.code == Opcode::insert || form == ir::Form::indexed_access) return 6;
  return ir::is_elementwise(op.code) || form == ir::Form::block_access ? 1 : 0;
}

/// The most elements that a loop with a product carries, with those of the computed tiles that wait for its end.
std::int64_t most_held(const ir::Function& function) {
  std::vector<int> uses_left = ir::count_uses(function);
  ir::Values computed;
  std::int64_t most = 0;
  for (const ir::Op& op : function.body.ops) {
    for (const ir::Value operand : op.operands) --uses_left[operand];
    if (op.code != Opcode::load && op.code != Opcode::broadcast)
      computed.insert(computed.end(), op.results.begin(), op.results.end());
    if (op.code != Opcode::for_loop || !ir::contains(op.regions[0], Opcode::mma)) continue;
    std::int64_t held = 0;
    for (const ir::Value value : computed)
      held += uses_left[value] > 0 ? ir::element_count(function.type(value).shape) : 0;
    most = std::max(most, held);
  }
  return most;
}

/// The cycles for which one program keeps each part of a processor busy.
class Program {
 public:
  Program(const Machine& machine, const Stage& stage, const Description& description)
      : machine_(machine), stage_(stage), description_(description) {
    add(stage.function.body, 1);
    if (machine.is_gpu() && most_held(stage.function) > register_elements) products *= spilling;
  }

  double arithmetic = 0;
  double products = 0;
  double transfers = 0;
  double waiting = 0;  ///< Which other programs can fill.
  double bytes = 0;

 private:
  Rates rates(DType operand) const { return rates_for(machine_.processors, machine_.shared_bytes, operand); }

  void add(const ir::Block& block, double times) {
    bool loads = false;
    for (const ir::Op& op : block.ops) {
      const ir::Form form = ir::info(op.code).form;
      if (form == ir::Form::control) {
        for (const ir::Block& region : op.regions) add(region, times * turns_of(op));
        continue;
      }
      if (op.results.empty() && !is_access(op)) continue;
      const ir::Type& type = stage_.function.type(form == ir::Form::fold ? op.operands[0]
                                                  : is_access(op)        ? op.operands.back()
                                                                         : op.result());
      const double weight = form == ir::Form::fold ? 2 : weight_of(op, type.dtype);
      arithmetic += times * weight * real(ir::element_count(type.shape)) / (machine_.is_gpu() ? 128 : 16);
      if (form == ir::Form::fold) waiting += times * 100;
      if (op.code == Opcode::mma) add_product(op, times);
      if (is_access(op)) add_access(op, type.shape, times);
      loads = loads || op.code == Opcode::load || op.code == Opcode::gather;
      const bool follows_product =
          std::ranges::any_of(op.operands, [&](ir::Value v) { return multiplied_.contains(v); });
      if (op.code == Opcode::mma || follows_product) multiplied_.insert(op.results.begin(), op.results.end());
      if (op.code == Opcode::load || (form == ir::Form::rearrange && loaded_.contains(op.operands[0])))
        loaded_.insert(op.result());
    }
    if (loads && !ir::contains(block, Opcode::mma)) waiting += times * 600;
  }

  double turns_of(const ir::Op& op) const {
    if (op.code == Opcode::branch) return 0.5;
    if (op.code == Opcode::do_while) return unknown_turns;
    const auto turns = description_.turns.find(op.regions[0].arguments[0]);
    return turns == description_.turns.end() ? unknown_turns : real(std::max<std::int64_t>(turns->second, 0));
  }

  void add_product(const ir::Op& op, double times) {
    const ir::Type& a = stage_.function.type(op.operands[0]);
    const double columns = stage_.function.type(op.result()).shape[1];
    double cycles =
        std::max(a.shape[0], machine_.is_gpu() ? 16 : 1) * columns * a.shape[1] / rates(a.dtype).multiply_adds;
    // An operand that is computed from loads passes through registers, and holds up the tensor cores.
    for (const ir::Value operand : {op.operands[0], op.operands[1]}) {
      if (machine_.is_gpu() && !loaded_.contains(operand) && !multiplied_.contains(operand)) cycles *= 1.4;
    }
    products += times * cycles;
  }

  void add_access(const ir::Op& op, const ir::Shape& shape, double times) {
    const View& view = stage_.view(op.attributes.parameter);
    double moved = real(ir::element_count(shape)) * size_of(view.dtype);
    if (ir::info(op.code).form == ir::Form::block_access) {
      double rows = 1;
      double row_bytes = size_of(view.dtype);
      for (int axis = 0; axis < view.layout.rank; ++axis)
        (view.layout.strides[axis] == 1 ? row_bytes : rows) *=
            real(std::min<std::int64_t>(shape[axis], view.layout.extents[axis]));
      moved = rows * std::max(row_bytes, sector_bytes);
    }
    bytes += times * moved;
    transfers += times * moved / (machine_.is_gpu() ? 64 : 32);
  }

  const Machine& machine_;
  const Stage& stage_;
  const Description& description_;
  std::set<ir::Value> loaded_;
  std::set<ir::Value> multiplied_;
};

/// In bytes a cycle. A GPU's memory needs a quarter of its processors to be busy, and a CPU's a few cores.
double bandwidth(const Machine& machine, double programs) {
  const double processors = machine.processors;
  if (!machine.is_gpu()) return 3 * std::min({programs, processors, 10.0});
  return rates_for(machine.processors, machine.shared_bytes, DType::f32).memory_bytes *
         std::min(4 * programs, processors);
}

double memory_bytes(const Stage& stage, const Description& description) {
  double bytes = 0;
  for (int i = 0; i < stage.parameter_count(); ++i) {
    const Touch& touch = description.touches[i];
    const auto repeats = [&](const Touch& earlier) { return earlier.view.covers(touch.view); };
    if ((!touch.reads && !touch.writes) ||
        std::any_of(description.touches.begin(), description.touches.begin() + i, repeats))
      continue;
    const double elements =
        std::min(real(touch.view.layout.size()), real(touch.view.last() - touch.view.layout.offset + 1));
    bytes += elements * size_of(touch.view.dtype) * (touch.reads && touch.writes ? 2 : 1);
  }
  return bytes;
}

}  // namespace

double estimate_cycles(const Machine& machine, const Stage& stage, const Description& description) {
  const Program program(machine, stage, description);
  const double programs = real(ir::program_count(stage.tiling.grid));
  const double waves = std::ceil(programs / machine.processors);
  double busy = waves * (std::hypot(program.arithmetic, program.products, program.transfers) + 20);
  if (machine.is_gpu()) busy = std::max(busy, std::ceil(waves / 8) * program.waiting);
  const double memory =
      std::min(memory_bytes(stage, description), programs * program.bytes) / bandwidth(machine, programs);
  return machine.launch_cycles() + overlapped(busy, memory);
}

}  // namespace safetile::detail::fusion
