// Double precision from integers, for devices without it. Results round as IEEE 754 says, except that arithmetic takes
// numbers below 2^-1022 for zero.
#include "common/base.cl"

typedef ulong Double;

#define DOUBLE_SIGN 0x8000000000000000UL
#define DOUBLE_INFINITY 0x7ff0000000000000UL
#define DOUBLE_NAN 0x7ff8000000000000UL

INLINE Double double_size(Double a) { return a & ~DOUBLE_SIGN; }
INLINE bool is_finite_double(Double a) { return double_size(a) < DOUBLE_INFINITY; }
INLINE bool are_ordered(Double a, Double b) { return max(double_size(a), double_size(b)) <= DOUBLE_INFINITY; }

// A whole number that has the same order as the doubles.
INLINE long double_rank(Double a) { return a & DOUBLE_SIGN ? -(long)double_size(a) : (long)a; }

// A finite double is its significand times 2 to its exponent.
INLINE int exponent_of(Double a) { return (int)(double_size(a) >> 52) - 1075; }
INLINE ulong significand_of(Double a) { return double_size(a) >> 52 ? (a & 0xfffffffffffffUL) | 1UL << 52 : 0; }

// The nearest double to `digits` times 2 to the `exponent`. Their last bit must be set if any beyond it was.
static Double nearest_double(Double sign, int exponent, ulong digits) {
  const int zeros = (int)clz(digits);
  const int biased = exponent - zeros + 63 + 1023;
  if (digits == 0 || biased <= 0) return sign;
  if (biased >= 2047) return sign | DOUBLE_INFINITY;
  const ulong kept = digits << zeros >> 11;
  const ulong rest = digits << zeros & 0x7ff;
  return sign | (((ulong)(biased - 1) << 52) + kept + (rest + (kept & 1) > 0x400));
}

// Nothing finite becomes infinite, and nothing else becomes zero.
static float to_float(Double a) {
  const float size = clamp(ldexp((float)significand_of(a), exponent_of(a)), FLT_MIN, FLT_MAX);
  const float special = double_size(a) == 0 ? 0 : double_size(a) == DOUBLE_INFINITY ? INFINITY : NAN;
  return (a & DOUBLE_SIGN ? -1 : 1) * (is_finite_double(a) && double_size(a) != 0 ? size : special);
}

// What floats made of an infinity, a NaN or a division by zero.
INLINE Double special_double(float value) {
  return isnan(value) ? DOUBLE_NAN : (value < 0 ? DOUBLE_SIGN : 0) | (isinf(value) ? DOUBLE_INFINITY : 0);
}

// Towards zero, and held within the range of an int.
static int to_int(Double a) {
  const int shift = -exponent_of(a);
  const long size = shift < 21 ? 1L << 32 : shift > 63 ? 0 : (long)(significand_of(a) >> shift);
  return convert_int_sat(a & DOUBLE_SIGN ? -size : size);
}

INLINE Double from_int(int value) { return nearest_double(value < 0 ? DOUBLE_SIGN : 0, 0, abs(value)); }

static Double double_sum(Double a, Double b) {
  if (!is_finite_double(a) || !is_finite_double(b)) return special_double(to_float(a) + to_float(b));
  const Double larger = double_size(a) < double_size(b) ? b : a;
  const Double smaller = a ^ b ^ larger;
  const int shift = min(exponent_of(larger) - exponent_of(smaller), 63);
  const ulong whole = significand_of(smaller) << 10;
  const ulong aligned = whole >> shift | (whole >> shift << shift != whole);
  const ulong digits = (significand_of(larger) << 10) + ((a ^ b) & DOUBLE_SIGN ? -aligned : aligned);
  return nearest_double(digits ? larger & DOUBLE_SIGN : 0, exponent_of(larger) - 10, digits);
}

INLINE Double double_difference(Double a, Double b) { return double_sum(a, b ^ DOUBLE_SIGN); }

static Double double_product(Double a, Double b) {
  if (!is_finite_double(a) || !is_finite_double(b)) return special_double(to_float(a) * to_float(b));
  const ulong first = significand_of(a) << 11;
  const ulong second = significand_of(b) << 11;
  return nearest_double((a ^ b) & DOUBLE_SIGN, exponent_of(a) + exponent_of(b) + 42,
                        mul_hi(first, second) | (first * second != 0));
}

static Double double_quotient(Double a, Double b) {
  const ulong divisor = significand_of(b);
  if (!is_finite_double(a) || !is_finite_double(b) || divisor == 0) return special_double(to_float(a) / to_float(b));
  ulong digits = 0;
  ulong remainder = significand_of(a);
  for (int bit = 0; bit < 62; ++bit) {
    const bool fits = remainder >= divisor;
    digits = 2 * digits + fits;
    remainder = 2 * (remainder - (fits ? divisor : 0));
  }
  return nearest_double((a ^ b) & DOUBLE_SIGN, exponent_of(a) - exponent_of(b) - 61, digits | (remainder != 0));
}
