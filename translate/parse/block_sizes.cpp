#include "translate/parse/block_sizes.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "translate/parse/host_values.hpp"

namespace safetile::detail::port {
namespace {

/// A launch site, reached by one chain of calls.
struct Launch {
  const LaunchSite* site;
  std::vector<Call> callers;
  std::optional<Dim3> block = {};
  HostValues::Value shared_bytes = {};
};

/// Whether the kernel is among the functions that the variable is given.
bool may_point_to(const clang::ValueDecl& pointer, const clang::FunctionDecl& kernel, const HostCode& code) {
  const auto is_kernel = [&](const clang::Expr* value) {
    const auto* target = value ? value->IgnoreParenCasts()->getReferencedDeclOfCallee() : nullptr;
    return target && target->getCanonicalDecl() == kernel.getCanonicalDecl();
  };
  if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(&pointer); variable && is_kernel(variable->getInit()))
    return true;
  const auto all = code.assignments.find(pointer.getCanonicalDecl());
  return all != code.assignments.end() && std::ranges::any_of(all->second, is_kernel, &Assignment::value);
}

/// Supposes that the site's template arguments are the kernel's. Returns false if they cannot be.
bool may_launch(const LaunchSite& site, const clang::FunctionDecl& kernel, const HostCode& code, HostValues& values) {
  if (site.kernel) return site.kernel == kernel.getCanonicalDecl();
  if (site.pointer) return may_point_to(*site.pointer, kernel, code);
  if (site.name != kernel.getNameAsString()) return false;
  const auto* arguments = kernel.getTemplateSpecializationArgs();
  for (std::size_t i = 0; arguments && i < std::min<std::size_t>(arguments->size(), site.template_arguments.size());
       ++i) {
    if (arguments->get(i).getKind() != clang::TemplateArgument::Integral) continue;
    const auto wanted = arguments->get(i).getAsIntegral().tryExtValue();
    const auto given = values.value_of(site.template_arguments[i]);
    if (!wanted || (given ? given != wanted : !values.suppose(site.template_arguments[i], whole, *wanted)))
      return false;
  }
  return true;
}

void follow_callers(Launch launch, const clang::FunctionDecl& kernel, const HostCode& code,
                    std::vector<Launch>& found) {
  constexpr std::size_t longest_chain = 4;
  constexpr std::size_t most_launches = 200;
  HostValues values(code, *launch.site, launch.callers);
  if (found.size() >= most_launches || !may_launch(*launch.site, kernel, code, values)) return;
  launch.block = values.block();
  if (launch.block && !is_valid_block(*launch.block)) launch.block.reset();
  launch.shared_bytes = values.value_of(launch.site->shared_bytes);

  const auto* outermost = launch.callers.empty() ? launch.site->function : launch.callers.back().caller;
  const auto calls = outermost ? code.calls.find(outermost->getCanonicalDecl()) : code.calls.end();
  if (!values.wants_caller() || calls == code.calls.end() || launch.callers.size() == longest_chain) {
    found.push_back(std::move(launch));
    return;
  }
  for (const auto& call : calls->second) {
    auto longer = launch;
    longer.callers.push_back(call);
    follow_callers(std::move(longer), kernel, code, found);
  }
}

std::vector<Launch> launches_of(const clang::FunctionDecl& kernel, const HostCode& code) {
  std::vector<Launch> found;
  for (const auto& site : code.launches) {
    // A template's text says no more than its instantiation.
    const auto is_instantiated = [&](const LaunchSite& other) {
      return other.location == site.location && other.kernel == kernel.getCanonicalDecl();
    };
    if (site.kernel || std::ranges::none_of(code.launches, is_instantiated))
      follow_callers({&site, {}}, kernel, code, found);
  }
  return found;
}

std::optional<Dim3> launch_bounds(const clang::FunctionDecl& kernel, const Uses& uses) {
  const auto* bounds = kernel.getAttr<clang::CUDALaunchBoundsAttr>();
  if (!bounds || uses.thread_axes[1] || uses.thread_axes[2] || bounds->getMaxThreads()->isValueDependent()) return {};
  const auto threads = bounds->getMaxThreads()->getIntegerConstantExpr(kernel.getASTContext());
  const Dim3 block{threads ? threads->tryExtValue().value_or(0) : 0, 1, 1};
  return is_valid_block(block) ? std::optional(block) : std::nullopt;
}

Dim3 assumed_block(const Uses& uses) {
  const auto [x, y, z] = uses.thread_axes;
  if (z) return {x ? 8 : 1, y ? 8 : 1, 4};
  // A shared array often has an element for each thread, and a square one a column of padding too.
  std::int64_t side = 0;
  std::int64_t length = 0;
  for (const auto& extents : uses.shared_extents) {
    if (extents.empty() || !std::has_single_bit(static_cast<std::uint64_t>(extents[0]))) continue;
    if (extents.size() == 2 && extents[0] >= 4 && extents[0] <= 32 && extents[1] / 2 * 2 == extents[0])
      side = extents[0];
    if (extents.size() == 1 && extents[0] >= 64 && extents[0] <= 1024 && (length == 0 || extents[0] < length))
      length = extents[0];
  }
  if (x && y && side != 0) return {side, side, 1};
  if (x && !y && length != 0) return {length, 1, 1};
  if (y) return {x ? 16 : 1, 16, 1};
  // Many threads that cannot tell each other apart would all write the same places.
  return {uses.depends_on_block ? 256 : 1, 1, 1};
}

/// The bytes that a launch would ask for if its block were this one.
HostValues::Value shared_bytes_for(const Kernel& kernel, const Launch& launch, const HostCode& code) {
  if (launch.block == kernel.block) return launch.shared_bytes;
  HostValues values(code, *launch.site, launch.callers);
  if (!may_launch(*launch.site, *kernel.declaration, code, values)) return {};
  for (int axis = 0; axis < 3; ++axis) {
    if (!values.suppose(launch.site->block, axis, kernel.block[axis])) return {};
  }
  return values.value_of(launch.site->shared_bytes);
}

void note_other_sizes(Kernel& kernel, const std::vector<Launch>& launches, const Reading& reading) {
  std::vector<std::optional<Dim3>> noted{kernel.block};
  for (const auto& launch : launches) {
    if (std::ranges::count(noted, launch.block) != 0) continue;
    noted.push_back(launch.block);
    const auto place = reading.place_of(launch.site->location);
    const auto size =
        launch.block ? fmt::format("({})", fmt::join(*launch.block, ", ")) : "a size that is not constant";
    kernel.notes.push_back(fmt::format("{}:{} also launches it with blocks of {}; --block ports it for another size",
                                       place.file, place.line, size));
  }
}

void choose_shared_bytes(Kernel& kernel, const std::vector<Launch>& launches, const HostCode& code) {
  const bool is_launched_so = std::ranges::count(launches, kernel.block, &Launch::block) != 0;
  for (const auto& launch : launches) {
    if (is_launched_so && launch.block != kernel.block) continue;
    // The most that any launch asks for serves them all.
    const auto bytes = shared_bytes_for(kernel, launch, code);
    if (bytes > kernel.shared_bytes.value_or(0)) kernel.shared_bytes = bytes;
  }
}

}  // namespace

