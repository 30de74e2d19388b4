// Reads a CUDA or HIP file with Clang, and finds its kernels and how they are launched.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "translate/port.hpp"

namespace clang {
class ASTUnit;
class FunctionDecl;
}  // namespace clang

namespace safetile::detail::port {

/// In the path of every header that stands in for one of the toolkit's.
inline constexpr std::string_view prelude_folder = "/safetile-prelude/";

/// A file or a flag that cannot be used at all.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Text that is read in place of a file, which need not exist.
struct Overlay {
  std::string file;
  std::string text;
};

struct ParseOptions {
  std::string file;
  std::vector<Overlay> overlays = {};  ///< For `file`, or for what it includes.
  std::vector<std::string> include_folders = {};
  std::vector<std::string> definitions = {};  ///< "NAME" or "NAME=VALUE".
  /// A compile_commands.json or its folder. If empty, one is looked for above `file`.
  std::string compile_commands = {};
  std::vector<std::string> instantiations = {};  ///< Such as "reduce<float, 256>".
  /// Names, with or without scopes and template arguments. If empty, all kernels are listed.
  std::vector<std::string> kernels = {};
  std::string standard = {};  ///< Such as "c++20". If empty, that of compile_commands.json, or C++17.
  std::optional<Dim3> block = {};
  std::optional<std::int64_t> shared_bytes = {};
};

enum class BlockOrigin { flag, launch_site, launch_bounds, assumed };

/// A `__global__` function, or one instantiation of a template of them.
struct Kernel {
  /// The definition, which lives as long as its `ParsedFile`. With a refusal, it may be a template's, or null.
  const clang::FunctionDecl* declaration = nullptr;
  std::string name;      ///< An identifier that no other kernel of the file has, such as "reduce_float_256".
  std::string spelling;  ///< As a launch at the end of the file would name it, such as "math::reduce<float, 256>".
  Place place;
  Dim3 block{1, 1, 1};
  BlockOrigin block_origin = BlockOrigin::assumed;
  Place launch_place;                        ///< Where `block_origin` is `launch_site`.
  std::optional<std::int64_t> shared_bytes;  ///< Of `extern __shared__`, where a flag or the launch site gives them.
  std::vector<std::string> notes;
  std::optional<Refusal> refusal;  ///< Set if it, or anything it uses, did not parse.
};

struct SkippedInclude {
  std::string name;
  Place place;
};

struct ParsedFile {
  std::shared_ptr<clang::ASTUnit> unit;
  /// What was parsed: the file given, or one that includes it.
  std::string main_file;
  std::string compile_commands;  ///< The one that was read, if any.
  /// The -I, -isystem, -include, -D, -U and -std flags that were used, one word each, with absolute paths.
  std::vector<std::string> flags;
  std::vector<Kernel> kernels;               ///< Those asked for, in source order.
  std::vector<std::string> kernel_names;     ///< Of all of them, without template arguments.
  std::vector<std::string> unknown_kernels;  ///< Asked for, but not there.
  std::vector<SkippedInclude> skipped_includes;
  std::vector<std::string> files_read;  ///< All but the prelude's.
  std::vector<std::string> notes;
};

/// Parses as device code for sm_80, with the prelude in place of any toolkit. Throws `InputError`.
ParsedFile parse(const ParseOptions& options);

}  // namespace safetile::detail::port
