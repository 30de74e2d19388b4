// Lets the tool link in a tree that lacks the model stage.
#include "translate/model/model.hpp"

namespace safetile::detail::port {

void ModelOptions::validate() const { throw std::invalid_argument("this build has no model stage"); }

ModelResult port_with_model(const ParsedFile&, const Kernel&, const Refusal&, const LiftOptions&, const VerifyOptions&,
                            const ModelOptions&) {
  return {};
}

ModelResult hip_with_model(const ParsedFile&, const Kernel&, const VerifyOptions&, const ModelOptions&) { return {}; }

std::string hip_file_of(const std::vector<ModelResult>&, const std::string&) { return {}; }

}  // namespace safetile::detail::port
