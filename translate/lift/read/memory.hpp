// Turns reads and writes through C++ pointers into statements on variables and buffers.
#pragma once

#include <map>

#include "translate/lift/ir/kernel.hpp"
#include "translate/lift/read/bytes.hpp"

namespace safetile::detail::port::lifter {

/// Thrown when a buffer's accesses need another element type. The kernel is then read again.
struct Retype {
  std::string buffer;
  Type element;
};

class Memory {
 public:
  Memory(Kernel& kernel, const std::map<std::string, Type>& retyped) : kernel_(kernel), retyped_(retyped) {}

  /// The source that is being read.
  Place place;
  [[noreturn]] void refuse(std::string construct, std::string advice) const;

  void emit(Statement statement);
  /// The statements that `write` emits.
  Block capture(const std::function<void()>& write);
  /// The same for the body of a loop.
  Block capture_loop(const std::function<void()>& write);
  /// Where the exits with this label lead.
  void end_scope(int label) { left_scopes_.erase(label); }
  Block& statements() { return *block_; }

  /// The same, safe from later assignments and stores.
  Expr kept(const Expr& value);
  Pointer kept(Pointer pointer);
  Value kept(Value value);

  /// If `is_untyped`, as behind a `void*`, the first access chooses the element type.
  Pointer add_buffer(Buffer buffer, bool is_untyped);
  /// A thread's own object, which starts as `initial` and elsewhere as zeros.
  Pointer add_object(const std::string& name, const Layout& layout, const Value& initial, bool is_temporary);

  /// Lets `copy` pass for a reference to one of `sources`, and refuses whatever could tell the difference.
  Pointer stand_in(const Pointer& copy, const Layout& layout, const std::vector<Pointer>& sources);

  Pointer advanced(Pointer pointer, const Expr& count, std::int64_t size) const;
  /// In bytes.
  Expr distance(const Pointer& from, const Pointer& to) const;
  Pointer chosen(const Expr& condition, const Pointer& a, const Pointer& b) const;

  Value load(const Pointer& pointer, const Layout& layout);
  void store(const Pointer& pointer, const Value& value);
  /// Gives the old value.
  Expr atomic(const Pointer& pointer, const std::string& how, const Expr& value, const Expr& expected);
  void mark_volatile(const Pointer& pointer);

 private:
  struct NumberSlot {
    std::int64_t offset;
    Expr variable;
  };
  // What it points into is fixed by its first value; only its distance and presence are variables.
  struct PointerSlot {
    int alignment;
    int depth;
    Pointer base;
    Expr elements;
    Expr bytes;
    Expr present;
    std::size_t loops;        ///< How many are around its declaration.
    int unset_in_loop = -1;   ///< The outermost further loop that read it before it pointed anywhere.
    int moved_in_scope = -1;  ///< A scope that some threads had left when it got its base.
  };
  struct Object {
    std::string name;
    Layout layout;
    std::pair<int, int> born;  ///< The depth and the count of exits when it was declared.
    std::vector<NumberSlot> numbers;
    std::map<std::int64_t, PointerSlot> pointers;
  };

  using Target = std::pair<Pointer::To, int>;
  struct StandIn {
    std::set<Target> sources;
    std::int64_t size;
    std::size_t loops;      ///< How many are around it.
    int read_in_loop = -1;  ///< The outermost further loop that read it.
    bool is_stale = false;
  };

  [[noreturn]] void refuse_either_target() const;
  [[noreturn]] void refuse_stale_reference() const;
  void note_read(const Pointer& pointer, std::int64_t size);
  void note_write(const Pointer& pointer);

  Pointer add_array(const std::string& name, const Layout& layout, const Value& initial);
  Pointer read_slot(PointerSlot& slot) const;
  void write_slot(PointerSlot& slot, Pointer pointer);
  Value load_object(Object& object, std::int64_t offset, const Layout& layout) const;
  void store_object(int id, std::int64_t offset, const Value& value);
  /// The offsets that a pointer into an object may have, each with its condition.
  std::vector<std::pair<std::int64_t, Expr>> candidates(const Pointer& pointer, std::int64_t size) const;

  /// The element at which an access of `type` starts, and how many bytes into it.
  std::pair<Expr, std::int64_t> locate(const Pointer& pointer, Type type);
  [[noreturn]] void retype(int buffer, Type element) const;
  int element_size(const Pointer& pointer) const;
  void check_target(const Pointer& pointer) const;

  Kernel& kernel_;
  const std::map<std::string, Type>& retyped_;
  Block* block_ = &kernel_.body;
  int depth_ = 0;
  int exits_ = 0;
  std::set<int> left_scopes_;  ///< Those that have had an exit, and have not ended.
  std::vector<int> loops_;     ///< The numbers of those around this place.
  int loop_count_ = 0;
  std::size_t emitted_ = 0;
  std::vector<Object> objects_;
  std::map<Target, StandIn> stand_ins_;
  std::set<int> untyped_;
  std::map<int, std::string> keys_;
};

}  // namespace safetile::detail::port::lifter
