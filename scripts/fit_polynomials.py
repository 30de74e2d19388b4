#!/usr/bin/env python3
"""Prints ir/math/coefficients.hpp. Needs mpmath; pipe the output through clang-format."""

from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 80
Function = Callable[[mp.mpf], mp.mpf]
Range = tuple[float, float]


def fit(function: Function, interval: Range, tolerance: float) -> str:
    """The Chebyshev interpolant of lowest degree within the tolerance, highest power first."""
    low, high = interval
    # The margin covers rounding; the nudge at the low end avoids removable singularities.
    margin = (high - low) / 4096
    for terms in range(2, 40):
        coefficients, error = mp.chebyfit(function, [low + 1e-30, high + margin], terms, error=True)
        if error < tolerance:
            return ", ".join(repr(float(c)) for c in coefficients)
    raise ValueError(f"no polynomial is close enough on {interval}")


def emit(
    name: str,
    meaning: str,
    function: Function,
    single: Range | None,
    wide: Range | None,
    slack: int,
) -> None:
    """`slack` is the error allowed, as a power of two times the precision of the type."""
    lists = [fit(function, r, 2.0 ** (slack - bits)) if r else "" for r, bits in ((single, 24), (wide, 53))]
    print(f"/// {meaning}\ninline constexpr Polynomial {name}{{{{{lists[0]}}}, {{{lists[1]}}}}};")


def both(name: str, meaning: str, function: Function, interval: Range, slack: int) -> None:
    emit(name, meaning, function, interval, interval, slack)


def odd(name: str, function: Function, limit: float, slack: int) -> None:
    meaning = f"{name}(x) = x + x^3 P(x^2), for |x| <= {limit}."
    both(
        f"{name}_tail",
        meaning,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        (0, limit**2),
        slack,
    )


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x) - 1


def stirling(w: mp.mpf) -> mp.mpf:
    x = 1 / mp.sqrt(w)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def two_over_pi(name: str, width: int, precision: int, count: int) -> None:
    with mp.workprec(width * count + 64):
        bits = int(mp.ldexp(2 / mp.pi, width * count - precision - 1))
    words = ", ".join(hex(bits >> width * i & (1 << width) - 1) for i in reversed(range(count)))
    print(f"/// The bits of 2/pi after {precision + 1} zeros, in words of {width}.")
    print(f"inline constexpr std::array<std::uint64_t, {count}> {name}{{{words}}};")


def constant(name: str, value: mp.mpf) -> None:
    print(f"inline constexpr Constant {name}{{{float(value)!r}, {float(value - float(value))!r}}};")


def main() -> None:
    print("// Written by scripts/fit_polynomials.py.\n#pragma once\n\n#include <array>\n#include <cstdint>\n")
    print('#include "ir/math/expr.hpp"\n\nnamespace safetile::detail::ir::math {\n')
    constant("pi", +mp.pi)
    constant("ln2", mp.log(2))
    constant("ln10", mp.log(10))
    constant("log2e", 1 / mp.log(2))
    constant("log10e", 1 / mp.log(10))
    constant("two_thirds", mp.mpf(2) / 3)
    constant("stirling_offset", (mp.log(2 * mp.pi) - 1) / 2)
    print()
    both(
        "exp_tail",
        "e^x = 1 + x + x^2 P(x).",
        lambda x: (mp.expm1(x) - x) / x**2,
        (-0.35, 0.351),
        -1,
    )
    emit(
        "log_tail",
        "log(1 + x) = x + x^2 P(x).",
        lambda x: (mp.log1p(x) - x) / x**2,
        (-0.293, 0.415),
        None,
        0,
    )
    both(
        "atanh_tail",
        "2 atanh(x) = 2x + 2/3 x^3 + x^5 P(x^2).",
        lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
        (1e-15, 0.0295),
        -1,
    )
    odd("sin", mp.sin, 1, -1)
    both(
        "cos_tail",
        "cos(x) = 1 + x^2 P(x^2).",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        (0, 1),
        -2,
    )
    odd("half_wave", mp.sin, 1.58, 0)
    odd("sinpi_over_pi", lambda x: mp.sinpi(x) / mp.pi, 0.5, -1)
    odd("asin", mp.asin, 0.5, 0)
    odd("atan", mp.atan, 1, -1)
    odd("sinh", mp.sinh, 1, -1)
    odd("tanh", mp.tanh, 0.625, 1)
    both(
        "erf_tail",
        "erf(x) = x + x P(x^2).",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        (0, 1),
        -1,
    )
    emit(
        "log2_erfc",
        "log2(erfc(x)) = P(x - 1).",
        lambda x: mp.log(mp.erfc(x + 1), 2),
        (0, 3),
        None,
        2,
    )
    meaning = "erfc(x) e^(x^2) (1 + 2x) = 1 + P((x - 3) / (x + 3))."
    emit("scaled_erfc", meaning, scaled_erfc, (-1, 0.55), (-1, 0.81), -1)
    both(
        "stirling_tail",
        "What Stirling's formula lacks is P(1 / x^2) / x.",
        stirling,
        (1e-12, 1 / 64),
        -2,
    )
    both(
        "lgamma_near_zeros",
        "lgamma(x) = (x - 1) (x - 2) P(x - 1.625).",
        lambda t: mp.loggamma(t + 1.625) / ((t + 0.625) * (t - 0.375)),
        (-0.875, 0.875),
        -2,
    )
    two_over_pi("two_over_pi_single", 32, 24, 7)
    two_over_pi("two_over_pi_double", 64, 53, 19)
    print("\n}  // namespace safetile::detail::ir::math")


if __name__ == "__main__":
    main()
