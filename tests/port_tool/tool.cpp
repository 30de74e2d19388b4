// The program itself: its output, report and exit status.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "project.hpp"
#include "translate/tool/isolation.hpp"
#include "translate/tool/porter.hpp"

using namespace port_tool;
namespace fs = std::filesystem;

namespace {

const std::string saxpy = R"(// Scales and adds.
__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  // Déjà vu
  if (i < n) y[i] = a * x[i] + y[i];
}
void host() { saxpy<<<4, 128>>>(0, 0, nullptr, nullptr); }
)";

const std::string fetch = R"(__global__ void fetch(float* a, cudaTextureObject_t t) {
  a[threadIdx.x] = tex1Dfetch<float>(t, 0);
}
)";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace

TEST_CASE("CRLF, a byte-order mark, Latin-1 comments and spaces in paths change nothing") {
  const Project project;
  project.add("k.cu", saxpy);
  const auto plain = project.run("k.cu");
  CHECK(plain.status == 0);
  CHECK_THAT(plain.out, ContainsSubstring("saxpy"));
  CHECK_THAT(plain.err, ContainsSubstring("k.cu:2:17: saxpy: ported as ported::saxpy, but unverified") &&
                            ContainsSubstring("(128, 1, 1), as launched at k.cu:7"));

  project.add("my files/k.cu",
              "\xef\xbb\xbf" + replaced(replaced(replaced(saxpy, "\n", "\r\n"), "é", "\xe9"), "à", "\xe0"));
  const auto saved = project.run("'my files/k.cu' -o 'my files/k port.hpp'");
  CHECK(saved.status == 0);
  CHECK(saved.out.empty());
  CHECK(project.read("my files/k port.hpp") == plain.out);
}

TEST_CASE("a refused kernel sets the exit status, and the others still port") {
  const Project project;
  project.add("k.cu", "#include <absent.h>\n" + fetch + saxpy);
  const auto run = project.run("k.cu -o out.hpp --json report.json");
  CHECK(run.status == 1);
  CHECK_THAT(run.err, ContainsSubstring("k.cu:3:") && ContainsSubstring("tex1Dfetch") &&
                          ContainsSubstring("advice: ") && ContainsSubstring("k.cu:1:1: note: skipped absent.h"));
  CHECK_THAT(project.read("out.hpp"), ContainsSubstring("saxpy") && !ContainsSubstring("fetch"));

  const auto report = nlohmann::json::parse(project.read("report.json"));
  CHECK(report["version"] == 1);
  CHECK(report["output"] == "out.hpp");
  CHECK(report["skipped_includes"][0]["name"] == "absent.h");
  REQUIRE(report["kernels"].size() == 2);
  const auto& refused = report["kernels"][0];
  CHECK(refused["status"] == "refused");
  CHECK(refused["refusal"]["place"]["line"] == 3);
  CHECK(refused["block"]["origin"] == "assumed");
  const auto& ported = report["kernels"][1];
  CHECK(ported["status"] == "unverified");
  CHECK(ported["why_unverified"] == "--verify was not given");
  CHECK(ported["block"]["size"] == Dim3{128, 1, 1});
  CHECK(ported["atomics"].empty());

  const auto chosen = project.run("--kernel saxpy --block 64 --json k.cu");
  CHECK(chosen.status == 0);
  const auto alone = nlohmann::json::parse(chosen.out);
  CHECK(alone["kernels"].size() == 1);
  CHECK(alone["kernels"][0]["block"]["origin"] == "flag");
  CHECK_THAT(alone["code"].get<std::string>(), ContainsSubstring("saxpy"));

  project.add("out.hpp", "older");
  CHECK(project.run("k.cu --kernel fetch -o out.hpp").status == 1);
  CHECK(project.read("out.hpp") == "older");
}

TEST_CASE("a port is verified at the --size given, and --gpu-test writes its program") {
  const Project project;
  project.add("k.cu", saxpy);
  const auto run = project.run("--size n=1001 k.cu --gpu-test gpu --json");
  CAPTURE(run.err);
  CHECK(run.status == 0);
  const auto kernel = nlohmann::json::parse(run.out)["kernels"][0];
  CHECK(kernel["status"] == "verified");
  CHECK_THAT(kernel["verification"]["runs"].dump(), ContainsSubstring("n=1001"));
  CHECK(kernel["gpu_test"] == "gpu/saxpy");
  CHECK_FALSE(fs::is_empty(project.path("gpu/saxpy")));
}

