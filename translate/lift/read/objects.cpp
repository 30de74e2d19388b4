// The part of Memory that keeps a thread's own objects in variables.
#include <algorithm>

#include "translate/lift/read/memory.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::int64_t largest_private_array = 1024;

// A copy through another type, as of eight halves through an int4, need not be taken apart and put together.
bool is_other_packing(const Value& value, const Layout& layout) {
  if (!layout.is_record || value.empty() || layout.has_pointer() || bytes_within(value, 0, layout.size) != layout.size)
    return false;
  return std::ranges::all_of(value, [&](const Leaf& leaf) {
    return leaf.number && leaf.number->type == value[0].number->type && leaf.number->type != layout.element() &&
           is_float(leaf.number->type);
  });
}

}  // namespace

Pointer Memory::add_array(const std::string& name, const Layout& layout, const Value& initial) {
  if (layout.has_pointer()) refuse("an array of pointers, " + name, "index one array by offsets instead");
  const Type element = layout.element();
  const std::int64_t size = layout.size / size_of(element);
  if (size > largest_private_array)
    refuse("a private array of " + std::to_string(size) + " elements, " + name, "keep it in a tensor of scratch space");
  const Pointer array = add_buffer({.name = name, .element = element, .space = Space::local, .size = size}, false);
  emit({.kind = Kind::declare, .id = array.id});
  for (const Leaf& leaf : initial) {
    if (size_of(leaf.number->type) < element_size(array)) {
      store(array, initial);
      break;
    }
    if (!same(leaf.number, number(leaf.number->type, 0))) store(array, {leaf});
  }
  return array;
}

Pointer Memory::add_object(const std::string& name, const Layout& layout, const Value& initial, bool is_temporary) {
  if (layout.has_array) return add_array(name, layout, initial);
  std::vector<Field> fields = layout.fields;
  if (is_other_packing(initial, layout)) {
    fields.clear();
    for (const Leaf& leaf : initial)
      fields.push_back({leaf.offset, leaf.number->type, '_' + std::to_string(fields.size())});
  }
  Object object{name, layout, {depth_, exits_}, {}, {}};
  const auto declare = [&](const std::string& variable_name, const Expr& value) {
    const Expr variable = kernel_.add_variable(variable_name, value->type, is_temporary);
    emit(let(variable, value));
    return variable;
  };
  for (const Field& field : fields) {
    const std::string whole = fields.size() == 1 ? name : name + field.suffix;
    if (field.pointee_alignment == 0) {
      object.numbers.push_back({field.offset, declare(whole, number_at(initial, field.offset, field.type))});
    } else {
      object.pointers.emplace(field.offset, PointerSlot{field.pointee_alignment,
                                                        depth_,
                                                        {},
                                                        declare(whole + "_offset", index(0)),
                                                        declare(whole + "_bytes", index(0)),
                                                        declare("has_" + whole, truth(false)),
                                                        loops_.size()});
      kernel_.variables[object.pointers.at(field.offset).elements->id].is_offset = true;
    }
  }
  for (const Leaf& leaf : initial) {
    if (leaf.pointer && object.pointers.contains(leaf.offset))
      write_slot(object.pointers.at(leaf.offset), *leaf.pointer);
  }
  objects_.push_back(std::move(object));
  return {.to = Pointer::To::object, .id = static_cast<int>(objects_.size()) - 1};
}

Pointer Memory::read_slot(PointerSlot& slot) const {
  if (slot.moved_in_scope >= 0 && !left_scopes_.contains(slot.moved_in_scope)) refuse_either_target();
  Pointer pointer = slot.base;
  if (pointer.to == Pointer::To::nothing && loops_.size() > slot.loops) slot.unset_in_loop = loops_[slot.loops];
  if (pointer.to != Pointer::To::buffer) return pointer;
  pointer.elements = slot.elements;
  pointer.bytes = slot.alignment < element_size(pointer) ? slot.bytes : index(0);
  pointer.present = slot.present;
  return pointer;
}

