#pragma once

#include <safetile/detail/task.hpp>

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "partition/grid_request.hpp"

namespace safetile::detail {

class Rebinding;
class Step;

class Task;

using TensorVisitor = std::function<void(const TensorData&)>;
using PartVisitor = std::function<void(std::unique_ptr<Task>&)>;
using Temporaries = std::set<const Storage*>;

/// What an st::Op holds. Running it has two phases, so that an operation made of several can be refused as a whole.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  /// Such as "the launch of kernel 'add'".
  virtual std::string name() const = 0;
  virtual void set_options(const Options& options) = 0;
  virtual void set_grid(const GridRequest& grid) = 0;
  virtual void set_queue(std::shared_ptr<Queue> queue) = 0;
  /// For st::unsafe::without_checks.
  virtual void drop_checks() = 0;

  /// Visits its tensor arguments in order, prepared or not. Some may have been moved from.
  virtual void for_each_tensor(const TensorVisitor& visit) const = 0;
  /// For a graph or a trial: the same work on the tensors that `rebinding` gives, not yet prepared.
  virtual std::unique_ptr<Task> copy(const Rebinding& rebinding) const = 0;

  /// For st::fuse. A sequence or when_all visits the parts that are neither, which may be replaced, and says true.
  virtual bool visit_parts(const PartVisitor& /*visit*/) { return false; }
  /// Whether st::fuse has made it or any part of it.
  virtual bool has_fusion() const { return false; }
  /// Gets the temporaries whose contents later work needs, and leaves those that are needed before this task.
  virtual void trace_needs(Temporaries& needed);

  /// Makes every check and compiles what is needed. It queues nothing.
  virtual void prepare(Location where) = 0;
  /// Adds its steps, prepared or not, in the order in which `enqueue` would queue them.
  virtual void list_steps(std::vector<Step*>& steps) = 0;
  virtual Pending enqueue() = 0;
  /// Gives up the tensors that it was given, in order.
  virtual std::vector<TensorData> take_given() = 0;
  /// The three in turn. An override only spares the virtual calls.
  virtual Pending run(Location where) { return run_phases(*this, where); }

 protected:
  template <class Self>
  static Pending run_phases(Self& task, Location where) {
    task.prepare(where);
    Pending pending = task.enqueue();
    if (std::vector<TensorData> given = task.take_given(); !given.empty()) pending.given = std::move(given);
    return pending;
  }
};

}  // namespace safetile::detail
