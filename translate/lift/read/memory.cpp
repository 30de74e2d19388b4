#include "translate/lift/read/memory.hpp"

#include <algorithm>
#include <utility>

namespace safetile::detail::port::lifter {
namespace {

constexpr std::size_t most_statements = 60000;

std::int64_t end_of(const Value& value) {
  std::int64_t end = 0;
  for (const Leaf& leaf : value) end = std::max(end, leaf.end());
  return end;
}

}  // namespace

void Memory::refuse(std::string construct, std::string advice) const {
  throw Refusal{place, std::move(construct), std::move(advice)};
}

void Memory::emit(Statement statement) {
  if (++emitted_ > most_statements)
    refuse("a kernel that is too large once its functions are inlined", "split it into several kernels");
  if (statement.kind == Kind::exit) {
    ++exits_;
    left_scopes_.insert(statement.id);
  }
  if (statement.place.line == 0) statement.place = place;
  block_->push_back(std::move(statement));
}

Block Memory::capture(const std::function<void()>& write) {
  Block inner;
  Block* const outer = std::exchange(block_, &inner);
  ++depth_;
  write();
  --depth_;
  block_ = outer;
  return inner;
}

Block Memory::capture_loop(const std::function<void()>& write) {
  loops_.push_back(loop_count_++);
  Block body = capture(write);
  loops_.pop_back();
  return body;
}

Expr Memory::kept(const Expr& value) {
  if (value->op == Op::constant) return value;
  const Expr variable = kernel_.add_variable("value", value->type, true);
  emit(let(variable, value));
  return variable;
}

Pointer Memory::kept(Pointer pointer) {
  // The alignment stays in sight.
  int alignment = 16;
  while (!divided_exactly(pointer.bytes, alignment)) alignment /= 2;
  pointer.bytes = kept(*divided_exactly(pointer.bytes, alignment)) * index(alignment);
  pointer.elements = kept(pointer.elements);
  pointer.present = kept(pointer.present);
  return pointer;
}

Value Memory::kept(Value value) {
  for (Leaf& leaf : value) {
    if (leaf.number) leaf.number = kept(leaf.number);
    if (leaf.pointer) leaf.pointer = kept(*leaf.pointer);
  }
  return value;
}

Pointer Memory::add_buffer(Buffer buffer, bool is_untyped) {
  const int id = static_cast<int>(kernel_.buffers.size());
  keys_[id] = std::to_string(id) + buffer.name;
  if (const auto found = retyped_.find(keys_[id]); found != retyped_.end()) {
    buffer.size = (buffer.size * size_of(buffer.element) + size_of(found->second) - 1) / size_of(found->second);
    buffer.element = found->second;
  } else if (is_untyped) {
    untyped_.insert(id);
  }
  buffer.place = place;
  kernel_.buffers.push_back(std::move(buffer));
  return {.to = Pointer::To::buffer, .id = id};
}

int Memory::element_size(const Pointer& pointer) const {
  return pointer.to == Pointer::To::buffer ? size_of(kernel_.buffers[pointer.id].element) : 1;
}

void Memory::refuse_either_target() const {
  refuse("a pointer that may point into either of two arrays",
         "choose between the values, or between offsets in one array");
}

void Memory::refuse_stale_reference() const {
  refuse("a reference to either of two objects, one of which changes while it is in use",
         "copy the chosen value into a variable");
}

Pointer Memory::stand_in(const Pointer& copy, const Layout& layout, const std::vector<Pointer>& sources) {
  StandIn made{{}, layout.size, loops_.size()};
  for (const Pointer& source : sources) {
    made.sources.emplace(source.to, source.id);
    if (const auto inner = stand_ins_.find({source.to, source.id}); inner != stand_ins_.end())
      made.sources.insert(inner->second.sources.begin(), inner->second.sources.end());
  }
  stand_ins_[{copy.to, copy.id}] = std::move(made);
  return copy;
}

void Memory::note_read(const Pointer& pointer, std::int64_t size) {
  const auto found = stand_ins_.find({pointer.to, pointer.id});
  if (found == stand_ins_.end()) return;
  StandIn& copy = found->second;
  if (copy.is_stale) refuse_stale_reference();
  if (as_integer(pointer.bytes).value_or(0) + size > copy.size) refuse_either_target();
  if (loops_.size() > copy.loops) copy.read_in_loop = loops_[copy.loops];
}

void Memory::note_write(const Pointer& pointer) {
  const Target target{pointer.to, pointer.id};
  if (stand_ins_.contains(target)) refuse_either_target();
  for (auto& [own, copy] : stand_ins_) {
    if (!copy.sources.contains(target)) continue;
    copy.is_stale = true;
    if (loops_.size() > copy.loops && loops_[copy.loops] == copy.read_in_loop) refuse_stale_reference();
  }
}

Pointer Memory::advanced(Pointer pointer, const Expr& count, std::int64_t size) const {
  if (const auto copy = stand_ins_.find({pointer.to, pointer.id});
      copy != stand_ins_.end() && size >= copy->second.size && !is_number(count, 0))
    refuse_either_target();
  const Expr steps = cast(Type::i64, count);
  const int unit = element_size(pointer);
  if (pointer.to == Pointer::To::buffer && size % unit == 0) {
    pointer.elements = pointer.elements + steps * index(size / unit);
  } else {
    pointer.bytes = pointer.bytes + steps * index(size);
  }
  return pointer;
}

Expr Memory::distance(const Pointer& from, const Pointer& to) const {
  if (from.to != to.to || from.id != to.id || from.function != to.function)
    refuse("a comparison of pointers into different arrays", "decide this on the host, and pass a flag");
  return (to.elements - from.elements) * index(element_size(to)) + (to.bytes - from.bytes);
}

Pointer Memory::chosen(const Expr& condition, const Pointer& a, const Pointer& b) const {
  if (const auto known = as_integer(condition)) return *known != 0 ? a : b;
  const bool has_a = a.to != Pointer::To::nothing;
  const bool has_b = b.to != Pointer::To::nothing;
  if (has_a && has_b && (a.to != b.to || a.id != b.id || a.function != b.function)) refuse_either_target();
  Pointer result = has_a ? a : b;
  result.present = select(condition, has_a ? a.present : truth(false), has_b ? b.present : truth(false));
  if (has_a && has_b) {
    result.elements = select(condition, a.elements, b.elements);
    result.bytes = select(condition, a.bytes, b.bytes);
  }
  return result;
}

void Memory::retype(int buffer, Type element) const { throw Retype{keys_.at(buffer), element}; }

void Memory::check_target(const Pointer& pointer) const {
  if (pointer.to != Pointer::To::object && pointer.to != Pointer::To::buffer)
    refuse("an access through a pointer that is null or unset here", "set it before the loop or branch that uses it");
}

std::pair<Expr, std::int64_t> Memory::locate(const Pointer& pointer, Type type) {
  if (untyped_.erase(pointer.id) != 0 && type != kernel_.buffers[pointer.id].element) retype(pointer.id, type);
  const int unit = element_size(pointer);
  if (const auto known = as_integer(pointer.bytes)) {
    const std::int64_t rest = (*known % unit + unit) % unit;
    return {pointer.elements + index((*known - rest) / unit), rest};
  }
  if (const auto whole = divided_exactly(pointer.bytes, unit)) return {pointer.elements + *whole, 0};
  if (size_of(type) < unit) retype(pointer.id, unsigned_of_size(size_of(type)));
  // CUDA requires the access to be aligned, so nothing is left over.
  return {pointer.elements + pointer.bytes / index(unit), 0};
}

Value Memory::load(const Pointer& pointer, const Layout& layout) {
  if (layout.fields.empty()) return {};
  check_target(pointer);
  note_read(pointer, layout.size);
  Value value;
  if (pointer.to == Pointer::To::object) {
    for (const auto& [offset, condition] : candidates(pointer, layout.size)) {
      const Value there = load_object(objects_[pointer.id], offset, layout);
      if (is_number(condition, 1)) {
        value = there;
        break;
      }
      Value merged;
      for (const Field& field : layout.fields) {
        const Expr part = number_at(there, field.offset, field.type);
        merged.push_back(
            {field.offset, offset == 0 ? part : select(condition, part, number_at(value, field.offset, field.type))});
      }
      value = merged;
    }
  } else {
    if (layout.has_pointer())
      refuse("a pointer that is loaded from memory",
             "store offsets into one tensor instead, or pass each array as a parameter");
    const auto [first, rest] = locate(pointer, layout.element());
    const Type element = kernel_.buffers[pointer.id].element;
    for (std::int64_t i = 0; i * size_of(element) < rest + layout.size; ++i)
      value.push_back(
          {i * size_of(element) - rest, access(Op::load, pointer.id, number(element, 0), first + index(i), place)});
  }
  const bool fits = bytes_within(value, -8, layout.size + 16) == bytes_within(value, 0, layout.size);
  if ((layout.is_record && fits) || layout.has_pointer()) return value;
  Value typed;
  for (const Field& field : layout.fields) typed.push_back({field.offset, number_at(value, field.offset, field.type)});
  return typed;
}

void Memory::store(const Pointer& pointer, const Value& value) {
  if (value.empty()) return;
  check_target(pointer);
  note_write(pointer);
  if (pointer.to == Pointer::To::object) {
    for (const auto& [offset, condition] : candidates(pointer, end_of(value))) {
      if (is_number(condition, 1)) return store_object(pointer.id, offset, value);
      const std::int64_t at = offset;
      emit(branch(condition, capture([&] { store_object(pointer.id, at, value); })));
    }
    return;
  }
  Layout written;
  for (const Leaf& leaf : value) {
    if (leaf.pointer) refuse("a pointer that is stored in memory", "store its offset instead");
    written.fields.push_back({leaf.offset, leaf.number->type});
  }
  const auto [first, rest] = locate(pointer, written.element());
  Value placed = shifted(value, rest);
  const Type element = kernel_.buffers[pointer.id].element;
  const int unit = size_of(element);
  // A number that fills several elements must not see the first of them change.
  const auto reads_target = [&](const Expr& part) { return part->op == Op::load && part->id == pointer.id; };
  for (Leaf& leaf : placed) {
    if (size_of(leaf.number->type) > unit && contains(leaf.number, reads_target)) leaf.number = kept(leaf.number);
  }
  for (std::int64_t i = 0; i * unit < end_of(placed); ++i) {
    const std::int64_t covered = bytes_within(placed, i * unit, unit);
    if (covered == 0) continue;
    if (covered < unit) retype(pointer.id, unsigned_of_size(std::min(size_of(written.element()), unit / 2)));
    emit(effect(access(Op::store, pointer.id, number_at(placed, i * unit, element), first + index(i), place)));
  }
}

Expr Memory::atomic(const Pointer& pointer, const std::string& how, const Expr& value, const Expr& expected) {
  if (pointer.to != Pointer::To::buffer || kernel_.buffers[pointer.id].space == Space::local)
    refuse("an atomic on a thread's own variable", "use plain arithmetic");
  note_write(pointer);
  const auto [position, rest] = locate(pointer, value->type);
  const Type element = kernel_.buffers[pointer.id].element;
  const bool only_moves_bits = how == "exchange" || how == "compare_exchange";
  const bool ignores_sign = is_integer(element) && is_integer(value->type) && how != "min" && how != "max";
  if (rest != 0 || size_of(element) != size_of(value->type) ||
      (element != value->type && !only_moves_bits && !ignores_sign)) {
    if (!retyped_.contains(keys_.at(pointer.id))) retype(pointer.id, value->type);
    refuse("atomics of several types on " + kernel_.buffers[pointer.id].name, "give each type an array of its own");
  }
  Node node = *access(Op::atomic, pointer.id, bitcast(element, value), position, place);
  node.name = how;
  if (expected) node.args.push_back(bitcast(element, expected));
  const Expr old = kernel_.add_variable("old", element, true);
  emit(let(old, make(std::move(node))));
  return bitcast(value->type, old);
}

void Memory::mark_volatile(const Pointer& pointer) {
  if (pointer.to == Pointer::To::buffer) kernel_.buffers[pointer.id].is_volatile = true;
}

}  // namespace safetile::detail::port::lifter
