// Compares and times a port and its original on an NVIDIA GPU. This is compiled with the port, not into safetile-port.
#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "translate/verify/programs/gpu_launch.hpp"

namespace safetile::detail::port {

/// Each check is two hex digits: 0 for none, or else the exponent of its tolerance plus 128. "@OFFSET,TYPE,CERTAINTY;"
/// comes before any that does not follow on from the one before.
inline std::vector<Check> read_checks(const char* text, const Bytes& expected) {
  std::vector<Check> checks;
  for (Check check; *text != '\0'; text += 2) {
    if (*text == '@') {
      char* rest = nullptr;
      check.offset = std::strtoll(text + 1, &rest, 10);
      check.type = static_cast<Type>(std::strtol(rest + 1, &rest, 10));
      check.certainty = static_cast<Certainty>(std::strtol(rest + 1, &rest, 10));
      text = rest + 1;
    }
    const int code = std::stoi(std::string(text, 2), nullptr, 16);
    check.tolerance = code == 0 ? 0 : std::ldexp(1.0, code - 128);
    check.bits = load_bits(&expected[check.offset], size_of(check.type));
    checks.push_back(check);
    check.offset += size_of(check.type);
  }
  return checks;
}

inline void print_difference(const Test::Buffer& buffer, const Check& check, std::uint64_t found, std::int64_t count) {
  std::printf("  %s[%lld] is %.9g from the port and %.9g from the original; %lld differ\n", buffer.name,
              static_cast<long long>(check.offset / size_of(check.type)), decode(check.type, found),
              decode(check.type, check.bits), static_cast<long long>(count));
}

/// With the tolerance that the emulator found for each element.
inline bool agrees_closely(const Test::Buffer& buffer, const char* checks_text, const Bytes& expected, Bytes& found) {
  const Match result = match(read_checks(checks_text, expected), expected, found);
  if (result.wrong) print_difference(buffer, *result.wrong, result.found, result.wrong_count);
  if (result.stray_byte)
    std::printf("  %s differs at byte %lld\n", buffer.name, static_cast<long long>(*result.stray_byte));
  if (result.has_too_many_fragile_misses) std::printf("  %s differs in many elements\n", buffer.name);
  return !result.wrong && !result.stray_byte && !result.has_too_many_fragile_misses;
}

/// For a launch that was too large to emulate: within a share of the element and of a typical one, nearly everywhere.
inline bool agrees_roughly(const Test& test, std::size_t index, const Bytes& expected, const Bytes& found) {
  const Test::Buffer& buffer = test.buffers[index];
  if (expected == found || buffer.certainty >= Certainty::any_order) return true;
  const auto for_each_difference = [&](const auto& visit) {
    for_each_number(test.bench.buffers[index].filling, 0, std::ssize(expected),
                    [&](const Column& column, std::int64_t, std::int64_t offset) {
      const Check check{
          .offset = offset, .type = column.type, .bits = load_bits(&expected[offset], size_of(column.type))};
      const std::uint64_t bits = load_bits(&found[offset], size_of(column.type));
      if (bits != check.bits) visit(check, bits);
    });
  };
  std::int64_t differences = 0;
  std::vector<double> sample{0};
  for_each_difference([&](const Check& check, std::uint64_t) {
    const double magnitude = std::abs(decode(check.type, check.bits));
    if (differences++ % 61 == 0 && std::isfinite(magnitude)) sample.push_back(magnitude);
  });
  std::nth_element(sample.begin(), sample.begin() + std::ssize(sample) / 2, sample.end());
  const double typical = sample[sample.size() / 2];

  Match result;
  bool may_be_fragile = true;
  for_each_difference([&](const Check& check, std::uint64_t bits) {
    const double least_share = check.type == Type::f64 ? 1e-9 : (test.uses_tensor_cores ? 1e-2 : 1e-3);
    const double share = is_float(check.type) ? std::max(least_share, 4 * epsilon_of(check.type)) : 0;
    if (is_close(check.type, check.bits, bits, share * (std::abs(decode(check.type, check.bits)) + typical))) return;
    may_be_fragile &= is_float(check.type) || buffer.certainty == Certainty::fragile;
    if (result.wrong_count++ == 0) result = {.wrong = check, .found = bits, .wrong_count = 1, .stray_byte = {}};
  });
  if (!result.wrong || (may_be_fragile && result.wrong_count * 4000 < std::ssize(expected))) return true;
  print_difference(buffer, *result.wrong, result.found, result.wrong_count);
  return false;
}

/// Runs each once.
inline bool agree(const Test& test, const Case& input, OriginalLaunch& original, PortLaunch& port,
                  std::vector<Bytes>& buffers) {
  port.run(1);
  original.run(1);
  port.apply_to(buffers);
  bool all_agree = true;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Bytes expected = original.result(i);
    all_agree &= &input == &test.bench ? agrees_roughly(test, i, expected, buffers[i])
                                       : agrees_closely(test.buffers[i], input.buffers[i].checks, expected, buffers[i]);
  }
  std::printf("%s %s\n", all_agree ? "agrees" : "DIFFERS", input.description);
  return all_agree;
}

