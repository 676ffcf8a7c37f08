// What the speckle kernels share with the host, which includes this file too.
// NOLINTBEGIN(modernize-use-using)

// The rows of every frame that a buffer holds, each of `pitch` values. If it `follows`, each frame's rows are moved by
// that frame's shift.
typedef struct {
  int width, height, pitch, first_row, rows, follows;
} Slab;

// Of the frames: how many are used and bad, and the sharpest. `scale` is the size of the field's structure, and the
// unit of all spectra.
typedef struct {
  int used, best, bad;
  float scale;
} Selection;

// A frame in use, the factor that evens out its brightness, and how far its whole field has moved. It is `lost` if that
// is further than was searched.
typedef struct {
  int frame;
  float gain;
  int x, y, lost;
} Slot;

// `level` is its brightness, and `noise` the power that noise gives a bin. `strength` is the mean logarithm of its
// signal's power. `fitted` is its own D / r0, or 0 if it shows too little, and `misfit` what that model leaves.
// `fade` is its place among the tables' levels of correction. The rest are the mean and covariance of its shifts.
typedef struct {
  float level, noise, strength, fitted, misfit, d_over_r0, fade, shift_x, shift_y, xx, yy, xy;
} Tile;

// The medians or means over the tiles that show the seeing, and how many do.
typedef struct {
  float d_over_r0, misfit, fade, xx, yy, xy, tiles;
} Seeing;

// The shape of a table: levels of correction, rows from D / r0 = `least` to `most`, and rings.
typedef struct {
  int levels, rows, rings;
  float least, most;
} Table;

// Where adaptive optics are locked, and the distance at which their correction has fallen to 1 / e; in pixels.
typedef struct {
  float x, y, reach;
} Lock;

// NOLINTEND(modernize-use-using)
