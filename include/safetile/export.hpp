// Kernels that are compiled ahead of time, and run on a machine with no compiler.
#pragma once

#include <safetile/errors.hpp>
#include <safetile/graph.hpp>
#include <safetile/kernel.hpp>
#include <safetile/options.hpp>

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace safetile {
namespace detail {

struct StoredFile;
struct StoredKernel;
/// A file that has been loaded is never freed.
using StoredHandle = const StoredKernel*;

/// While a kernel is traced: it is this one from a file, in place of what the trace records.
void stand_for(StoredHandle kernel);

template <class... Parameters>
struct StoredBody {
  void operator()(Parameters... /*unused*/, StoredHandle kernel) const { stand_for(kernel); }
};

StoredHandle find_stored(const StoredFile& file, std::string_view name, std::span<const Parameter> parameters);

}  // namespace detail

/// A file of kernels cannot be read or written, is damaged, or lacks the kernel that was asked for.
class FileError : public Error {
 public:
  using Error::Error;
};

/// Compiles kernels for a list of targets, and saves them in one file. It needs the targets' compilers, but no GPU.
class KernelExport {
 public:
  /// GPUs such as "sm_90a" and "gfx942"; "x86-64", "x86-64-v2" to "x86-64-v4" or "aarch64"; or "cpu", for the best of
  /// those that this machine runs.
  explicit KernelExport(const std::vector<std::string>& targets);
  KernelExport(const KernelExport&) = delete;
  KernelExport& operator=(const KernelExport&) = delete;
  ~KernelExport();

  /// For arguments of any shape, stride and alignment in plain partitions. Dense, aligned ones get the fastest code.
  void add(const detail::KernelBase& kernel, const Options& options = {}) { add(kernel.name(), kernel, options); }
  /// The same under another name.
  void add(std::string_view name, const detail::KernelBase& kernel, const Options& options = {});
  /// Every kernel that an operation launches, for its partitions, grids and options. The fastest code is for arguments
  /// that lie as its own do. It is consumed and not run, and may be on any device.
  template <class Result>
  void add(Op<Result> example, detail::Location where = detail::Location::here()) {
    add_steps(capture(std::move(example), where));
  }

  /// Replaces the file as a whole, or not at all.
  void save(const std::filesystem::path& path) const;

 private:
  void add_steps(const Graph& example);

  std::unique_ptr<detail::StoredFile> file_;
};

/// A kernel from a file. It is launched as any other is, with the same checks.
template <class... Parameters>
using LoadedKernel = Kernel<detail::StoredBody<Parameters...>, detail::StoredHandle>;

/// What st::load_kernels has read. A cheap handle.
class KernelFile {
 public:
  /// The kernel of this name and these parameters, such as `<st::Mut<float, 1024>, st::Scalar<float>>("scale")`.
  template <class... Parameters>
  LoadedKernel<Parameters...> kernel(std::string_view name, detail::Location where = detail::Location::here()) const {
    return {{name, where}, {}, detail::find_stored(*data_, name, LoadedKernel<Parameters...>::Signature::descriptions)};
  }

  const std::vector<std::string>& targets() const;
  /// Such as "scale(Mut<f32, 1024>, Scalar<f32>)".
  std::vector<std::string> signatures() const;

 private:
  friend detail::Access;
  explicit KernelFile(const detail::StoredFile& file) : data_(&file) {}

  const detail::StoredFile* data_;
};

/// Reads a file that KernelExport saved, and keeps it for the life of the process. From now on the program's own
/// kernels take their code from it, too, if they are the ones that were exported. Call it before opening a GPU that has
/// no compiler. The file holds machine code, so trust it as you would a shared library.
KernelFile load_kernels(const std::filesystem::path& path);

}  // namespace safetile
