#include "translate/verify/port_runner.hpp"

#include <fmt/format.h>

#include <sstream>

#include "translate/verify/toolchain.hpp"

namespace safetile::detail::port {
namespace {

constexpr std::int64_t steps_worth_compiling = 3'000'000;

/// The first few lines of a log that say what went wrong.
std::string errors_in(const std::filesystem::path& log) {
  const std::string folder = log.parent_path().string() + "/";
  std::istringstream lines(read_file(log));
  std::string errors;
  std::string last;
  int count = 0;
  for (std::string line; count < 3 && std::getline(lines, line);) {
    if (line.starts_with(folder)) line.erase(0, folder.size());
    last = "\n" + line.substr(0, 300);
    if (line.find("error") == std::string::npos && line.find("undefined reference") == std::string::npos) continue;
    errors += last;
    ++count;
  }
  return errors.empty() ? last : errors;
}

bool send_message(Child& child, std::span<const std::uint8_t> bytes) {
  return child.send(std::bit_cast<std::array<std::uint8_t, sizeof(std::size_t)>>(bytes.size())) && child.send(bytes);
}

bool receive_message(Child& child, Bytes& bytes) {
  std::array<std::uint8_t, sizeof(std::size_t)> size{};
  if (!child.receive(size)) return false;
  bytes.resize(std::bit_cast<std::size_t>(size));
  return child.receive(bytes);
}

}  // namespace

PortRunner::PortRunner(const BoundKernel& kernel, const Port& port, const std::string& header, const Limits& limits,
                       std::filesystem::path folder)
    : kernel_(kernel), port_(port), limits_(limits), folder_(std::move(folder)) {
  write_file(folder_ / "port.hpp", header);
  write_file(folder_ / "main.cpp",
             fmt::format("#include \"port.hpp\"\n{}int main() {{ safetile::detail::port::serve({}); }}\n",
                         port_call(port), port.parameters.size()));
  compiler_.emplace(Limits{.seconds = std::max(limits.seconds, 300.0)},
                    runner_command(folder_ / "main.cpp", folder_ / "runner"), folder_ / "compiler.log");
}

void PortRunner::finish_compiling() {
  if (!compiler_) return;
  const std::string failure = compiler_->wait();
  compiler_.reset();
  if (failure.empty()) return;
  const std::string errors = errors_in(folder_ / "compiler.log");
  throw CannotVerify("the port does not compile:" + (errors.empty() ? " the compiler " + failure : errors),
                     "CXX names the compiler, which must be g++ 12 or later, or Clang");
}

Reply PortRunner::run(const Input& input, std::vector<Bytes>& buffers, std::int64_t steps) {
  finish_compiling();
  if (!runner_) runner_.emplace(limits_, std::vector{(folder_ / "runner").string()}, folder_ / "runner.log");

  std::vector<Bytes> arguments = arguments_of(kernel_.program.signature, input);
  std::vector<Bytes> unused;
  std::vector<std::span<std::uint8_t>> parameters;
  for (const Binding& binding : kernel_.bindings) {
    if (binding.buffer < 0 && binding.argument < 0) {
      parameters.emplace_back(unused.emplace_back(binding.bytes));
    } else {
      const std::span whole(binding.buffer >= 0 ? buffers[binding.buffer] : arguments[binding.argument]);
      parameters.push_back(binding.bytes < 0 ? whole : whole.subspan(binding.offset, binding.bytes));
    }
  }

  const std::array<std::int64_t, 4> head{input.grid[0], input.grid[1], input.grid[2], steps > steps_worth_compiling};
  bool is_alive = send_message(*runner_, std::bit_cast<std::array<std::uint8_t, sizeof head>>(head));
  for (const std::span<std::uint8_t> bytes : parameters) is_alive = is_alive && send_message(*runner_, bytes);
  Bytes outcome;
  is_alive = is_alive && receive_message(*runner_, outcome) && !outcome.empty();
  for (std::size_t i = 0; is_alive && i < parameters.size(); ++i) {
    Bytes after;
    is_alive = receive_message(*runner_, after) && after.size() == parameters[i].size();
    if (is_alive && port_.parameters[i].written) std::ranges::copy(after, parameters[i].begin());
  }
  if (!is_alive) {
    const std::string failure = runner_->wait();
    return {Reply::failed, "its process " + (failure.empty() ? "ended" : failure) + errors_in(folder_ / "runner.log")};
  }
  if (outcome[0] == 'r') return {};
  return {outcome[0] == 'd' ? Reply::declined : Reply::failed, std::string(outcome.begin() + 1, outcome.end())};
}

}  // namespace safetile::detail::port
