// Turns a model's reply, which may be any text, into source that is safe to hand to Clang.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace safetile::detail::port::model {

/// Why an answer is not used. Both the user and the model read the message.
struct Dropped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The code in the reply's fences, or all of a reply that is nothing but code. Throws `Dropped`.
std::string code_in(std::string_view reply, bool cut_off);

/// Keeps an `#include` only if it names a toolkit's or a standard header that kernels use, and a comment only if
/// `original` has it, since nothing checks what a comment claims. Throws `Dropped` at any other directive that reads a
/// file or steers the compiler, and at a conditional that `original` lacks, as only one of its branches would be run.
std::string screened(std::string_view code, std::string_view original);

/// Throws `Dropped` if the code has a name that only NVIDIA's toolkit knows.
void require_hip(std::string_view code);

}  // namespace safetile::detail::port::model
