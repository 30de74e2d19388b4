#pragma once

#include <safetile/device.hpp>

#include <functional>
#include <memory>
#include <string>

#include "backends/gpu/binary.hpp"
#include "backends/gpu/runtime/capture_queue.hpp"
#include "backends/gpu/runtime/chip.hpp"
#include "backends/gpu/runtime/copy_kernels.hpp"
#include "backends/gpu/runtime/graph.hpp"
#include "runtime/backend.hpp"

namespace safetile::detail::gpu {

/// A GPU of any vendor.
class GpuBackend : public Backend {
 public:
  explicit GpuBackend(std::unique_ptr<const Chip> chip) : Backend(chip->name), chip_(std::move(chip)) {}

  const Chip& chip() const { return *chip_; }
  /// As `load`, for a binary that is compiled already.
  virtual std::shared_ptr<const Executable> load_binary(const std::shared_ptr<const ir::Function>& traced,
                                                        Binary binary) = 0;

  std::shared_ptr<const Executable> link(KernelGraph kernels, const Executable* previous) override {
    return graphs_.link(std::move(kernels), previous);
  }
  int index() const override { return chip_->index; }
  int processors() const override { return chip_->multiprocessors; }
  int shared_bytes() const override { return chip_->target.shared_bytes; }
  const std::string& model() const override { return chip_->model; }
  // Blocks that wait hold their place, so those of a larger kernel could crowd out work that is able to run.
  std::int64_t most_early_programs() const override {
    return chip_->target.dependent_launch ? chip_->multiprocessors : 0;
  }
  bool has_clusters() const override { return chip_->target.warpgroup_matrix; }
  // The pool reuses memory at once, and with no event, only on the stream that freed it.
  Queue& allocation_queue() override { return default_queue(); }
  std::byte* allocate_pinned(std::int64_t bytes) override;
  void free_pinned(std::byte* data) override;
  void collect_captured_faults() override;

 private:
  std::unique_ptr<Queue> make_queue() override;
  std::unique_ptr<Queue> make_borrowed_queue(void* handle) override;
  void check_is_mine(void* handle) const override;

  std::unique_ptr<const Chip> chip_;
  CopyKernels copies_{*chip_};
  CapturedKernels captured_{*chip_};
  GraphLinker graphs_{*chip_, mutex()};
};

/// `compiler(traced, specialization, target)` gives the binary from which a vendor's `Kernel` is loaded.
template <class Kernel, class Compiler>
class BackendOf final : public GpuBackend {
 public:
  BackendOf(std::unique_ptr<const Chip> chip, Compiler compiler)
      : GpuBackend(std::move(chip)), compiler_(std::move(compiler)) {}

  std::shared_ptr<const Executable> load(const std::shared_ptr<const ir::Function>& traced,
                                         const ir::Specialization& specialization) override {
    return load_binary(traced, compiler_(*traced, specialization, chip().target));
  }
  std::shared_ptr<const Executable> load_binary(const std::shared_ptr<const ir::Function>& traced,
                                                Binary binary) override {
    return std::make_shared<Kernel>(chip(), traced, std::move(binary));
  }

 private:
  Compiler compiler_;
};

/// The device of that name, such as "cuda:0", which `open` makes if this is the first call to succeed.
Device open_once(const std::string& name, const std::function<std::unique_ptr<Backend>()>& open);

}  // namespace safetile::detail::gpu
