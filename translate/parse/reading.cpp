#include "translate/parse/reading.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/ASTUnit.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <fmt/format.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <algorithm>
#include <set>

#include "translate/parse/sources.hpp"

namespace safetile::detail::port {
namespace {

namespace vfs = llvm::vfs;

/// The disk and the overlays, with each file normalized when it is first asked about.
class Sources : public vfs::ProxyFileSystem {
 public:
  explicit Sources(const std::vector<Overlay>& overlays) : ProxyFileSystem(vfs::getRealFileSystem()) {
    if (const auto error = memory_.setCurrentWorkingDirectory(full_path("."))) throw InputError(error.message());
    for (const auto& [file, text] : llvm::reverse(overlays)) add(file, text);
    for (const auto& [file, text] : prelude()) add(file, text);
  }

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    const auto file = load(path.str());
    if (file.empty()) {
      const auto on_disk = ProxyFileSystem::status(path);
      return on_disk && on_disk->isDirectory() ? on_disk : memory_.status(path);
    }
    return vfs::Status::copyWithNewName(*memory_.status(file), path);
  }

  bool exists(const llvm::Twine& path) override { return static_cast<bool>(status(path)); }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    const auto file = load(path.str());
    if (file.empty()) return std::make_error_code(std::errc::no_such_file_or_directory);
    return vfs::File::getWithPath(memory_.openFileForRead(file), path);
  }

 private:
  /// A file has one name in memory however it was reached, or `#pragma once` would fail.
  static std::string one_name(const std::string& path) {
    std::error_code error;
    const auto name = std::filesystem::weakly_canonical(full_path(path), error);
    return error ? path : name.string();
  }

  void add(const std::string& path, const std::string& text) {
    const auto file = one_name(path);
    if (loaded_.insert(file).second) memory_.addFile(file, 0, llvm::MemoryBuffer::getMemBufferCopy(text, file));
  }

  std::string load(const std::string& path) {
    auto file = one_name(path);
    if (loaded_.contains(file)) return file;
    const auto text = read_source(file);
    if (!text) return {};
    add(file, *text);
    return file;
  }

  vfs::InMemoryFileSystem memory_;
  std::set<std::string> loaded_;
};

class ErrorLog : public clang::DiagnosticConsumer {
 public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error) return;
    // nvcc only warns about a misplaced `#pragma unroll`, and Clang keeps the statement.
    if (diagnostic.getID() == clang::diag::err_pragma_loop_precedes_nonloop) return;
    llvm::SmallString<128> message;
    diagnostic.FormatDiagnostic(message);
    errors.push_back({diagnostic.getLocation(), std::string(message), instantiation()});
  }

  std::vector<ParseError> errors;
  const clang::CompilerInstance* compiler = nullptr;

 private:
  const clang::Decl* instantiation() const {
    if (!compiler || !compiler->hasSema()) return nullptr;
    for (const auto& step : llvm::reverse(compiler->getSema().CodeSynthesisContexts)) {
      if (step.Kind == clang::Sema::CodeSynthesisContext::TemplateInstantiation &&
          llvm::isa_and_nonnull<clang::FunctionDecl>(step.Entity)) {
        return step.Entity;
      }
    }
    return nullptr;
  }
};

class IncludeLog : public clang::PPCallbacks {
 public:
  IncludeLog(Reading& reading, const clang::Preprocessor& preprocessor)
      : reading_(reading), preprocessor_(preprocessor) {}

  bool FileNotFound(llvm::StringRef name) override {
    // The directive has been read to its end, and each file is read by a Lexer.
    auto* lexer = static_cast<clang::Lexer*>(preprocessor_.getCurrentFileLexer());  // NOLINT
    auto place = reading_.place_of(lexer->getSourceLocation().getLocWithOffset(-1));
    place.column = 1;
    if (std::ranges::count(reading_.skipped_includes, name.str(), &SkippedInclude::name) == 0) {
      reading_.skipped_includes.push_back({name.str(), place});
    }
    return true;
  }

  void LexedFileChanged(clang::FileID id, LexedFileChangeReason reason, clang::SrcMgr::CharacteristicKind /*kind*/,
                        clang::FileID /*previous*/, clang::SourceLocation /*location*/) override {
    const auto file = preprocessor_.getSourceManager().getFileEntryRefForID(id);
    if (!file || reason != LexedFileChangeReason::EnterFile) return;
    if (file->getName().starts_with(prelude_folder)) {
      reading_.is_hip |= file->getName().ends_with("hip_runtime.h");
    } else if (auto path = full_path(file->getName().str()); seen_.insert(path).second) {
      reading_.files.push_back(std::move(path));
    }
  }

 private:
  Reading& reading_;
  const clang::Preprocessor& preprocessor_;
  std::set<std::string> seen_;
};

/// Most of the time would go to the standard library's host functions, which no kernel can call.
class BodySkipper : public clang::ASTConsumer {
 public:
  bool shouldSkipFunctionBody(clang::Decl* declaration) override {
    const auto* function = declaration->getAsFunction();
    const auto& sources = declaration->getASTContext().getSourceManager();
    if (!function || !sources.isInSystemHeader(function->getLocation())) return false;
    // <cmath> is read as device code, but its special functions are not for the device.
    if (sources.getFilename(sources.getExpansionLoc(function->getLocation())).ends_with(".tcc")) return true;
    return !function->hasAttr<clang::CUDADeviceAttr>() && !function->hasAttr<clang::CUDAGlobalAttr>();
  }
};

