// A raster's pixel is BANDS values of SOURCE, called `pixel`. With DOUBLES, those are the bits of float64 values.
#include "common/double.cl"

#pragma OPENCL FP_CONTRACT OFF

constant int has_nodata[BANDS] = HAS_NODATA;
constant SOURCE nodata[BANDS] = NODATA;

// Each comparison is false of NaN.
#if DOUBLES
#define COMPARED(a, sign, b) (are_ordered(a, b) & (double_rank(a) sign double_rank(b)))
// Programs also mark holes with the largest float or double.
#define IS_NUMBER(a) (double_size(a) < DOUBLE_INFINITY - 1 && double_size(a) != 0x47efffffe0000000UL)
#define IS_ZERO(a) (double_size(a) == 0)
#define AS_FLOAT(a) to_float(a)
#define AS_INT(a) to_int(a)
#define EQUALS_INT(a, whole) (double_rank(a) == double_rank(from_int(whole)))
#define DIFFERENCE(a, b) to_float(double_difference(a, b))
#else
#define COMPARED(a, sign, b) (a sign b)
#define IS_NUMBER(a) (a - a == 0)
#define IS_ZERO(a) (a == 0)
#define AS_FLOAT(a) (float)(a)
#define AS_INT(a) convert_int_sat(a)
#define EQUALS_INT(a, whole) ((SOURCE)whole == a)
#define DIFFERENCE(a, b) (a - b)
#endif

#define BAND(i) pixel[i]
// Neither NaN, nor infinite, nor the nodata value.
#define KNOWN(i) (IS_NUMBER(pixel[i]) && !(has_nodata[i] && pixel[i] == nodata[i]))
#define IS_CLEAR (ALPHA >= 0 && IS_ZERO(pixel[ALPHA < 0 ? 0 : ALPHA]))

#define LESS(a, b) COMPARED(a, <, b)
#define MORE(a, b) COMPARED(a, >, b)
#define AT_LEAST(a, b) COMPARED(a, >=, b)
#define AT_MOST(a, b) COMPARED(a, <=, b)
#define SAME(a, b) COMPARED(a, ==, b)
#define OTHER(a, b) (LESS(a, b) | MORE(a, b))
