// A raster's pixel is BANDS values of SOURCE, called `pixel`.
#include "common/base.cl"

#pragma OPENCL FP_CONTRACT OFF

constant int has_nodata[BANDS] = HAS_NODATA;
constant SOURCE nodata[BANDS] = NODATA;

#define BAND(i) pixel[i]
// Neither NaN, nor infinite, nor the nodata value.
#define KNOWN(i) (pixel[i] - pixel[i] == 0 && !(has_nodata[i] && pixel[i] == nodata[i]))
#define IS_CLEAR (ALPHA >= 0 && pixel[ALPHA < 0 ? 0 : ALPHA] == 0)

#define LESS(a, b) (a < b)
#define MORE(a, b) (a > b)
#define AT_LEAST(a, b) (a >= b)
#define AT_MOST(a, b) (a <= b)
#define SAME(a, b) (a == b)
#define OTHER(a, b) ((a < b) | (a > b))
