// Lets PyTorch fill and read the weights of examples/llm where they lie.
#include <variant>

#include "bench/peers/interface.hpp"
#include "examples/llm/weights.hpp"

namespace safetile::bench {

extern "C" const char* peers_add_weight(llm::AnyNamedTensors* tensors, const char* name, const TensorData* tensor) {
  return error_of([&] { std::get<llm::NamedTensors<bf16>>(*tensors).insert_or_assign(name, as<bf16, 1>(tensor)); });
}

}  // namespace safetile::bench
