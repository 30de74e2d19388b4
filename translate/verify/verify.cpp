#include "translate/verify/verify.hpp"

#include <nlohmann/json.hpp>

#include "translate/verify/emulator/generate.hpp"
#include "translate/verify/gpu/gpu_test.hpp"
#include "translate/verify/port_runner.hpp"

namespace safetile::detail::port {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, file, line, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RacingAccess, place, what)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, outcome, message, advice, race, runs, ragged, outside_contract)

namespace {

using Job = std::function<Verdict(const std::filesystem::path& folder)>;

Limits limits_of(const VerifyOptions& options) { return {options.time_limit_seconds, options.memory_limit_mib << 20}; }

Verdict guarded(const std::function<Verdict()>& work) {
  try {
    return work();
  } catch (const CannotVerify& failure) {
    return {Outcome::unverified, failure.what(), failure.advice};
  } catch (const std::bad_alloc&) {
    return {Outcome::unverified, "the emulator ran out of memory",
            "give small sizes with --size, or raise --memory-limit"};
  } catch (const std::exception& failure) {
    return {Outcome::unverified, failure.what()};
  }
}

Verdict decide_apart(const VerifyOptions& options, const Job& job) {
  return guarded([&] {
    const std::string answer = run_apart(limits_of(options), [&](const std::filesystem::path& folder) {
      // Not JSON's text, since a message may quote bytes that are not UTF-8.
      std::string bytes;
      nlohmann::json::to_cbor(guarded([&] { return job(folder); }), bytes);
      return bytes;
    });
    return nlohmann::json::from_cbor(answer).get<Verdict>();
  });
}

/// Names do not matter, but for those of variables.
void require_same_signature(const Signature& a, const Signature& b) {
  const auto is_same_field = [](const Field& x, const Field& y) {
    return x.type == y.type && x.offset == y.offset && x.count == y.count;
  };
  const auto is_same_number = [](const Number& x, const Number& y) {
    return x.type == y.type && x.argument == y.argument && x.offset == y.offset;
  };
  const auto is_same_buffer = [&](const Buffer& x, const Buffer& y) {
    return x.argument == y.argument && x.offset == y.offset && x.stride == y.stride &&
           x.variable_bytes == y.variable_bytes && (!x.is_variable() || x.name == y.name) &&
           std::ranges::equal(x.fields, y.fields, is_same_field);
  };
  if (a.argument_bytes != b.argument_bytes || !std::ranges::equal(a.numbers, b.numbers, is_same_number) ||
      !std::ranges::equal(a.buffers, b.buffers, is_same_buffer)) {
    throw CannotVerify("the two kernels do not have the same parameters and variables");
  }
}

Verdict verify_here(const clang::FunctionDecl& original, const Port& port, const std::string& header,
                    const VerifyOptions& options, const std::filesystem::path& folder) {
  const BoundKernel kernel = bind(original, port);
  PortRunner runner(kernel, port, header, limits_of(options), folder);
  Machine machine(kernel.program, kernel.shape);
  const Verdict verdict =
      guarded([&] { return put_on_trial(machine, {"the port", std::bind_front(&PortRunner::run, &runner)}, options); });
  // Even with no input to run it on, that it does not compile is the first thing to say.
  if (verdict.outcome == Outcome::unverified) runner.finish_compiling();
  return verdict;
}

Reply emulate(Machine& machine, const VerifyOptions& options, const Input& input, std::vector<Bytes>& buffers,
              std::int64_t steps) {
  const std::int64_t memory = options.memory_limit_mib << 20;
  const Run run =
      machine.run(input, {.most_steps = 100 * steps, .most_extent = memory / 16, .most_memory = memory / 4});
  if (run.ending == Ending::raced) return {Reply::failed, run.race[0].what + ", and " + run.race[1].what};
  if (run.ending == Ending::faulted) return {Reply::failed, "it " + run.fault.what};
  if (run.ending != Ending::finished) return {Reply::failed, "it needs far more time or memory than the original"};
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Storage& storage = machine.buffer(i);
    if (storage.extent > std::ssize(buffers[i])) {
      return {Reply::failed, "it goes past the end of " + machine.program().signature.buffers[i].name};
    }
    for (std::int64_t begin = 0; begin < storage.extent; begin += page_bytes) {
      if (const Page* page = storage.pages[begin / page_bytes].get()) {
        std::copy_n(page->bits.begin(), std::min(page_bytes, storage.extent - begin), &buffers[i][begin]);
      }
    }
  }
  return {};
}

}  // namespace

Verdict verify(const clang::FunctionDecl& original, const Port& port, const std::string& header,
               const VerifyOptions& options) {
  return decide_apart(options, [&](const std::filesystem::path& folder) {
    return verify_here(original, port, header, options, folder);
  });
}

Verdict verify_rewrite(const clang::FunctionDecl& original, const clang::FunctionDecl& rewrite, const Port& port,
                       const std::string& header, const VerifyOptions& options) {
  return decide_apart(options, [&](const std::filesystem::path& folder) {
    require_same_signature(signature_of(original), signature_of(rewrite));
    return verify_here(original, port, header, options, folder);
  });
}

Verdict compare_sources(const clang::FunctionDecl& original, const clang::FunctionDecl& other, const Dim3& block,
                        std::int64_t shared_bytes, const VerifyOptions& options) {
  return decide_apart(options, [&](const std::filesystem::path&) {
    const Program first = compile_for_emulator(original, {});
    const Program second = compile_for_emulator(other, {});
    require_same_signature(first.signature, second.signature);
    Machine machine(first, {block, shared_bytes});
    Machine other_machine(second, {block, shared_bytes});
    const Subject subject{"the other kernel", std::bind_front(emulate, std::ref(other_machine), options)};
    return put_on_trial(machine, subject, options);
  });
}

std::optional<std::string> write_gpu_test(const clang::FunctionDecl& original, const Port& port,
                                          const std::string& header, const VerifyOptions& options,
                                          const std::filesystem::path& folder) {
  const Verdict verdict = decide_apart(options, [&](const std::filesystem::path&) {
    write_gpu_test_here(original, port, header, options, folder);
    return Verdict{Outcome::verified, ""};
  });
  if (verdict.outcome == Outcome::verified) return std::nullopt;
  return verdict.message;
}

}  // namespace safetile::detail::port