void Memory::write_slot(PointerSlot& slot, Pointer pointer) {
  const Pointer& base = slot.base;
  const bool is_same = base.to == Pointer::To::buffer && pointer.to == base.to && pointer.id == base.id;
  // A slot that holds no buffer is known while the source is read, which a loop or a branch would undo.
  const bool is_first = base.to == Pointer::To::nothing && pointer.to == Pointer::To::buffer;
  if (pointer.to == Pointer::To::nothing && base.to != Pointer::To::object && base.to != Pointer::To::function)
    return emit(assign(slot.present, truth(false)));
  if (is_first && loops_.size() > slot.loops && loops_[slot.loops] == slot.unset_in_loop)
    refuse("a pointer that is null until a later turn of a loop",
           "point it into its array before the loop, and keep a flag for whether it is set");
  if (!is_same && !is_first) {
    // No thread gets past a `return` or `break` whose condition was a constant.
    if (base.to != Pointer::To::nothing && std::ranges::count(*block_, Kind::exit, &Statement::kind) != 0) return;
    if (depth_ != slot.depth)
      refuse("a pointer that a branch or loop moves to another array", "use one array, and change an offset into it");
    slot.moved_in_scope = left_scopes_.empty() ? -1 : *left_scopes_.rbegin();
  }
  // Its parts are assigned one after another.
  if (mentions(pointer.bytes, slot.elements->id) || mentions(pointer.present, slot.elements->id) ||
      mentions(pointer.present, slot.bytes->id))
    pointer = kept(pointer);
  slot.base = pointer.to == Pointer::To::buffer ? pointer : kept(pointer);
  if (pointer.to != Pointer::To::buffer) return;
  const int unit = element_size(pointer);
  if (slot.alignment < unit) {
    emit(assign(slot.elements, pointer.elements));
    emit(assign(slot.bytes, pointer.bytes));
  } else {
    emit(assign(slot.elements,
                pointer.elements + divided_exactly(pointer.bytes, unit).value_or(pointer.bytes / index(unit))));
  }
  if (!same(slot.present, pointer.present)) emit(assign(slot.present, pointer.present));
}

Value Memory::load_object(Object& object, std::int64_t offset, const Layout& layout) const {
  Value value;
  for (const NumberSlot& slot : object.numbers) {
    const Leaf leaf{slot.offset - offset, slot.variable};
    if (leaf.end() > 0 && leaf.offset < layout.size) value.push_back(leaf);
  }
  for (auto& [at, slot] : object.pointers) {
    if (at >= offset && at < offset + layout.size) value.push_back({at - offset, nullptr, read_slot(slot)});
  }
  return value;
}

void Memory::store_object(int id, std::int64_t offset, const Value& value) {
  Value placed = shifted(value, offset);
  if (const Object& old = objects_[id]; old.born == std::pair(depth_, exits_) && is_other_packing(placed, old.layout)) {
    const Pointer fresh = add_object(std::string(old.name), Layout(old.layout), placed, true);
    objects_[id] = objects_[fresh.id];
    return;
  }
  // A number that fills several variables must not see the first of them change.
  for (Leaf& leaf : placed) {
    const auto is_read_and_split = [&](const NumberSlot& slot) {
      const std::int64_t end = slot.offset + size_of(slot.variable->type);
      return end > leaf.offset && end < leaf.end() && mentions(leaf.number, slot.variable->id);
    };
    if (leaf.number && std::ranges::any_of(objects_[id].numbers, is_read_and_split)) leaf.number = kept(leaf.number);
  }
  for (const NumberSlot& slot : objects_[id].numbers) {
    if (bytes_within(placed, slot.offset, size_of(slot.variable->type)) > 0)
      emit(assign(slot.variable, overwritten(slot.variable, slot.offset, placed)));
  }
  for (const Leaf& leaf : placed) {
    if (leaf.pointer.has_value() != objects_[id].pointers.contains(leaf.offset))
      refuse("a pointer that is used as a number", "keep an index instead of an address");
    if (leaf.pointer) write_slot(objects_[id].pointers.at(leaf.offset), *leaf.pointer);
  }
}

std::vector<std::pair<std::int64_t, Expr>> Memory::candidates(const Pointer& pointer, std::int64_t size) const {
  if (const auto known = as_integer(pointer.bytes)) return {{*known, truth(true)}};
  const Object& object = objects_[pointer.id];
  if (!object.pointers.empty() || object.numbers.empty())
    refuse("a computed offset into a struct that holds pointers", "name the field instead");
  const auto turn = divided_exactly(pointer.bytes, size);
  if (!turn) refuse("a computed byte offset into a variable", "index it by whole elements");
  std::vector<std::pair<std::int64_t, Expr>> found;
  const NumberSlot& last = object.numbers.back();
  for (std::int64_t at = 0; at < last.offset + size_of(last.variable->type); at += size)
    found.emplace_back(at, make(Op::eq, {*turn, index(at / size)}));
  return found;
}

}  // namespace safetile::detail::port::lifter