class ReadAction : public clang::ASTFrontendAction {
 public:
  ReadAction(Reading& reading, ErrorLog& log) : reading_(reading), log_(log) {}

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*file*/) override {
    log_.compiler = &compiler;
    reading_.context = &compiler.getASTContext();
    // After a fatal error Clang would instantiate no more templates.
    compiler.getDiagnostics().setFatalsAsError(true);
    auto& preprocessor = compiler.getPreprocessor();
    preprocessor.addPPCallbacks(std::make_unique<IncludeLog>(reading_, preprocessor));
    preprocessor.setTokenWatcher([&reading = reading_](const clang::Token& token) {
      if (!token.isAnnotation() && !reading.is_system(token.getLocation())) reading.tokens.push_back(token);
    });
    return std::make_unique<BodySkipper>();
  }

 private:
  Reading& reading_;
  ErrorLog& log_;
};

std::vector<std::string> command_for(const std::string& file, const std::vector<std::string>& flags) {
  const std::string prelude(prelude_folder.substr(0, prelude_folder.size() - 1));
  std::vector<std::string> command{SAFETILE_CLANG, "-fsyntax-only", "-xcuda", "-std=c++17", "--no-default-config"};
  const auto add = [&](std::initializer_list<std::string> words) { command.insert(command.end(), words); };
  add({"--cuda-device-only", "--cuda-gpu-arch=sm_80", "-resource-dir", SAFETILE_CLANG_RESOURCES});
  add({"-nocudainc", "-nocudalib", "--cuda-path=" + prelude, "-isystem", prelude});
  add({"-include", prelude + "/cuda_runtime.h"});
  // A corrected typo would change what a kernel means.
  add({"-Wno-everything", "-ferror-limit=0", "-fno-spell-checking", "-fno-caret-diagnostics"});
  command.insert(command.end(), flags.begin(), flags.end());
  command.push_back(file);
  return command;
}

}  // namespace

Place Reading::place_of(clang::SourceLocation location) const {
  const auto& sources = context->getSourceManager();
  const auto place = sources.getPresumedLoc(sources.getExpansionLoc(location), /*UseLineDirectives=*/false);
  if (place.isInvalid()) return {};
  const std::string file = place.getFilename();
  return {file.starts_with('<') ? file : full_path(file), static_cast<int>(place.getLine()),
          static_cast<int>(place.getColumn())};
}

bool Reading::is_system(clang::SourceLocation location) const {
  return location.isInvalid() || context->getSourceManager().isInSystemHeader(location);
}

bool Reading::is_before(clang::SourceLocation a, clang::SourceLocation b) const {
  return a.isValid() && b.isValid() && context->getSourceManager().isBeforeInTranslationUnit(a, b);
}

bool Reading::contains(clang::SourceRange range, clang::SourceLocation location) const {
  return range.isValid() && location.isValid() && !is_before(location, range.getBegin()) &&
         !is_before(range.getEnd(), location);
}

llvm::ArrayRef<clang::Token> Reading::tokens_in(clang::SourceRange range) const {
  const auto begin = std::ranges::partition_point(
      tokens, [&](const clang::Token& token) { return is_before(token.getLocation(), range.getBegin()); });
  const auto end = std::partition_point(
      begin, tokens.end(), [&](const clang::Token& token) { return contains(range, token.getLocation()); });
  return {std::to_address(begin), std::to_address(end)};
}

std::string Reading::text_of(const clang::Token& token) const {
  return clang::Lexer::getSpelling(token, context->getSourceManager(), context->getLangOpts());
}

Reading read(const std::string& file, const std::vector<std::string>& flags, const std::vector<Overlay>& overlays) {
  const auto command = command_for(file, flags);
  std::vector<const char*> arguments;
  for (const auto& word : command) arguments.push_back(word.c_str());

  const auto sources = llvm::makeIntrusiveRefCnt<Sources>(overlays);
  const auto diagnostic_options = std::make_shared<clang::DiagnosticOptions>();
  auto* log = new ErrorLog;  // The engine owns it.
  const auto diagnostics = clang::CompilerInstance::createDiagnostics(*sources, *diagnostic_options, log);
  const auto failure = [&] {
    return InputError(fmt::format("Clang cannot read {}: {}", file, log->errors.empty() ? "" : log->errors[0].message));
  };
  const std::shared_ptr<clang::CompilerInvocation> invocation =
      clang::createInvocation(arguments, {.Diags = diagnostics, .VFS = sources});
  if (!invocation || !log->errors.empty()) throw failure();
  invocation->getFrontendOpts().SkipFunctionBodies = true;
  // CPATH could put a toolkit before the prelude.
  std::erase_if(invocation->getHeaderSearchOpts().UserEntries,
                [](const auto& folder) { return folder.Group == clang::frontend::Angled && is_toolkit(folder.Path); });

  Reading reading;
  reading.unit =
      clang::ASTUnit::create(invocation, diagnostic_options, diagnostics, clang::CaptureDiagsKind::None, false);
  reading.unit->getFileManager().setVirtualFileSystem(sources);
  ReadAction action(reading, *log);
  const bool ran = clang::ASTUnit::LoadFromCompilerInvocationAction(
      invocation, std::make_shared<clang::PCHContainerOperations>(), diagnostic_options, diagnostics, &action,
      reading.unit.get(), /*Persistent=*/false);
  log->compiler = nullptr;
  if (!ran) throw failure();
  reading.unit->getPreprocessor().setTokenWatcher(nullptr);
  reading.errors = std::move(log->errors);
  return reading;
}

}  // namespace safetile::detail::port
