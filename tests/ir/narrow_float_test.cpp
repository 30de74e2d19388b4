// Checks encode_float, which shifts bits, against a search of a table that is made from each format's definition.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <safetile/element.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace safetile::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

class Format {
 public:
  Format(DType type, int exponent_bits, int fraction_bits, double largest)
      : type(type), padding_(8 * size_of(type) - 1 - exponent_bits - fraction_bits) {
    const int bias = (1 << (exponent_bits - 1)) - 1;
    for (int code = 0; magnitudes.empty() || magnitudes.back() <= largest; ++code) {
      const int exponent = code >> fraction_bits;
      const double fraction = std::ldexp(code % (1 << fraction_bits), -fraction_bits);
      magnitudes.push_back(exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias));
    }
  }

  Bits bits(Bits code, bool negative) const { return code << padding_ | Bits{negative} << (8 * size_of(type) - 1); }

  Bits nearest(double value) const {
    const double magnitude = std::min(std::fabs(value), magnitudes.back());
    Bits code = std::ranges::lower_bound(magnitudes, magnitude) - magnitudes.begin();
    if (code > 0) {
      const double middle = (magnitudes[code - 1] + magnitudes[code]) / 2;
      if (magnitude < middle || (magnitude == middle && code % 2 == 1)) --code;
    }
    const bool saturates = size_of(type) == 1;
    return bits(saturates ? std::min<Bits>(code, magnitudes.size() - 2) : code, std::signbit(value));
  }

  DType type;
  /// By code. The last is the first that is too large, which stands for infinity.
  std::vector<double> magnitudes;

 private:
  int padding_;
};

const Format& format(int which) {
  static const std::vector<Format> formats{{DType::f8e4m3, 4, 3, 448},
                                           {DType::f8e5m2, 5, 2, 57344},
                                           {DType::f16, 5, 10, 65504},
                                           {DType::bf16, 8, 7, 0x1.FEp127},
                                           {DType::tf32, 8, 10, 0x1.FFCp127}};
  return formats[which];
}

TEST_CASE("every finite narrow float decodes to the value that its format defines") {
  const Format& narrow = format(GENERATE(0, 1, 2, 3, 4));
  CAPTURE(name_of(narrow.type));
  for (Bits code = 0; code + 1 < narrow.magnitudes.size(); ++code) {
    for (const bool negative : {false, true}) {
      const double value = decode_float(narrow.type, narrow.bits(code, negative));
      if (std::fabs(value) != narrow.magnitudes[code] || std::signbit(value) != negative) FAIL("code " << code);
    }
  }
  SUCCEED();
}

TEST_CASE("narrowing rounds once to nearest even, at and beside every value and every tie") {
  const Format& narrow = format(GENERATE(0, 1, 2, 3, 4));
  CAPTURE(name_of(narrow.type));
  for (std::size_t code = 0; code + 1 < narrow.magnitudes.size(); ++code) {
    const double exact = narrow.magnitudes[code];
    for (const double point : {exact, (exact + narrow.magnitudes[code + 1]) / 2}) {
      for (const double value : {point, -point, std::nextafter(point, -infinity), std::nextafter(point, infinity)}) {
        if (encode_float(narrow.type, value) != narrow.nearest(value)) FAIL("value " << std::hexfloat << value);
      }
    }
  }
  SUCCEED();
}

TEST_CASE("fp8 saturates, wider floats overflow to infinity, and NaN stays NaN") {
  const Format& narrow = format(GENERATE(0, 1, 2, 3, 4));
  CAPTURE(name_of(narrow.type));
  const auto round = [&](double value) { return decode_float(narrow.type, encode_float(narrow.type, value)); };
  const double overflow = size_of(narrow.type) == 1 ? narrow.magnitudes.end()[-2] : infinity;
  for (const double huge : {narrow.magnitudes.back(), 1e300, infinity}) {
    CHECK(round(huge) == overflow);
    CHECK(round(-huge) == -overflow);
  }
  CHECK(round(1e-300) == 0);
  CHECK(std::isnan(round(std::nan(""))));
}

TEST_CASE("a 64-bit integer rounds once on its way to a narrow float") {
  // Just above a tie, by less than a double can hold.
  constexpr std::int64_t above_tie = (std::int64_t{257} << 54) + 1;
  CHECK(static_cast<float>(bf16(above_tie)) == 0x1.02p62F);
  CHECK(static_cast<float>(bf16(-above_tie)) == -0x1.02p62F);
}

}  // namespace
}  // namespace safetile::detail
