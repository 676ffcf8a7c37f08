// One step of a semi-global path for a run of 16 levels, which are held one or, with PAIRED, two to a word.
// `penalty` is for a step up by one level, and for one down.
#include "common/vendor.cl"
#include "common/volume.cl"

#if PAIRED
// The first four words have levels 4k and 4k + 2, and the others 4k + 1 and 4k + 3. No sum carries between halves.
typedef uint8 Run;
#define BOTH 0x10001u

INLINE Run run_of(uint4 bytes) { return (Run)(bytes & 255 * BOTH, bytes >> 8 & 255 * BOTH); }
INLINE uint4 bytes_of(Run run) { return run.lo + run.hi * 256; }
INLINE int first_of(Run run) { return run.s0 & 255; }
INLINE int last_of(Run run) { return run.s7 >> 16; }

INLINE uint4 lesser_pairs(uint4 a, uint4 b) {
  return (uint4)(min_halves(a.x, b.x), min_halves(a.y, b.y), min_halves(a.z, b.z), min_halves(a.w, b.w));
}
INLINE Run lesser(Run a, Run b) { return (Run)(lesser_pairs(a.lo, b.lo), lesser_pairs(a.hi, b.hi)); }

INLINE int least_of(Run run) {
  const uint4 four = lesser_pairs(run.lo, run.hi);
  const uint two = min_halves(min_halves(four.x, four.y), min_halves(four.z, four.w));
  return min(two & 0xffff, two >> 16);
}

INLINE Run advanced(Run old, int below, int above, uint4 cost, int2 penalty, int least, int jump) {
  const uint4 under = straddling((uint4)((uint)below << 16, old.s456), old.hi);
  const uint4 over = straddling(old.lo, (uint4)(old.s123, (uint)above));
  const Run stepped = lesser((Run)(under, old.lo) + penalty.x * BOTH, (Run)(old.hi, over) + penalty.y * BOTH);
  return run_of(cost) + lesser(lesser(old, stepped), (Run)((least + jump) * BOTH)) - least * BOTH;
}
#else
typedef Levels Run;

INLINE Run run_of(uint4 bytes) { return unpacked(bytes); }
INLINE uint4 bytes_of(Run run) { return as_uint4(convert_uchar16(run)); }
INLINE int first_of(Run run) { return run.s0; }
INLINE int last_of(Run run) { return run.sf; }
INLINE Run lesser(Run a, Run b) { return min(a, b); }
INLINE int least_of(Run run) { return least_level(run); }

// Sums in bytes must not wrap round.
INLINE Run penalised(Run run, int penalty) {
  return (sizeof(LEVEL) == 1 ? min(run, (Run)(255 - penalty)) : run) + (Run)penalty;
}

INLINE Run advanced(Run old, int below, int above, uint4 cost, int2 penalty, int least, int jump) {
  const Run stepped = min(penalised((Run)((LEVEL)below, old.s0123, old.s4567, old.s89ab, old.scde), penalty.x),
                          penalised((Run)(old.s123, old.s4567, old.s89ab, old.scdef, (LEVEL)above), penalty.y));
  return run_of(cost) + min(min(old, stepped), (Run)min(least + jump, 255)) - (Run)least;
}
#endif
