#include "backends/gpu/runtime/capture_queue.hpp"

#include <atomic>

#include "backends/gpu/launch_plan.hpp"
#include "backends/gpu/runtime/launchable.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu {
namespace {

/// It records no event and counts no step, since nothing that it is given runs now.
class CaptureQueue final : public Queue {
 public:
  CaptureQueue(Backend& backend, const Chip& chip, CopyKernels& copies, CapturedKernels& kernels, StreamHandle stream)
      : Queue(backend, Kind::capturing), chip_(chip), copies_(copies), kernels_(kernels), stream_(stream) {}

  void* native_handle() const override { return stream_; }
  bool poll(Serial /*serial*/) override { return true; }
  void wait(Serial /*serial*/) override {}

  void fill(std::byte* data, std::int64_t count, int element_size, Bits value) override {
    const ChipScope scope(chip_);
    copies_.fill(stream_, data, count, element_size, value);
  }
  void copy(const Strided& target, const Strided& source, int element_size,
            const std::shared_ptr<Outcome>& /*outcome*/) override {
    const ChipScope scope(chip_);
    copies_.copy(stream_, target, source, element_size);
  }
  void call_external(ExternalCall body, const std::shared_ptr<Outcome>& /*outcome*/) override {
    const ChipScope scope(chip_);
    const HostStageScope no_devices;
    if (body) body(stream_);
  }
  void launch(const std::shared_ptr<const Executable>& code, const ir::Invocation& invocation,
              const std::shared_ptr<Outcome>& /*outcome*/) override {
    const ChipScope scope(chip_);
    static_cast<const Launchable&>(*code).launch(stream_, invocation, kernels_.add(code));
  }

  // The steps that would need these are refused when they are prepared.
  std::byte* allocate(std::int64_t /*bytes*/) override { refuse(); }
  void release(std::byte* /*data*/) override { refuse(); }
  void call(std::function<void()> /*body*/, const std::shared_ptr<Outcome>& /*outcome*/) override { refuse(); }
  void await_signal(const Signal& /*signal*/) override { refuse(); }

 private:
  void await(Ticket /*ticket*/) override { refuse(); }
  [[noreturn]] static void refuse() { ir::internal_error("a step that cannot be captured reached a capture"); }

  const Chip& chip_;
  CopyKernels& copies_;
  CapturedKernels& kernels_;
  StreamHandle stream_;
};

}  // namespace

const std::uint32_t* CapturedKernels::add(const std::shared_ptr<const Executable>& code) {
  std::uint32_t*& flag = flags_[code];
  if (flag == nullptr && code->may_fail()) {
    void* memory = nullptr;
    chip_.check(chip_.allocate_pinned(&memory, sizeof *flag), "allocate a fault flag");
    flag = static_cast<std::uint32_t*>(memory);
    *flag = no_fault;
  }
  return flag;
}

void CapturedKernels::collect_faults() {
  for (const auto& [code, flag] : flags_) {
    if (flag == nullptr || std::atomic_ref(*flag).load() == no_fault) continue;
    std::rethrow_exception(code->error_for(static_cast<int>(std::atomic_ref(*flag).exchange(no_fault))));
  }
}

std::unique_ptr<Queue> make_capture_queue(Backend& backend, const Chip& chip, CopyKernels& copies,
                                          CapturedKernels& kernels, StreamHandle stream) {
  return std::make_unique<CaptureQueue>(backend, chip, copies, kernels, stream);
}

}  // namespace safetile::detail::gpu
