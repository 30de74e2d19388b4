// Seeded random pipelines, each beside a model that runs its steps in order.
#pragma once

#include <array>
#include <bitset>
#include <functional>
#include <mutex>
#include <optional>
#include <random>
#include <span>
#include <stdexcept>

#include "tests/support/host.hpp"

namespace safetile::testing {

/// Some tensors, the last of them pinned, and what they should hold. Threads take turns at it, which fixes the order.
struct World {
  static constexpr int tensor_count = 4;
  static constexpr int length = 32;

  explicit World(const Device& device) {
    for (int i = 0; i + 1 < tensor_count; ++i) tensors.push_back(from_host(device, counting(length)));
    tensors.push_back(pinned<int>(device, {length}));
    copy(tensors.back(), tensors.front()).async();
  }

  void check(int tensor) const {
    if (tensors[tensor].to_host() != expected[tensor]) throw std::runtime_error("a tensor differs from the model");
  }

  std::mutex mutex;
  std::vector<Tensor<int, 1>> tensors;
  std::vector<Ints> expected = std::vector(tensor_count, counting(length));
};

class PipelineGenerator {
 public:
  /// Without `device_kernels` it makes no step that needs one: no launch, no graph and no strided view.
  PipelineGenerator(unsigned seed, const Device& device, bool device_kernels)
      : random_(seed), streams_{Stream(device), Stream(device)}, device_kernels_(device_kernels) {}

  /// Runs one operation, and does one other thing that a program might. Throws if anything is wrong.
  void take_turn(World& world) {
    std::unique_lock lock(world.mutex);
    const Plan plan = make_plan(2);
    std::optional<Future<>> future;
    try {
      future.emplace(start(plan, world));
      if (plan.conflicts) throw std::runtime_error("conflicting branches were accepted");
    } catch (const OwnershipError&) {
      if (!plan.conflicts) throw;
    }
    const int tensor = below(World::tensor_count);
    const int chore = below(16);
    if (chore == 0) world.check(tensor);
    if (chore == 1 && tensor + 1 < World::tensor_count) world.tensors[tensor] = world.tensors[tensor].clone();
    lock.unlock();
    if (chore == 2 && future) future->get();
    if (chore == 3 && future) future->is_ready();
    if (chore == 4) streams_[below(2)] = Stream(streams_[0].device());
  }

 private:
  static constexpr int piece_length = 8;
  using Elements = std::bitset<std::size_t{World::tensor_count} * World::length>;

  struct Piece {
    int tensor;
    int begin;
    int step;

    View<int, 1> in(World& world) const {
      return world.tensors[tensor].slice(0, begin, begin + (piece_length - 1) * step + 1, step);
    }
    int& expected(World& world, int i) const { return world.expected[tensor][begin + i * step]; }
    Elements elements() const {
      Elements set;
      for (int i = 0; i < piece_length; ++i) set.set(tensor * World::length + begin + i * step);
      return set;
    }
  };

  struct Plan {
    std::function<Op<>(World&)> build;
    std::function<void(World&)> model;
    Elements reads{};
    Elements writes{};
    bool conflicts = false;
  };

  static auto mixed(const auto& old, const auto& other) { return (old * 3 + other) % 1001; }
  static void mix_on_host(std::span<int> z, std::span<const int> x) {
    for (std::size_t i = 0; i < z.size(); ++i) z[i] = mixed(z[i], x[i]);
  }
  static inline const Kernel mix_{
      "mix", [](Mut<int, 4> z, Ref<int, dyn> x) { z.store((z.load() * 3 + x.load_like(z)) % 1001); }};

  int below(int limit) { return static_cast<int>(random_() % limit); }

  Piece make_piece() {
    const int tensor = below(World::tensor_count);
    if (device_kernels_ && below(3) == 0) return {tensor, below(2) + 8 * below(3), 2};
    return {tensor, 4 * below(7), 1};
  }

  Plan make_step() {
    const Piece z = make_piece();
    Piece x = make_piece();
    while ((x.elements() & z.elements()).any()) x = make_piece();
    const auto step = [&](auto build, auto result, bool reads) {
      const auto model = [=](World& world) {
        for (int i = 0; i < piece_length; ++i)
          z.expected(world, i) = result(z.expected(world, i), x.expected(world, i));
      };
      return Plan{[=](World& world) { return build(z.in(world), x.in(world)); }, model,
                  reads ? x.elements() : Elements(), z.elements()};
    };
    using Part = View<int, 1>;
    const auto mix = [](int old, int other) { return mixed(old, other); };
    const int value = below(1000);
    switch (below(device_kernels_ ? 7 : 4)) {
      case 0:
        return step([=](const Part& to, const Part&) { return fill(to, value); }, [=](int, int) { return value; },
                    false);
      case 1:
        return step([](const Part& to, const Part& from) { return copy(to, from); },
                    [](int, int other) { return other; }, true);
      case 2:
        return step([](const Part& to, const Part& from) { return on_host(mix_on_host, partition(to), from); }, mix,
                    true);
      case 3:
        return step([](const Part& to, const Part& from) { return on_host(mix_, partition(to), from); }, mix, true);
      default:
        return step([](const Part& to, const Part& from) { return launch(mix_, partition(to), from); }, mix, true);
    }
  }

  Plan make_plan(int depth) {
    const int kind = depth == 0 ? 0 : below(4);
    Plan plan = kind < 2 ? make_step() : make_pair(depth, kind == 2);
    if (device_kernels_ && kind >= 2 && below(3) == 0)
      plan.build = [build = plan.build](World& world) { return fuse(build(world)); };
    if (device_kernels_ && below(8) == 0) {
      // The graph is gone before its replays are queued.
      plan.build = [build = plan.build](World& world) {
        const Graph graph = capture(build(world));
        return graph.replay().then(graph.replay());
      };
      plan.model = [model = plan.model](World& world) {
        model(world);
        model(world);
      };
    }
    if (below(3) == 0) {
      plan.build = [build = plan.build, stream = streams_[below(2)]](World& world) { return build(world).on(stream); };
    }
    return plan;
  }

  Plan make_pair(int depth, bool side_by_side) {
    const Plan a = make_plan(depth - 1);
    const Plan b = make_plan(depth - 1);
    const bool clash = ((a.writes & (b.reads | b.writes)) | (b.writes & a.reads)).any();
    return {[=](World& world) {
      return side_by_side ? when_all(a.build(world), b.build(world)) : a.build(world).then(b.build(world));
    }, [=](World& world) {
      a.model(world);
      b.model(world);
    }, a.reads | b.reads, a.writes | b.writes, a.conflicts || b.conflicts || (side_by_side && clash)};
  }

  Future<> start(const Plan& plan, World& world) {
    Future<> future = plan.build(world).async();
    plan.model(world);
    return future;
  }

  std::mt19937 random_;
  std::array<Stream, 2> streams_;
  bool device_kernels_;
};

}  // namespace safetile::testing
