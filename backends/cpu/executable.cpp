#include "backends/cpu/executable.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/cache_aligned_allocator.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <sys/mman.h>
#include <safetile/errors.hpp>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "backends/cpu/llvm_support.hpp"
#include "backends/cpu/machine.hpp"
#include "ir/print_line.hpp"

namespace safetile::detail::cpu {
namespace {

// What LLVM calls where the processor has no instruction. Named here, since a process need not export them.
void define_library_calls(LLVMOrcLLJITRef linker) {
  const auto symbol = [&]<class Signature>(const char* name, Signature* function) {
    const LLVMJITSymbolFlags flags{LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
    return LLVMOrcCSymbolMapPair{LLVMOrcLLJITMangleAndIntern(linker, name),
                                 {reinterpret_cast<std::uintptr_t>(function), flags}};
  };
  using Unary = double (*)(double);
  using Ternary = double (*)(double, double, double);
  std::array symbols{symbol("fmaf", ::fmaf),
                     symbol("fma", static_cast<Ternary>(::fma)),
                     symbol("floorf", ::floorf),
                     symbol("floor", static_cast<Unary>(::floor)),
                     symbol("ceilf", ::ceilf),
                     symbol("ceil", static_cast<Unary>(::ceil)),
                     symbol("truncf", ::truncf),
                     symbol("trunc", static_cast<Unary>(::trunc)),
                     symbol("rintf", ::rintf),
                     symbol("rint", static_cast<Unary>(::rint)),
                     symbol("memcpy", ::memcpy),
                     symbol("memset", ::memset),
                     symbol(print_symbol, ir::print_line)};
  throw_if(LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(linker),
                                 LLVMOrcAbsoluteSymbols(symbols.data(), symbols.size())),
           "define the C library's functions");
}

/// A shared library that is loaded from memory. The loader knows it by the name of its file, which therefore stays
/// open.
class MemoryLibrary {
 public:
  explicit MemoryLibrary(std::span<const std::byte> bytes) : file_(fdopen(memfd_create("kernel", MFD_CLOEXEC), "w")) {
    if (!file_ || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
        std::fflush(file_.get()) != 0)
      fail(std::strerror(errno));
    handle_.reset(dlopen(fmt::format("/proc/self/fd/{}", fileno(file_.get())).c_str(), RTLD_NOW | RTLD_LOCAL));
    if (!handle_) fail(dlerror());
  }

  void* find(const char* symbol) const {
    void* const address = dlsym(handle_.get(), symbol);
    if (address == nullptr) fail(dlerror());
    return address;
  }

 private:
  [[noreturn]] static void fail(const char* why) {
    throw DeviceError(fmt::format("the system could not load an exported kernel for the CPU: {}", why));
  }

  Owned<std::FILE*, std::fclose> file_;
  Owned<void*, dlclose> handle_;
};

// oneTBB's allocator keeps freed blocks for their thread. Unlike a thread_local it still works while the process exits.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes) : bytes_(bytes), data_(bytes == 0 ? nullptr : Allocator().allocate(bytes)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != nullptr) Allocator().deallocate(data_, bytes_);
  }

  std::byte* data() const { return data_; }

 private:
  using Allocator = tbb::cache_aligned_allocator<std::byte>;
  std::size_t bytes_;
  std::byte* data_;
};

}  // namespace

Executable::Executable(std::span<const std::byte> object) {
  initialize_llvm();
  // Each kernel has a linker of its own, so that no state is shared between threads or left at exit.
  LLVMOrcLLJITRef linker = nullptr;
  throw_if(LLVMOrcCreateLLJIT(&linker, nullptr), "start its linker");
  linker_.reset(linker, [](LLVMOrcLLJITRef finished) {
    if (!llvm_has_exited()) LLVMConsumeError(LLVMOrcDisposeLLJIT(finished));
  });
  define_library_calls(linker);
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRangeCopy(reinterpret_cast<const char*>(object.data()), object.size(), "kernel");
  throw_if(LLVMOrcLLJITAddObjectFile(linker, LLVMOrcLLJITGetMainJITDylib(linker), buffer),
           "read a kernel's object file");
  find_symbols([&](const char* name) {
    LLVMOrcExecutorAddress address = 0;
    throw_if(LLVMOrcLLJITLookup(linker, &address, name), "link a kernel");
    return reinterpret_cast<void*>(address);
  });
  watch_for_exit();
}

Executable Executable::from_library(std::span<const std::byte> library) {
  const auto loaded = std::make_shared<MemoryLibrary>(library);
  *static_cast<decltype(&ir::print_line)*>(loaded->find(print_pointer_symbol)) = ir::print_line;
  Executable code;
  code.linker_ = loaded;
  code.find_symbols([&](const char* name) { return loaded->find(name); });
  return code;
}

void Executable::find_symbols(const std::function<void*(const char*)>& find) {
  entry_ = reinterpret_cast<Entry*>(find(entry_symbol));
  scratch_bytes_ = *static_cast<const std::int64_t*>(find(scratch_bytes_symbol));
  grain_ = *static_cast<const std::int64_t*>(find(grain_symbol));
}

ir::Fault Executable::run(const ir::Invocation& invocation) const {
  using Programs = tbb::blocked_range<std::int64_t>;
  const auto first_fault = [](std::int32_t earlier, std::int32_t later) {
    return earlier == no_fault ? later : earlier;
  };
  const auto run_programs = [&](const Programs& programs, std::int32_t earlier) {
    const Scratch scratch(scratch_bytes_);
    return first_fault(earlier, entry_(invocation.arguments.data(), invocation.grid.data(), programs.begin(),
                                       programs.end(), scratch.data()));
  };
  const Programs all(0, ir::program_count(invocation.grid), grain_);
  std::int32_t fault = no_fault;
  if (all.is_divisible()) {
    // Isolated, or cancelling a task group of the caller's would skip programs.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    fault = tbb::parallel_reduce(all, no_fault, run_programs, first_fault, context);
  } else {
    fault = run_programs(all, no_fault);
  }
  return fault == no_fault ? std::nullopt : ir::Fault(fault);
}

}  // namespace safetile::detail::cpu
