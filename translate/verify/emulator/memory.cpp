#include "translate/verify/emulator/memory.hpp"

#include <fmt/format.h>

namespace safetile::detail::port {

bool Storage::is_written(std::int64_t offset) const {
  const auto page = static_cast<std::size_t>(offset / page_bytes);
  if (page >= pages.size() || !pages[page] || pages[page]->cells.empty()) return false;
  return pages[page]->cells[offset % page_bytes >> grain_shift].write.time != 0;
}

void Memory::start_run(const Input& input, const Settings& settings) {
  settings_ = settings;
  bytes_ = pages_made = 0;
  viewpoint = {};
  race.reset();
  has_equal_writes = false;
  for (std::size_t i = 0; i < storage_.size(); ++i) {
    const Region& region = program_.regions[i];
    Storage& storage = storage_[i];
    storage.pages.clear();
    storage.extent = 0;
    storage.limit = region.bytes;
    if (region.bytes < 0) storage.limit = region.space == Space::shared ? settings.dynamic_bytes : settings.most_extent;
    if (region.buffer >= 0) storage.filling = filling_of(program_.signature, input, region.buffer);
  }
}

void Memory::start_block() {
  for (std::size_t i = 0; i < storage_.size(); ++i) {
    if (program_.regions[i].space != Space::shared) continue;
    for (const std::unique_ptr<Page>& page : storage_[i].pages) {
      if (!page) continue;
      page->bits.fill(settings_.garbage);
      page->doubt.fill(0);
    }
  }
}

Value Memory::load(std::uint64_t address, int size) {
  Page& page = touch(address, size, false);
  const std::size_t at = address % page_bytes;
  if (!page.cells.empty() && settings_.finds_races) {
    const int shift = storage_[region_at(address)].grain_shift;
    for (std::size_t i = at >> shift; i < (at + size) >> shift; ++i) {
      auto& [write, reads] = page.cells[i];
      // A plain read beside atomics is how a compare-and-swap loop begins.
      if (!write.is_atomic && !viewpoint.now.is_atomic && !is_earlier(write, address)) {
        report(write, true, false, address);
      }
      // Two readers are enough to keep, since a writer can be only one of them. Those of two warps are best.
      if (is_earlier(reads[0], address)) {
        reads[0] = viewpoint.now;
      } else if (reads[0].thread / 32 == reads[1].thread / 32 || is_earlier(reads[1], address)) {
        reads[1] = viewpoint.now;
      }
    }
  }
  return {load_bits(&page.bits[at], size), load_bits(&page.doubt[at], size)};
}

bool Memory::store(std::uint64_t address, int size, Value value) {
  Page& page = touch(address, size, true);
  const std::size_t at = address % page_bytes;
  const bool changes = load_bits(&page.bits[at], size) != value.bits;
  const bool is_atomic = viewpoint.now.is_atomic;
  const int shift = storage_[region_at(address)].grain_shift;
  for (std::size_t i = at >> shift; i < (at + size) >> shift; ++i) {
    auto& [write, reads] = page.cells[i];
    if (!(write.is_atomic && is_atomic) && !is_earlier(write, address)) {
      if (changes || is_atomic) report(write, true, true, address);
      has_equal_writes |= program_.regions[region_at(address)].space == Space::global;
    }
    for (const Touch& read : reads) {
      if (changes && !is_atomic && !is_earlier(read, address)) report(read, read.is_atomic, true, address);
    }
    write = viewpoint.now;
  }
  store_bits(&page.bits[at], size, value.bits);
  store_bits(&page.doubt[at], size, value.doubt);
  return changes;
}

void Memory::overrun(std::uint64_t address, bool writes) const {
  const char* const verb = writes ? "writes" : "reads";
  const std::size_t number = region_at(address);
  if (number == 0) throw Fault{fmt::format("{} through a null pointer", verb)};
  if (number >= storage_.size()) throw Fault{fmt::format("{} through a wild pointer", verb)};
  const Region& region = program_.regions[number];
  const char* where =
      region.space == Space::global && region.bytes < 0 ? "beyond the memory allowed for" : "past the end of";
  if (offset_at(address) < 0) where = "before the start of";
  throw Fault{fmt::format("{} {}", verb, name_of(address)), fmt::format("{} {} {}", verb, where, region.name)};
}

Page& Memory::touch(std::uint64_t address, int size, bool writes) {
  const std::size_t region = region_at(address);
  const std::int64_t offset = offset_at(address);
  if (region == 0 || region >= storage_.size() || offset < 0 || offset + size > storage_[region].limit) {
    overrun(address, writes);
  }
  Storage& storage = storage_[region];
  if ((writes && !storage.is_watched) || (storage.is_watched && size < 1 << storage.grain_shift)) {
    storage.is_watched = true;
    storage.grain_shift = std::min(storage.grain_shift, std::countr_zero(static_cast<unsigned>(size)));
    throw WatchCloser{};
  }
  storage.extent = std::max(storage.extent, offset + size);
  const std::size_t number = static_cast<std::size_t>(offset) / page_bytes;
  if (number >= storage.pages.size()) storage.pages.resize(number + 1);
  if (!storage.pages[number]) storage.pages[number] = make_page(region, offset - offset % page_bytes);
  return *storage.pages[number];
}

std::unique_ptr<Page> Memory::make_page(std::size_t region, std::int64_t begin) {
  const Storage& storage = storage_[region];
  auto page = std::make_unique<Page>();
  if (storage.is_watched) page->cells.resize(page_bytes >> storage.grain_shift);
  ++pages_made;
  bytes_ += static_cast<std::int64_t>(sizeof(Page) + page->cells.size() * sizeof(Page::Cell));
  if (bytes_ > settings_.most_bytes) throw TooLarge{};

  const Region& source = program_.regions[region];
  if (source.space == Space::shared) {
    page->bits.fill(settings_.garbage);
  } else if (source.buffer >= 0) {
    fill(storage.filling, begin, page->bits);
  } else {
    std::copy_n(&source.initial[begin], std::min(page_bytes, source.bytes - begin), page->bits.begin());
  }
  return page;
}

bool Memory::is_earlier(const Touch& other, std::uint64_t address) const {
  const Viewpoint& view = viewpoint;
  if (other.time == 0 || other.thread == view.now.thread) return true;
  if (other.time >= view.block_start) {
    return other.time < view.barrier || (other.thread / 32 == view.now.thread / 32 && other.time < view.warp_sync);
  }
  if (program_.regions[region_at(address)].space == Space::shared) return true;
  // A block may publish its results with a fence, for one that learns of it by an atomic.
  const std::size_t block = other.thread / 1024;
  return view.block_used_atomics && block < view.fenced_blocks.size() && view.fenced_blocks[block];
}

void Memory::report(const Touch& first, bool first_writes, bool second_writes, std::uint64_t address) {
  if (race || !settings_.finds_races) return;
  race = Race{first,         viewpoint.now,    first_writes,
              second_writes, name_of(address), program_.regions[region_at(address)].space};
  if (settings_.stops_at_race) throw Fault{"races"};
}

std::string Memory::name_of(std::uint64_t address) const {
  const Region& region = program_.regions[region_at(address)];
  if (region.buffer >= 0) return element_name(program_.signature.buffers[region.buffer], offset_at(address));
  if (region.bytes == region.stride && offset_at(address) == 0) return region.name;
  return fmt::format("{}[{}]", region.name, offset_at(address) / region.stride);
}

}  // namespace safetile::detail::port
