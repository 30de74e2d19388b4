#include "translate/tool/lifting.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "translate/lift/lift.hpp"

namespace safetile::detail::port {

// The structured binding stops the build if a type has a member that is not listed.
#define SAFETILE_SENT_WHOLE(Struct, ...)                            \
  NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Struct, __VA_ARGS__)           \
  [[maybe_unused]] inline void check_members(const Struct& value) { \
    [[maybe_unused]] const auto& [__VA_ARGS__] = value;             \
  }

SAFETILE_SENT_WHOLE(Place, file, line, column)
SAFETILE_SENT_WHOLE(RacingAccess, place, what)
SAFETILE_SENT_WHOLE(Refusal, place, construct, advice, race)
SAFETILE_SENT_WHOLE(HostParameter, name, type, is_tensor, written, argument, offset, variable, variable_bytes)
SAFETILE_SENT_WHOLE(AtomicUse, tensor, in_original, place, why)
SAFETILE_SENT_WHOLE(Port, name, code, parameters, block, shared_bytes, atomics, notes, uses_tensor_cores)

std::variant<Port, Refusal> lift_in_isolation(const Kernel& kernel, const LiftOptions& options,
                                              const StepLimits& limits) {
  const auto work = [&] {
    nlohmann::json result;
    try {
      result["port"] = lift(*kernel.declaration, options);
    } catch (const Refusal& refusal) {
      result["refusal"] = refusal;
    }
    return result.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  try {
    const auto result = nlohmann::json::parse(isolated(work, limits));
    if (result.contains("port")) return result.at("port").get<Port>();
    return result.at("refusal").get<Refusal>();
  } catch (const StepFailed& failure) {
    return Refusal{kernel.place, fmt::format("the lifter {}", failure.what()),
                   "the fault is safetile-port's and not the kernel's; port this kernel by hand"};
  }
}

}  // namespace safetile::detail::port
