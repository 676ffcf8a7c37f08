// What the feature kernels share with the host, which includes this file too.
// NOLINTBEGIN(modernize-use-using)
#define SCALES_PER_OCTAVE 3
#define GAUSSIANS_PER_OCTAVE 6
#define BASE_SIGMA 1.6f

// The Gaussians of one size, which lie one after another from `first` on. `step` is the picture's pixels in one of its
// own.
typedef struct {
  int first, width, height, stride;
  float step;
} Octave;

// In its octave's pixels.
typedef struct {
  float x, y, level, strength;
  int octave;
} Extremum;
// NOLINTEND(modernize-use-using)
