#pragma once

// Deleted functions whose first error line says what to do. Clang prints a reason; g++ prints only template
// arguments, so there the remedy is spelled as the name of one. Type traits see an ordinary deleted function.

// NOLINTBEGIN(bugprone-macro-parentheses)
#if defined(__clang__) && __clang_major__ >= 19
#define SAFETILE_DELETE_WITH_REASON(reason, ...)                                                            \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc++26-extensions\"") __VA_ARGS__ = \
      delete (reason);                                                                                      \
  _Pragma("clang diagnostic pop")
#define SAFETILE_FORBID(remedy, reason, ...) SAFETILE_DELETE_WITH_REASON(reason, __VA_ARGS__)
#define SAFETILE_NO_COPY(Class, remedy, reason)        \
  SAFETILE_FORBID(remedy, reason, Class(const Class&)) \
  SAFETILE_FORBID(remedy, reason, Class& operator=(const Class&))
#else
#define SAFETILE_FORBID(remedy, reason, ...) \
  template <class Remedy = struct remedy>    \
  __VA_ARGS__ = delete;
// The volatile overloads take the place of the implicit ones, which would be chosen over a template.
#define SAFETILE_NO_COPY(Class, remedy, reason)        \
  Class(const volatile Class&) = delete;               \
  Class& operator=(const volatile Class&) = delete;    \
  SAFETILE_FORBID(remedy, reason, Class(const Class&)) \
  SAFETILE_FORBID(remedy, reason, Class& operator=(const Class&))
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace safetile::detail {

/// False, but only once a template is instantiated.
template <class...>
inline constexpr bool never = false;

}  // namespace safetile::detail
