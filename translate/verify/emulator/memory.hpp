// Global and shared memory, made page by page as it is touched, and watched for overruns and races.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "translate/verify/emulator/program.hpp"

namespace safetile::detail::port {

/// Thrown when a kernel does what no valid launch does.
struct Fault {
  std::string what;
  std::string kind = what;  ///< The same without the numbers.
};

// Thrown when a run goes beyond its limits on memory and on steps.
struct TooLarge {};
struct TooLong {};

/// Thrown when memory must be watched more closely than it was. The run starts again.
struct WatchCloser {};

/// Who touched some memory, and when. Time advances whenever threads synchronise.
struct Touch {
  std::uint32_t time = 0;    ///< 0 if nobody did.
  std::uint32_t thread = 0;  ///< Its block's number times 1024, and its own.
  std::uint32_t instruction : 31 = 0;
  std::uint32_t is_atomic : 1 = 0;
};

/// What the running thread knows to have happened before.
struct Viewpoint {
  Touch now;
  std::uint32_t block_start = 0;
  std::uint32_t barrier = 0;
  std::uint32_t warp_sync = 0;
  bool block_used_atomics = false;
  std::vector<bool> fenced_blocks;
};

struct Race {
  Touch first;
  Touch second;
  bool first_writes = false;
  bool second_writes = false;
  std::string element;
  Space space = Space::global;
};

inline constexpr std::int64_t page_bytes = 1024;

struct Page {
  struct Cell {
    Touch write;
    std::array<Touch, 2> reads;
  };
  std::array<std::uint8_t, page_bytes> bits{};
  std::array<std::uint8_t, page_bytes> doubt{};
  std::vector<Cell> cells;  ///< One for each grain. Empty if the region is not watched.
};

/// The contents of one region.
struct Storage {
  std::vector<std::unique_ptr<Page>> pages;
  Filling filling;
  std::int64_t limit = 0;   ///< In bytes.
  std::int64_t extent = 0;  ///< The end of the last byte touched.
  // These two last from run to run.
  bool is_watched = false;  ///< Reads alone cannot race, so this waits for the first write.
  int grain_shift = 3;

  bool is_written(std::int64_t offset) const;
};

class Memory {
 public:
  struct Settings {
    std::int64_t most_extent = 0;    ///< Of one buffer.
    std::int64_t most_bytes = 0;     ///< That the pages may take.
    std::int64_t dynamic_bytes = 0;  ///< Of `extern __shared__`.
    std::uint8_t garbage = 0;        ///< What shared memory starts as.
    bool finds_races = true;
    bool stops_at_race = true;
  };

  explicit Memory(const Program& program) : program_(program), storage_(program.regions.size()) {}

  void start_run(const Input&, const Settings&);
  void start_block();

  // `size` is 1, 2, 4 or 8, and divides the address.
  Value load(std::uint64_t address, int size);
  /// Returns whether the memory changed.
  bool store(std::uint64_t address, int size, Value);

  [[noreturn]] void overrun(std::uint64_t address, bool writes) const;
  const Storage& storage(std::size_t region) const { return storage_[region]; }

  Viewpoint viewpoint;
  std::optional<Race> race;  ///< The first.
  bool has_equal_writes = false;
  std::int64_t pages_made = 0;

 private:
  Page& touch(std::uint64_t address, int size, bool writes);
  std::unique_ptr<Page> make_page(std::size_t region, std::int64_t begin);
  bool is_earlier(const Touch&, std::uint64_t address) const;
  void report(const Touch& first, bool first_writes, bool second_writes, std::uint64_t address);
  std::string name_of(std::uint64_t address) const;

  const Program& program_;
  std::vector<Storage> storage_;
  Settings settings_;
  std::int64_t bytes_ = 0;
};

}  // namespace safetile::detail::port
