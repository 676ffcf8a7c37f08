// Rows are read as aligned 64-bit words of LANES values of the type SOURCE, and added up in the type SUM.
// Every row is a whole number of words, so a word is wholly inside or outside it, and borders need no masks.
#include "common/base.cl"

// INDEX is int where that will do, since long ones cost a GPU dearly. Unsigned sums keep compilers from widening it.
typedef JOIN(u, INDEX) Index;
typedef ulong Word;
typedef JOIN(SUM, LANES) Sums;
#define LANE_BITS (64 / LANES)
#define widen(word) JOIN(convert_, JOIN(SUM, LANES))(JOIN(as_, JOIN(SOURCE, LANES))(word))

// The word that starts `lanes` values into `low` and goes on in `high`.
INLINE Word window(Word low, Word high, int lanes) {
  const uint bits = lanes * LANE_BITS;
  const uint4 halves = (uint4)(as_uint2(low), as_uint2(high));
  const uint3 part = bits < 32 ? halves.xyz : halves.yzw;
  return as_ulong(
      (uint2)((uint)(upsample(part.y, part.x) >> (bits & 31)), (uint)(upsample(part.z, part.y) >> (bits & 31))));
}

#if LANES == 8
// Bytes are added two to a 32-bit addition, which holds for 257 terms. The even bytes are never split off:
// their sums are what remains of the whole words' sum without the odd ones.
// It is (whole, odd) in one vector, since Mesa 25 miscompiles a struct of the two.
typedef uint4 Tally;

INLINE Tally empty_tally(void) { return 0; }

INLINE void add_word(Tally* tally, Word word) {
  *tally += (uint4)(as_uint2(word), (as_uint2(word) >> 8) & 0x00ff00ffu);
}

INLINE Sums sums_of(Tally tally) {
  Sums sums;
  sums.even = convert_uint4(as_ushort4(tally.lo - (tally.hi << 8)));
  sums.odd = convert_uint4(as_ushort4(tally.hi));
  return sums;
}
#else
typedef Sums Tally;

INLINE Tally empty_tally(void) { return (Sums)0; }
INLINE void add_word(Tally* tally, Word word) { *tally += widen(word); }
INLINE Sums sums_of(Tally tally) { return tally; }
#endif

typedef JOIN(TARGET, LANES) Stored;
#define narrow(sums) JOIN(convert_, JOIN(TARGET, LANES))(sums)

// A stage's planes reach beyond the picture, because shifted views do. All in rows and in the reader's words.
typedef struct {
  int rows;
  int words;
  int margin_rows;
  int margin_words;
} Layout;
