#pragma once

// With -Wconsumed, Clang reports straight-line use of an object after std::move. What it misses throws.
#ifdef __clang__
#define SAFETILE_CONSUMABLE [[clang::consumable(unconsumed)]]
#define SAFETILE_MAKES_LIVE [[clang::return_typestate(unconsumed)]]
#define SAFETILE_NEEDS_LIVE [[clang::callable_when("unconsumed", "unknown")]]
#define SAFETILE_CONSUMES SAFETILE_NEEDS_LIVE [[clang::set_typestate(consumed)]]
// Marks a reference parameter that is only lent. Clang would lose track of it, and then warn about a loop of launches.
#define SAFETILE_STAYS_LIVE [[clang::return_typestate(unconsumed)]]
// Around the functions that make that promise, since Clang cannot see them keep it.
#define SAFETILE_LENDING_BEGIN _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wconsumed\"")
#define SAFETILE_LENDING_END _Pragma("clang diagnostic pop")
#else
#define SAFETILE_LENDING_BEGIN
#define SAFETILE_LENDING_END
#define SAFETILE_STAYS_LIVE
#define SAFETILE_CONSUMABLE
#define SAFETILE_MAKES_LIVE
#define SAFETILE_NEEDS_LIVE
#define SAFETILE_CONSUMES
#endif
