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
// is further than was searched. Its `time` runs from -0.5 to 0.5, and slots are in that order.
typedef struct {
  int frame;
  float gain;
  int x, y, lost;
  float time;
} Slot;

// The power that noise gives any bin, and what stripes along rows and along columns add on their axis.
typedef struct {
  float white, rows, columns;
} Noise;

typedef struct {
  float level;
  // Noise that is new in each frame, and the pattern that stays on the sensor.
  Noise fresh, fixed;
  // The mean logarithm of its signal's power, or minus infinity if that is too faint to show the seeing.
  float strength;
  // Its own D / r0 and what that model leaves, and the value that it is restored with.
  float fitted, misfit, d_over_r0;
  // Its place among the tables' levels, from 0 to 1.
  float fade;
  // The mean and covariance of its shifts, and their trend over the burst.
  float shift_x, shift_y, xx, yy, xy, drift_x, drift_y;
  // The variance of its place on the sensor, along either axis.
  float motion;
  // The number of independent frames that its mean is worth.
  float independent;
  // The bins on which the burst's halves agree, by masking and by stacking.
  float masked_bins, stacked_bins;
} Tile;

// A correction has faded by `fade` at the point where it is locked, and falls from there as a Gaussian, to 1 / e at a
// distance of `reach` pixels.
typedef struct {
  float x, y, reach, fade;
} Lock;

// The medians or means over the tiles that show the seeing, and how many do.
typedef struct {
  float d_over_r0, misfit, fade, xx, yy, xy, independent, tiles;
  Lock lock;
} Seeing;

// What is known of a correction before the fit. Its fade is `most_fade` at most, and each tenth that it differs from
// the expected one raises the misfit's square by a share `stiffness`.
typedef struct {
  Lock expected;
  float most_fade, stiffness;
  int fits_reach, fits_place;
} Prior;

// The shape of a table: levels of correction, rows from D / r0 = `least` to `most`, and rings.
typedef struct {
  int levels, rows, rings;
  float least, most;
} Table;

// NOLINTEND(modernize-use-using)
