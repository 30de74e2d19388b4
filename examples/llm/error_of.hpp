#pragma once

#include <exception>
#include <string>

namespace llm {

/// For a C function, which must not throw: null, or the text of the error, which lasts until this thread's next call.
const char* error_of(const auto& action) {
  thread_local std::string message;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

}  // namespace llm
