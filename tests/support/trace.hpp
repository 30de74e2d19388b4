// Traces a lambda without a Kernel or a device, for tests of the IR and of the back ends.
#pragma once

#include <safetile/language.hpp>

#include "ir/contract.hpp"
#include "ir/trace/tracer.hpp"

namespace safetile::testing {

/// The IR of `body`, with its contract taken out.
template <class Body>
detail::ir::Function trace(Body body) {
  using Signature = typename Kernel<Body>::Signature;
  auto run = [&] { Signature::call(body); };
  detail::ir::Function function = detail::trace::trace_kernel("test", detail::Location::here(), Signature::descriptions,
                                                              detail::trace::Callback(run));
  detail::ir::Contract::extract(function);
  return function;
}

}  // namespace safetile::testing