/// In turns, with many launches to a wait. Prints the median of each.
inline void print_times(const Test& test, OriginalLaunch& original, PortLaunch& port) {
  const auto time = [](auto& launch, int times) {
    const auto start = std::chrono::steady_clock::now();
    launch.run(times);
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / times;
  };
  const auto times_for = [&](auto& launch) {
    return static_cast<int>(std::clamp(10'000 / time(launch, 1), 1.0, 200.0));
  };
  const int original_times = times_for(original);
  const int port_times = times_for(port);
  std::vector<double> originals;
  std::vector<double> ports;
  for (double spent = 0; ports.size() < 9 && (ports.size() < 3 || spent < 1e6);) {
    spent += originals.emplace_back(time(original, original_times)) * original_times;
    spent += ports.emplace_back(time(port, port_times)) * port_times;
  }
  std::sort(originals.begin(), originals.end());
  std::sort(ports.begin(), ports.end());
  const std::size_t middle = ports.size() / 2;
  std::printf("bench %s: original %.1f us, port %.1f us, speed %.3f (%s)\n", test.name, originals[middle],
              ports[middle], originals[middle] / ports[middle], test.bench.description);
}

/// Programs that name the same file in SAFETILE_BENCH_LOCK run side by side, but each is alone while it times.
inline void take_turn(int how) {
  static const char* const path = std::getenv("SAFETILE_BENCH_LOCK");
  static const int file = path == nullptr ? -1 : open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file >= 0) flock(file, how);
}

/// Returns the exit status: 0 if they agree, 1 if they do not or the port fails a check, and 2 if that could not be
/// found out.
inline int run_test(const Test& test, const std::vector<std::string_view>& flags) {
  const bool benches = flags.size() == 1 && flags[0] == "--bench";
  if (!flags.empty() && !benches) {
    std::fputs("usage: test [--bench]\n", stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  take_turn(LOCK_SH);
  int agreed = 0;
  int differed = 0;
  int failed = 0;
  const auto try_case = [&](const Case& input) {
    try {
      std::vector<Bytes> buffers = generate_buffers(input);
      PortLaunch port(test, input, buffers);
      OriginalLaunch original(test, input, buffers);
      ++(agree(test, input, original, port, buffers) ? agreed : differed);
      if (&input != &test.bench || differed > 0) return true;
      take_turn(LOCK_EX);
      print_times(test, original, port);
      return true;
    } catch (const ShapeError& error) {
      std::printf("declined %s: %s\n", input.description, error.what());
    } catch (const OwnershipError& error) {
      std::printf("declined %s: %s\n", input.description, error.what());
    } catch (const KernelError& error) {
      std::printf("FAILS %s: %s\n", input.description, error.what());
      ++failed;
    }
    return false;
  };
  try {
    for (const Case& input : test.cases) try_case(input);
    if (benches && test.bench.grid[0] == 0) {
      std::printf("nothing to time: %s; give --bench-size and --bench-grid\n", test.bench.description);
    }
    const bool is_done = !benches || differed > 0 || (test.bench.grid[0] != 0 && try_case(test.bench));
    std::printf("%s: %d agree, %d differ, %d fail\n", test.name, agreed, differed, failed);
    if (differed + failed > 0) return 1;
    return agreed > 0 && is_done ? 0 : 2;
  } catch (const std::exception& error) {
    std::printf("%s: %s\n", test.name, error.what());
    return 2;
  }
}

}  // namespace safetile::detail::port
