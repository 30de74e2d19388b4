#include <catch2/generators/catch_generators.hpp>
#include <nlohmann/json.hpp>

#include <fstream>
#include <regex>
#include <thread>

#include "jit/tuning/results_file.hpp"
#include "tests/support/captured_stderr.hpp"
#include "tests/tuning/bench.hpp"

namespace safetile::testing {

/// The sample names this type.
struct SampleConfig {
  int cost;
  double share;
  const char* name;
  Options options;
};

namespace {

/// Every release must open this file as it is. It says that the slowest config is the best.
const std::string sample = read_file(SAMPLE_FOLDER "/version_1.json");

void write_file(const fs::path& path, const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; }

std::string as_utf16(const std::string& ascii) {
  std::string wide = "\xFF\xFE";
  for (const char letter : ascii) wide += {letter, '\0'};
  return wide;
}

TEST_CASE_METHOD(Bench, "a later process finds the result in the file") {
  CHECK(runs_trials({5, 3}, "odd \"key\" \xFF"));
  const auto result = nlohmann::json::parse(read_file(file))["results"].at(0);
  CHECK(result["device"] == "bench");
  CHECK(result["shapes"] == "i32[4*]");
  CHECK(result["choice"] == "3");
  CHECK(result["microseconds"] == nlohmann::json{5000, 3000});
  forget();
  CHECK_FALSE(runs_trials({5, 3}, "odd \"key\" \xFF"));
  CHECK(z.to_host().front() == 3);
}

TEST_CASE_METHOD(Bench, "a file of version 1 is read, however an editor saved it") {
  const std::string with_crlf = std::regex_replace(sample, std::regex("\n"), "\r\n");
  write_file(file, GENERATE_COPY(sample, with_crlf, "\xEF\xBB\xBF" + sample, as_utf16(with_crlf)));
  CHECK(pick_from({5, 3, 4}) == 5);
  const std::vector<SampleConfig> configs{{3, 0.5, "small", {.warps = 4}},
                                          {6, 1, "large", {.schedule = Schedule::multistage, .stages = 2}}};
  tune("structs", {1000, 3}, configs, [&](const SampleConfig& config) {
    return launch(spend, partition(z), config.cost);
  }).sync();
  CHECK(z.to_host().front() == 6);
}

TEST_CASE_METHOD(Bench, "a rewrite keeps other records, unknown fields, the mode and a link") {
  const fs::path real = scratch.path / "real.json";
  write_file(real, sample);
  fs::permissions(real, fs::perms(0640));
  fs::create_symlink(real, file);
  CHECK(runs_trials({5, 3}, "new"));
  auto rewritten = nlohmann::json::parse(read_file(real));
  CHECK(rewritten["results"].back()["key"] == "new");
  rewritten["results"].erase(rewritten["results"].size() - 1);
  CHECK(rewritten == nlohmann::json::parse(sample));
  CHECK(fs::is_symlink(file));
  CHECK(fs::status(real).permissions() == fs::perms(0640));
}

TEST_CASE_METHOD(Bench, "a record that points outside its list is measured again") {
  const std::string best = GENERATE("3", "-1", "0.5", "null", "\"0\"");
  write_file(file, std::regex_replace(sample, std::regex("\"best\": 0"), "\"best\": " + best));
  CHECK(pick_from({5, 3, 4}) == 3);
  forget();
  CHECK_FALSE(runs_trials({5, 3, 4}));
}

TEST_CASE_METHOD(Bench, "a file that cannot be understood is left alone, with one warning") {
  using Case = std::pair<std::string, std::string>;
  const auto [text, reason] =
      GENERATE(Case{sample.substr(0, 100), "not valid JSON"}, Case{"[1, 2]", "no \"version\""},
               Case{R"({"version": 2})", "has version 2"}, Case{R"({"version": 1})", "no \"format\""},
               Case{std::string(5000, '['), "too deeply"});
  write_file(file, text);
  const std::string printed = stderr_of([&] {
    CHECK(pick_from({5, 3}) == 3);
    CHECK(pick_from({2, 3}) == 2);
  });
  CHECK_THAT(printed, ContainsAll({file.string(), reason}));
  CHECK(std::ranges::count(printed, '\n') == 1);
  CHECK_FALSE(runs_trials({5, 3}));
  CHECK(read_file(file) == text);
}

TEST_CASE_METHOD(Bench, "a read-only file is used, and stays as it is") {
  write_file(file, sample);
  fs::permissions(file, fs::perms(0444));
  CHECK(stderr_of([&] { CHECK(pick_from({5, 3, 4}) == 5); }).empty());
  CHECK_THAT(stderr_of([&] { CHECK(pick_from({5, 3}) == 3); }), ContainsAll({"not kept", "read-only"}));
  CHECK(read_file(file) == sample);
}

TEST_CASE_METHOD(Bench, "with trials off, the record or else the first config that can run is used") {
  write_file(file, sample);
  allow_tuning_trials(false);
  CHECK(pick_from({5, 3, 4}) == 5);
  CHECK_FALSE(runs_trials({4, 3}));
  CHECK(z.to_host().front() == 4);
  tune("spend", {13, 4, 3}, [&](int cost) { return launch(spend, partition(z), cost).with({.stages = cost}); }).sync();
  CHECK(z.to_host().front() == 4);
  CHECK(read_file(file) == sample);
  allow_tuning_trials(true);
  CHECK(pick_from({4, 3}) == 3);
}

TEST_CASE_METHOD(Bench, "the environment names the file, or the folder of the default one") {
  set_tuning_file("");
  setenv("SAFETILE_CACHE_DIR", (scratch.path / "cache").c_str(), 1);
  setenv("SAFETILE_TUNE_FILE", file.c_str(), 1);
  pick_from({5, 3}, "named");
  unsetenv("SAFETILE_TUNE_FILE");
  setenv("SAFETILE_CACHE", "on", 1);
  pick_from({5, 3}, "default");
  setenv("SAFETILE_CACHE", "off", 1);
  pick_from({5, 3}, "not kept");
  unsetenv("SAFETILE_CACHE_DIR");
  for (const auto& [path, key] : {std::pair(file, "named"), std::pair(scratch.path / "cache/tuning.json", "default")}) {
    const auto results = nlohmann::json::parse(read_file(path))["results"];
    CHECK(results.size() == 1);
    CHECK(results.at(0)["key"] == key);
  }
}

// Each write opens the lock anew, so threads contend for it as processes do.
TEST_CASE_METHOD(FreshResults, "writers at the same time lose nothing of each other's") {
  {
    std::vector<std::jthread> writers;
    for (const std::string key : {"a", "b", "c"}) {
      writers.emplace_back([&, key] {
        for (int i = 0; i < 4; ++i) detail::tuning::write_record(file, {key, "bench", std::to_string(i), "0"}, {}, "");
      });
    }
  }
  CHECK(nlohmann::json::parse(read_file(file))["results"].size() == 12);
}

}  // namespace
}  // namespace safetile::testing
