#include "translate/tool/flags.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <functional>

namespace safetile::detail::port {
namespace {

Dim3 block_from(const std::string& text) {
  Dim3 block{1, 1, 1};
  const char* at = text.data();
  const char* const end = at + text.size();
  for (auto& size : block) {
    const auto [next, error] = std::from_chars(at, end, size);
    if (error != std::errc() || (next != end && *next != ',')) break;
    if (next == end) return block;
    at = next + 1;
  }
  throw std::invalid_argument(fmt::format("--block takes X, X,Y or X,Y,Z, such as 16,16, and not '{}'", text));
}

/// A flag that takes one value each time it is given, so that it never swallows the file's name.
CLI::Option* add_each(CLI::App& app, const std::string& name, const std::string& value, const std::string& help,
                      const std::function<void(const std::string&)>& take) {
  const auto take_all = [take](const std::vector<std::string>& values) {
    std::ranges::for_each(values, take);
    return true;
  };
  return app.add_option(name, take_all, help)->type_name(value)->take_all();
}

auto appending_to(std::vector<std::string>& list) {
  return [&list](const std::string& value) { list.push_back(value); };
}

void add_reading(CLI::App& app, ParseOptions& parse) {
  app.option_defaults()->group("Reading the file");
  add_each(app, "-I", "DIR", "Search this folder for includes", appending_to(parse.include_folders));
  add_each(app, "-D", "NAME[=VALUE]", "Define a macro", appending_to(parse.definitions));
  app.add_option("-p", parse.compile_commands, "The folder of compile_commands.json; by default, one above the file")
      ->type_name("DIR");
  app.add_option("--std", parse.standard, "The C++ standard")->check(CLI::IsMember({"c++17", "c++20", "c++23"}));

  app.option_defaults()->group("Choosing kernels");
  add_each(app, "--kernel", "NAME", "Port this kernel only; repeatable", appending_to(parse.kernels));
  add_each(app, "--instantiate", "'K<ARGS>'", "Instantiate a template; repeatable", appending_to(parse.instantiations));
  add_each(app, "--block", "X[,Y[,Z]]", "The threads of a block; by default, as at the launch site",
           [&](const std::string& text) { parse.block = block_from(text); });
  app.add_option_function<int>("--shared", [&](int bytes) { parse.shared_bytes = bytes; },
                               "The size of extern __shared__; by default, as at the launch site")
      ->type_name("BYTES")
      ->check(CLI::Range(0, 1 << 20).description(""));
}

void add_verifying(CLI::App& app, Flags& flags) {
  auto& verify = flags.verify;
  app.option_defaults()->group("Verifying");
  app.add_flag("--verify", flags.verifies, "Run each port beside its original; --size, --range and --grid imply it");
  add_each(app, "--size", "NAME=N[,N...]", "The values to try for a parameter",
           [&](const std::string& text) { verify.add_size(text); });
  add_each(app, "--range", "NAME=LOW:HIGH", "The range of a parameter, or of its elements",
           [&](const std::string& text) { verify.add_range(text); });
  add_each(app, "--grid", "X[,Y[,Z]]", "A grid to try", [&](const std::string& text) { verify.add_grid(text); });
  app.add_option("--seed", verify.seed, "Of the generated inputs")->capture_default_str();
  app.add_option("--time-limit", verify.time_limit_seconds, "Processor seconds for each step")
      ->capture_default_str()
      ->check(CLI::Range(0.001, 1e6).description(""));
  app.add_option("--memory-limit", verify.memory_limit_mib, "MiB for each step")
      ->capture_default_str()
      ->check(CLI::Range(1, 1 << 30).description(""));
  auto* gpu = app.add_option("--gpu-test", flags.gpu_tests, "Write, for each port, a program that tests it on a GPU")
                  ->type_name("DIR");
  add_each(app, "--bench-size", "NAME=N", "A parameter of the launch that such a program times",
           [&](const std::string& text) {
    verify.add_bench_size(text);
  })->needs(gpu);
  add_each(app, "--bench-grid", "X[,Y[,Z]]", "The grid of that launch", [&](const std::string& text) {
    verify.set_bench_grid(text);
  })->needs(gpu);
}

void add_model(CLI::App& app, ModelOptions& model) {
  app.option_defaults()->group("Asking a model");
  app.add_option("--model")
      ->description("Ask a model about refused kernels; by default " + model.name)
      ->type_name("[NAME]")
      ->expected(0, 1);
  app.add_option("--model-url", model.url, "An OpenAI-compatible API; implies --model")->capture_default_str();
  app.add_option("--model-rounds", model.rounds, "The most rewrites to ask for")->capture_default_str();
  app.add_option("--model-context", model.context_tokens, "The model's context in tokens")->capture_default_str();
  app.add_option("--model-tokens", model.answer_tokens, "The longest answer")->capture_default_str();
  app.add_option("--model-timeout", model.time_limit_seconds, "Seconds for each answer")->capture_default_str();
}

/// Nothing if the flag is absent, and an empty string if it has no value.
std::optional<std::string> optional_value(const CLI::App& app, const std::string& name) {
  const auto& values = app.get_option(name)->results();
  return values.empty() ? std::nullopt : std::optional(values.back());
}

}  // namespace

StepLimits Flags::limits() const {
  const VerifyOptions defaults;
  return {std::max(verify.time_limit_seconds, defaults.time_limit_seconds),
          std::max(verify.memory_limit_mib, defaults.memory_limit_mib)};
}

std::variant<Flags, ExitStatus> read_flags(int count, const char* const* words) {
  Flags flags;
  CLI::App app("Ports the kernels of a CUDA or HIP file to safetile.", "safetile-port");
  app.get_formatter()->column_width(36);
  app.set_version_flag("--version", SAFETILE_PORT_VERSION);
  app.add_option("file", flags.parse.file, "The CUDA or HIP source")->required();
  app.add_option("-o,--output", flags.output, "The header to write; by default, standard output")->type_name("FILE");
  app.add_option("--json", "Write the report as JSON; by default, to standard output")
      ->type_name("[FILE]")
      ->expected(0, 1);
  app.add_flag("--tensor-cores", flags.tensor_cores, "Let a product of floats be rounded to tf32");
  std::string target = "safetile";
  app.add_option("--to", target, "With hip, write a model's checked HIP form")
      ->check(CLI::IsMember({"safetile", "hip"}));
  add_reading(app, flags.parse);
  add_verifying(app, flags);
  add_model(app, flags.model);
  try {
    app.parse(count, words);
    flags.json = optional_value(app, "--json");
    if (flags.json == "-") flags.json = "";
    if (flags.output == "-") flags.output = "";
    flags.to_hip = target == "hip";
    flags.verifies |= app.count("--size") + app.count("--range") + app.count("--grid") > 0;
    const auto model = optional_value(app, "--model");
    if (model && !model->empty()) flags.model.name = *model;
    flags.asks_model = model || flags.to_hip || app.count("--model-url") > 0;
    if (flags.asks_model) flags.model.validate();
    if (flags.to_hip && !flags.gpu_tests.empty())
      throw std::invalid_argument("--gpu-test needs a port, and --to hip makes none");
  } catch (const CLI::Success& request) {
    app.exit(request);
    return all_ported;
  } catch (const std::exception& mistake) {
    fmt::print(stderr, "safetile-port: error: {}\nsafetile-port --help lists the flags\n", mistake.what());
    return cannot_run;
  }
  return flags;
}

}  // namespace safetile::detail::port
