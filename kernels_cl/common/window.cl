// Of a wide range, a pixel has only a window of levels: eight runs of 16, whose numbers are the bytes of a word. A
// table has a window for every WINDOW_PIXELS pixels of a row, and its rows are as long as the guide's.
#include "common/base.cl"

#define WINDOW_RUNS 8
#define WINDOW_PIXELS 8

INLINE int run_in(ulong window, int slot) { return (int)(window >> 8 * (slot % WINDOW_RUNS)) & 255; }

INLINE ulong window_at(global const ulong* windows, int pitch, int x, int y) {
  return windows[(y * pitch + x) / WINDOW_PIXELS];
}
