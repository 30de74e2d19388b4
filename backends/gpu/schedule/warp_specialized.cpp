#include "backends/gpu/schedule/warp_specialized.hpp"

#include <algorithm>

#include "backends/gpu/layout/matrix_layout.hpp"
#include "backends/gpu/passes/finish_pieces.hpp"
#include "backends/gpu/passes/take_turns.hpp"
#include "backends/gpu/schedule/consumer.hpp"
#include "backends/gpu/schedule/producer.hpp"

namespace safetile::detail::gpu {
namespace {

constexpr int registers_in_block = 65536;
constexpr int register_granule = 8;
constexpr int most_registers = 248;
constexpr int usual_producer_registers = 40;
constexpr int least_producer_registers = 24;
// Barrier 0 is the block's, and 1 and 2 are those of its teams.
constexpr int first_baton_barrier = 3;

// Warpgroup 1 passes it once before anything else, and whoever is next in line at the end takes it.
Baton make_baton(Context& context, Reg warpgroup) {
  ThreadBuilder& builder = context.builder;
  const int threads = 2 * warpgroup_warps * context.choice.block.lanes();
  const Reg own = builder.with(Opcode::add, warpgroup, first_baton_barrier);
  const Reg other = builder.sub(builder.i32(first_baton_barrier + 1), warpgroup);
  return {{.code = Code::barrier, .inputs = {own}, .index = first_baton_barrier, .count = threads},
          {.code = Code::barrier_arrive, .inputs = {other}, .index = first_baton_barrier, .count = threads}};
}

// Two teams run a block's programs by turns, so that one's epilogue hides under the other's products. With the baton
// goes how far the rings have come.
void run_in_teams(Context& context, Rings& rings, Consumer& consumer) {
  ThreadBuilder& builder = context.builder;
  const Reg team = context.team();
  const Baton baton = make_baton(context, team);
  const int note_bytes = static_cast<int>(rings.states.size()) * word_bytes;
  const Reg notes = context.add_common_memory(2 * note_bytes, word_bytes);
  const auto note_of = [&](Reg writer) {
    return builder.add(notes, builder.cast(builder.with(Opcode::mul, writer, note_bytes), DType::u32));
  };
  consumer.after_stages = [&] {
    for (int i = 0; i < std::ssize(rings.states); ++i) {
      builder.emit({.code = Code::store_shared,
                    .inputs = {note_of(team), rings.states[i].progress()},
                    .guard = builder.with(Opcode::eq, context.thread(), 0),
                    .offset = i * word_bytes});
    }
    builder.emit(baton.pass);
  };
  consumer.before_stages = [&] {
    builder.emit(baton.take);
    for (int i = 0; i < std::ssize(rings.states); ++i) {
      const Reg note = note_of(builder.with(Opcode::bit_xor, team, 1));
      const Regs read =
          builder.emit({.code = Code::load_shared, .inputs = {note}, .offset = i * word_bytes}, {DType::u32});
      rings.states[i].resume(context.uniform(read.front()));
    }
  };
  builder.branch(builder.with(Opcode::eq, team, 1), consumer.after_stages);
  const Reg next_team = builder.variable_from(builder.i32(0));
  for_each_program(context, rings.plan.cluster_axis, [&](const ProgramId& id) {
    const Reg runner = builder.read(next_team);
    builder.write(next_team, builder.with(Opcode::bit_xor, runner, 1));
    builder.branch(builder.equal(runner, team), [&] { consumer.emit_program(id); });
  });
  builder.branch(builder.equal(builder.read(next_team), team), [&] { builder.emit(baton.take); });
}

// The two warpgroups of one program take turns in its loops, where that pays.
void add_turns(Instructions& consumers, const Baton& baton, Reg is_first, Reg is_second) {
  if (!take_turns(consumers, baton)) return;
  consumers.insert(consumers.begin(), {.code = Code::branch, .inputs = {is_second}, .body = {baton.pass}});
  consumers.push_back({.code = Code::branch, .inputs = {is_first}, .body = {baton.take}});
}

}  // namespace

void emit_warp_specialized(Context& context, const PipelinePlan& pipelines, Depths depths) {
  ThreadBuilder& builder = context.builder;
  Program& program = builder.program();
  LaunchPlan& plan = program.plan;
  const ScheduleChoice& choice = context.choice;
  const int consumer_threads = choice.teams * choice.block.threads();
  const int producer_threads = warpgroup_warps * choice.block.lanes();
  plan.threads = consumer_threads + producer_threads;
  plan.cluster = pipelines.cluster_axis < 0 ? 1 : 2;
  plan.persistent = true;

  const WaitPlan waits = plan_waits(context.analysis, choice, context.layouts, pipelines, depths.inner);
  const int producer_registers = waits.is_short_of_registers ? least_producer_registers : usual_producer_registers;
  // Every thread starts with an equal share of the registers, and the producer's warpgroup then gives most of its away.
  const auto share = [](int registers, int threads) {
    return std::min(registers / threads / register_granule * register_granule, most_registers);
  };
  const int at_start = share(registers_in_block, plan.threads);
  const int for_consumers = share(at_start * plan.threads - producer_registers * producer_threads, consumer_threads);
  const int for_producer = share(at_start * plan.threads - for_consumers * consumer_threads, producer_threads);
  const auto set_registers = [&](int count) {
    if (for_consumers > at_start) builder.emit({.code = Code::set_registers, .index = at_start, .count = count});
  };
  const Instruction everyone = plan.cluster > 1 ? Instruction{.code = Code::cluster_barrier}
                                                : Instruction{.code = Code::barrier, .count = plan.threads};

  Rings rings(context, pipelines, depths);
  const Reg produces = builder.with(Opcode::eq, context.thread_in_block(), consumer_threads);
  builder.branch(produces, [&] {
    for (RingState& ring : rings.states) ring.initialize_barriers();
    builder.emit({.code = Code::proxy_fence});
  });
  builder.emit(everyone);

  const Reg warpgroup = context.warpgroup();
  const Baton baton = make_baton(context, warpgroup);
  const Reg is_first = builder.with(Opcode::eq, warpgroup, 0);
  const Reg is_second = builder.with(Opcode::eq, warpgroup, 1);
  const Instruction barrier = context.barrier();

  const auto run = [&](TileEmitter& role) {
    for_each_program(context, pipelines.cluster_axis, [&](const ProgramId& id) { role.emit_program(id); });
  };
  const auto consume = [&] {
    set_registers(for_consumers);
    Consumer consumer(context, rings, waits);
    if (choice.teams > 1) {
      run_in_teams(context, rings, consumer);
    } else {
      run(consumer);
    }
    if (consumer.has_stores_in_flight())
      builder.emit({.code = Code::store_wait, .guard = builder.with(Opcode::eq, context.lane(), 0), .read_only = true});
  };
  const auto produce = [&] {
    set_registers(for_producer);
    Producer producer(context, rings);
    builder.branch(produces, [&] { run(producer); });
  };
  builder.branch(builder.with(Opcode::lt, warpgroup, consumer_threads / producer_threads), consume, produce);
  // A block must outlive the other's arrivals on its barriers.
  if (plan.cluster > 1) builder.emit(everyone);

  builder.finish();
  plan_shared(program, context.resources, barrier);
  finish_pieces(program);
  if (choice.takes_turns && depths.inner > 1) {
    const auto roles = std::ranges::find(program.body.rbegin(), program.body.rend(), Code::branch, &Instruction::code);
    add_turns(roles->body, baton, is_first, is_second);
  }
}

}  // namespace safetile::detail::gpu
