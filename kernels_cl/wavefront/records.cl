// What the wavefront kernels share with the host, which includes this file too.
// NOLINTBEGIN(modernize-use-using)

// `signal` is 0 where there is no spot. `level` is the background, and `width` the FWHM.
typedef struct {
  float x, y, signal, flux, width, level;
} Spot;

// Of one frame. `holes` are unlit cells among lit ones, and `haze` is the light between the spots over their peaks.
typedef struct {
  float spots, mean_x, mean_y, rms, largest, width, holes, saturated, haze;
} Summary;

// A node of the slope grid lies between three cells, of which some may be -1.
typedef struct {
  int cells[3];
  float weights[3];
} Node;

// A lit cell's fixed window: its corner, where in it a flat wavefront puts the spot, and that spot's signal.
typedef struct {
  int cell, left, top;
  float x, y, signal;
} Window;

// The annulus that the light fills, in subapertures. Its radius is 0 where all lit cells are taken to be full.
typedef struct {
  float x, y, radius, hole;
} Aperture;

// Zernike's circle in subapertures, and the turn from the grid's axes to the terms'.
typedef struct {
  float x, y, radius, cosine, sine;
  Aperture aperture;
} Circle;

// NOLINTEND(modernize-use-using)
