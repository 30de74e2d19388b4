// The outline of a kernel: its launch, its statements and its control flow.
#include "tests/fuzz/generator.hpp"

namespace safetile::detail::fuzz {

Setup generate_kernel(std::uint64_t seed) { return Generator(seed).generate(); }

Generator::Generator(std::uint64_t seed)
    : random_(seed), tracer_(trace::Tracer::current()), builder_(tracer_.builder()) {}

void Generator::choose_launch() {
  const int grid_rank = random_.pick({1, 1, 2, 2, 2, 3});
  for (int axis = 0; axis < grid_rank; ++axis) setup_.grid.emplace_back(random_.between(1, grid_rank == 1 ? 5 : 2));
  if (random_.percent(35)) setup_.options.warps = random_.pick({1, 1, 2, 2, 4, 4, 4, 8, 8, 16, 32});
  if (random_.percent(30)) setup_.options.stages = random_.between(1, 4);
  if (random_.percent(40)) setup_.options.cluster = random_.pick({1, 2, 2});
  if (random_.percent(30))
    setup_.options.schedule = random_.pick({Schedule::multistage, Schedule::warp_specialized, Schedule::ping_pong});
  // With few warps a large tile is a long program, and slow to compile.
  most_elements_ = random_.pick({64, 256, 256, 512, 1024, usual_elements});
  if (setup_.options.warps > 0) most_elements_ = std::min(most_elements_, 256 * setup_.options.warps);
  may_fault_ = random_.percent(8);
  suits_warpgroups_ = random_.percent(12);
  if (suits_warpgroups_) {
    setup_.options.warps = random_.pick({0, 0, 0, 4, 4, 8, 16});
    setup_.options.schedule = Schedule::automatic;
    if (random_.percent(70)) setup_.grid = {random_.pick({1, 2, 2, 2, 4}), random_.pick({1, 2, 2, 3})};
  } else if (setup_.options.warps == 0 && random_.percent(5)) {
    most_elements_ = 4 * usual_elements * random_.between(1, 2);  // These change their layout in several rounds.
  }

  if (random_.percent(8)) {
    // One huge broadcast argument makes the whole launch use 64-bit offsets.
    add_parameter({.parameter = {ParameterKind::ref, DType::u8, 1, {dyn}},
                   .layout = {.rank = 1, .extents = {std::int64_t{1} << 33}},
                   .storage_elements = 1});
  }
}

Setup Generator::generate() {
  choose_launch();
  if (suits_warpgroups_ || random_.percent(15)) {
    statements(random_.below(2));
    if (random_.percent(15)) {
      loop_around(&Generator::product);
    } else {
      product();
    }
    if (random_.percent(12)) product();
    statements(random_.below(3));
  } else {
    statements(random_.between(2, most_elements_ > usual_elements ? 3 : 7));
  }
  if (items_.empty()) elementwise();
  if (!items_.empty()) items_.back().used = false;
  leave_scope(0, 3);
  return setup_;
}

void Generator::statements(int count) {
  for (int i = 0; i < count; ++i) statement();
}

void Generator::statement() {
  struct Kind {
    void (Generator::*write)();
    int weight;
  };
  const int nesting = depth_ < 2 ? 1 : 0;
  const std::initializer_list<Kind> kinds{{&Generator::elementwise, 18},
                                          {&Generator::whole_arithmetic, 4},
                                          {&Generator::approximation, 3},
                                          {&Generator::conversion, 8},
                                          {&Generator::rearrange, 14},
                                          {&Generator::lookup, 8},
                                          {&Generator::fold, 12},
                                          {&Generator::joint_fold, 5},
                                          {&Generator::revisit_output, 9},
                                          {&Generator::gather, 4},
                                          {&Generator::private_atomic, 2},
                                          {&Generator::shared_atomic, 2},
                                          {&Generator::check, may_fault_ ? 20 : 1},
                                          {&Generator::product, nesting},
                                          {&Generator::loop, 6 * nesting},
                                          {&Generator::branch, 4 * nesting}};
  int total = 0;
  for (const Kind& kind : kinds) total += kind.weight;
  int choice = random_.below(total);
  for (const Kind& kind : kinds) {
    choice -= kind.weight;
    if (choice < 0) return (this->*kind.write)();
  }
}

std::vector<Type> Generator::carried_types() {
  std::vector<Type> types;
  for (int count = random_.between(1, 2); count > 0; --count) {
    types.push_back(!types.empty() && random_.percent(50) ? types.back() : builder_.type(any_item().value));
  }
  return types;
}

Values Generator::operands_of(const std::vector<Type>& types) {
  Values values;
  for (const Type& type : types) values.push_back(operand(type.dtype, type.shape));
  return values;
}

void Generator::leave_scope(std::size_t count, int most_stored) {
  for (std::size_t i = items_.size(); i > count && most_stored > 0; --i) {
    if (items_[i - 1].used) continue;
    observe(items_[i - 1]);
    --most_stored;
  }
  items_.resize(count);
}

Value Generator::trip_count() {
  switch (random_.below(4)) {
    case 0: return builder_.index(random_.between(0, most_trips));
    case 1: return positions({}, builder_.index(most_trips));
    default: return scalar_argument(DType::i64, static_cast<Bits>(random_.pick({-1, 0, 1, 2, 2, 3, 3, 4, most_trips})));
  }
}

void Generator::loop_around(void (Generator::*first)()) {
  const bool counted = random_.percent(70);
  const std::vector<Type> types = carried_types();
  const Values initial = operands_of(types);
  const Value trips = trip_count();
  ir::Op op{.code = counted ? Opcode::for_loop : Opcode::do_while, .operands = {counted ? trips : builder_.index(0)}};
  op.operands.insert(op.operands.end(), initial.begin(), initial.end());

  const std::size_t outer = items_.size();
  builder_.open();
  ++depth_;
  const Value turn = loop_indices_.emplace_back(builder_.add_argument({DType::i64}));
  for (const Type& type : types) keep(builder_.add_argument(type));
  (this->*first)();
  statements(random_.below(3));
  Values yields = operands_of(types);
  std::vector<Type> results = types;
  if (!counted) {
    const Value next = builder_.add(turn, builder_.index(1));
    Value again = builder_.less(next, trips);
    if (random_.percent(30)) again = builder_.both(again, condition({}));
    yields.insert(yields.begin(), {again, next});
    results.insert(results.begin(), {DType::i64});
  }
  leave_scope(outer, 1);
  loop_indices_.pop_back();
  --depth_;
  op.regions.push_back(builder_.close(yields));
  for (const Value result : builder_.emit(std::move(op), results)) keep(result);
}

void Generator::branch() {
  const std::vector<Type> types = carried_types();
  ir::Op op{.code = Opcode::branch, .operands = {condition({})}};
  ++depth_;
  for (int arm = 0; arm < 2; ++arm) {
    const std::size_t outer = items_.size();
    builder_.open();
    statements(random_.below(3));
    const Values yields = operands_of(types);
    leave_scope(outer, 1);
    op.regions.push_back(builder_.close(yields));
  }
  --depth_;
  for (const Value result : builder_.emit(std::move(op), types)) keep(result);
}

void Generator::check() {
  const Shape shape = any_shape();
  // At most one element of one program fails, and sometimes it lies just past the tile.
  const int count = static_cast<int>(ir::element_count(shape));
  const int culprit = may_fault_ && random_.percent(60) ? random_.below(count) : count;
  const Value chosen = scalar_argument(DType::i64, culprit);
  const Value position = flat_iota(shape);
  const Value program = builder_.query(Opcode::program_id, -1, 0);
  const Value elsewhere = builder_.apply(Opcode::ne, {program, builder_.index(random_.below(setup_.grid[0].value))});
  const Value holds = builder_.apply(Opcode::bit_or, {builder_.apply(Opcode::ne, {position, chosen}), elsewhere});
  trace::check(tracer_.declare(holds), "a generated check", {});
}

}  // namespace safetile::detail::fuzz