TEST_CASE("with no model server, the lifter's ports are kept and the report says what was tried") {
  // A port that is bound, so that it is ours, but not listened on.
  const int closed = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof address;
  REQUIRE(bind(closed, reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(getsockname(closed, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  const auto url = " --model-url http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "/v1";

  const Project project;
  project.add("k.cu", saxpy + "__global__ void timed(int* a) { a[threadIdx.x] = clock(); }");
  const auto run = project.run("k.cu --json --model" + url);
  CHECK(run.status == 1);
  const auto kernels = nlohmann::json::parse(run.out)["kernels"];
  CHECK(kernels[0]["status"] == "unverified");
  CHECK(kernels[0]["model"].is_null());
  CHECK(kernels[1]["status"] == "refused");
  CHECK(kernels[1]["model"]["attempts"][0]["dropped"].is_string());

  const auto hip = project.run("k.cu --kernel saxpy --to hip" + url);
  CHECK(hip.status == 1);
  CHECK(hip.out.empty());
  CHECK_THAT(hip.err, ContainsSubstring("scripts/serve-model"));
  close(closed);
}

TEST_CASE("a toolkit on CPATH does not replace the prelude") {
  const Project project;
  project.add("toolkit/cuda_runtime_api.h", "#define threadIdx wrong");
  project.add("k.cu", "#include <cuda_runtime_api.h>\n" + saxpy);
  CHECK(project.run("k.cu", "CPATH=toolkit").status == 0);
}

TEST_CASE("a race is reported with both accesses") {
  const Project project;
  project.add("k.cu",
              "__global__ void shift(float* a) {\n  const float next = a[threadIdx.x + 1];\n"
              "  a[threadIdx.x] = next;\n}\n");
  const auto run = project.run("k.cu --verify --json");
  CHECK(run.status == 1);
  CHECK_THAT(run.err, ContainsSubstring("race") && ContainsSubstring("k.cu:2:") && ContainsSubstring("k.cu:3:"));
  CHECK(nlohmann::json::parse(run.out)["kernels"][0]["refusal"]["race"].size() == 2);
}

TEST_CASE("no input is overwritten under any name, and no half of a file is left") {
  const Project project;
  project.add("sizes.h", "// A header.");
  const auto source = "#include \"sizes.h\"\n" + saxpy;
  project.add("k.cu", source);
  fs::create_symlink("k.cu", project.path("soft.hpp"));
  fs::create_hard_link(project.path("sizes.h"), project.path("hard.hpp"));
  for (const std::string flags : {"-o ./k.cu", "-o soft.hpp", "-o hard.hpp", "--json sizes.h"}) {
    CAPTURE(flags);
    const auto run = project.run("k.cu " + flags);
    CHECK(run.status == 2);
    CHECK_THAT(run.err, ContainsSubstring("it is the input"));
  }
  CHECK(project.read("k.cu") == source);
  CHECK(project.read("sizes.h") == "// A header.");

  project.add("out/port.hpp", "older");
  CHECK(project.run("k.cu -o out/port.hpp", "ulimit -f 0;").status == 2);
  CHECK(project.read("out/port.hpp") == "older");
  CHECK(std::distance(fs::directory_iterator(project.path("out")), {}) == 1);

  fs::create_symlink("out/port.hpp", project.path("link.hpp"));
  CHECK(project.run("k.cu -o link.hpp").status == 0);
  CHECK(fs::is_symlink(project.path("link.hpp")));
  CHECK_THAT(project.read("out/port.hpp"), ContainsSubstring("saxpy"));
}

TEST_CASE("a mistake on the command line is named, and exits with 2") {
  const Project project;
  project.add("k.cu", saxpy + fetch);
  project.add("host.cu", "int main() {}");
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "file is required"},
      {"absent.cu", "there is no such file"},
      {".", "it is not a readable file"},
      {"host.cu", "defines no __global__ function"},
      {"k.cu --kernel sxapy", "has no kernel sxapy; it has saxpy, fetch"},
      {"k.cu --block 16x16", "--block takes X, X,Y or X,Y,Z"},
      {"k.cu --block 64,32", "1 to 1024 threads"},
      {"k.cu --instantiate saxpy", "has no template arguments"},
      {"k.cu --to metal", "metal"},
      {"k.cu -o absent/out.hpp", "cannot write absent/out.hpp"},
      {"k.cu -o out --json ./out", "name the same file"}};
  for (const auto& [arguments, message] : mistakes) {
    CAPTURE(arguments);
    const auto run = project.run(arguments);
    CHECK(run.status == 2);
    CHECK(run.out.empty());
    CHECK_THAT(run.err, ContainsSubstring(message));
  }
  CHECK_THAT(nlohmann::json::parse(project.run("absent.cu --json").out)["error"].get<std::string>(),
             ContainsSubstring("absent.cu"));
}

TEST_CASE("a crash in Clang is reported as an error") {
  const Project project;
  project.add("k.cu", "#pragma clang __debug crash\n" + saxpy);
  const auto run = project.run("k.cu -o out.hpp");
  CHECK(run.status == 2);
  CHECK_THAT(run.err, ContainsSubstring("reading k.cu crashed"));
  CHECK_FALSE(fs::exists(project.path("out.hpp")));
}

TEST_CASE("a step that crashes, hangs, throws or takes too much memory leaves the caller running") {
  const auto hang = [] {
    for (volatile bool forever = true; forever;) {
    }
    return std::string();
  };
  CHECK_THROWS_WITH(isolated([] { return std::to_string(std::raise(SIGSEGV)); }, {}), ContainsSubstring("crashed"));
  CHECK_THROWS_WITH(isolated(hang, {.seconds = 0.05}), ContainsSubstring("took more than 0.05 s"));
  CHECK_THROWS_WITH(isolated([] { return std::string().substr(1); }, {}), ContainsSubstring("failed"));
  CHECK_THROWS_WITH(isolated([] { return std::string(1 << 30, 'x'); }, {.memory_mib = 512}),
                    ContainsSubstring("more than 512 MiB"));
  CHECK(isolated([] { return std::string(1 << 20, 'x'); }, {}).size() == 1 << 20);
}

TEST_CASE("a port that verification shows to be wrong is dropped") {
  KernelReport report{.kernel = {}, .port = Port{}};
  apply_verdict(report, {.outcome = Outcome::wrong, .message = "y[3] is 1, not 2"});
  CHECK(report.status() == Status::refused);
  CHECK_THAT(text_of(report), ContainsSubstring("y[3] is 1, not 2"));
  CHECK(Porter(Flags{}, ParsedFile{}).code_of({report}).empty());
}