bool is_valid_block(const Dim3& block) {
  const auto fits = [](std::int64_t size) { return size >= 1 && size <= 1024; };
  return std::ranges::all_of(block, fits) && block[2] <= 64 && fits(block[0] * block[1] * block[2]);
}

void choose_sizes(Kernel& kernel, const Uses& uses, const HostCode& code, const ParseOptions& options) {
  const auto launches = launches_of(*kernel.declaration, code);
  const auto first = std::ranges::find_if(launches, [](const Launch& launch) { return launch.block.has_value(); });
  if (options.block) {
    kernel.block = *options.block;
    kernel.block_origin = BlockOrigin::flag;
  } else if (first != launches.end()) {
    kernel.block = *first->block;
    kernel.block_origin = BlockOrigin::launch_site;
    kernel.launch_place = code.reading.place_of(first->site->location);
    note_other_sizes(kernel, launches, code.reading);
  } else if (const auto bounds = launch_bounds(*kernel.declaration, uses)) {
    kernel.block = *bounds;
    kernel.block_origin = BlockOrigin::launch_bounds;
  } else {
    kernel.block = assumed_block(uses);
    kernel.notes.push_back(fmt::format(
        "blocks of ({}) are assumed, as {}; give the real size with --block X,Y,Z", fmt::join(kernel.block, ", "),
        launches.empty() ? "the file does not launch it" : "no launch has a constant size"));
  }
  kernel.shared_bytes = options.shared_bytes;
  if (!kernel.shared_bytes) choose_shared_bytes(kernel, launches, code);
}

std::vector<std::string> arguments_of_lost_launches(const std::string& name, const HostCode& code) {
  std::vector<std::string> lists;
  for (const auto& site : code.launches) {
    if (site.name != name || site.template_arguments.empty()) continue;
    std::vector<std::string> arguments;
    for (const auto argument : site.template_arguments) {
      std::vector<std::string> words;
      for (const auto& token : argument) words.push_back(code.reading.text_of(token));
      // A local constant has no name at the end of the file, where the template is instantiated.
      const auto is_local = [&](const clang::Token& token) {
        const auto* value = token.is(clang::tok::identifier) ? code.look_up(token, site.function) : nullptr;
        return value && value->getParentFunctionOrMethod();
      };
      const auto value =
          std::ranges::any_of(argument, is_local) ? HostValues(code, site).value_of(argument) : std::nullopt;
      arguments.push_back(value ? std::to_string(*value) : fmt::format("{}", fmt::join(words, " ")));
    }
    lists.push_back(fmt::format("<{}>", fmt::join(arguments, ", ")));
  }
  return lists;
}

}  // namespace safetile::detail::port
