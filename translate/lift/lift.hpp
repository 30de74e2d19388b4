// The lifter: a CUDA block becomes a tile program, and its threads become lanes.
#pragma once

#include "translate/port.hpp"

namespace clang {
class FunctionDecl;
}

namespace safetile::detail::port {

/// Throws a Refusal if it cannot.
Port lift(const clang::FunctionDecl& kernel, const LiftOptions& options);

/// A whole header, not yet formatted. The ports are in `namespace ported`.
std::string header_of(const std::vector<Port>& ports, const std::string& source_name);

}  // namespace safetile::detail::port
