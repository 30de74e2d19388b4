#include "tests/language/global_kernel.hpp"

namespace safetile::testing {

const Kernel<FillWith, int> global_kernel{"global_kernel", FillWith{}, 7};

}  // namespace safetile::testing
