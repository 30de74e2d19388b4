#pragma once

// With -Wconsumed, Clang reports straight-line use of an object after std::move. What it misses throws.
#ifdef __clang__
#define SAFETILE_CONSUMABLE [[clang::consumable(unconsumed)]]
#define SAFETILE_MAKES_LIVE [[clang::return_typestate(unconsumed)]]
#define SAFETILE_NEEDS_LIVE [[clang::callable_when("unconsumed", "unknown")]]
#define SAFETILE_CONSUMES SAFETILE_NEEDS_LIVE [[clang::set_typestate(consumed)]]
#else
#define SAFETILE_CONSUMABLE
#define SAFETILE_MAKES_LIVE
#define SAFETILE_NEEDS_LIVE
#define SAFETILE_CONSUMES
#endif
