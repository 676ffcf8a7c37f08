#pragma once

#include <opticl/fail.hpp>

#include "algorithms/common/turbulence.hpp"
#include "algorithms/speckle/layout.hpp"

namespace opticl::speckle {

/// The diffraction limit in cycles per pixel, for a diameter in m, a wavelength in nm and pixels in arcsec.
double cutoff_of(double diameter, double wavelength, double pixel_scale);

constexpr int most_ao_modes = 496;

/// From a list, or from rows of a mode's number and its value.
Numbers by_mode(const HostArray& table);

/// The share of each of Noll's modes, from the first, that adaptive optics take out.
template <class Options>
Numbers efficiencies_of(const Options& options) {
  const Numbers values = options.ao_efficiency.empty() ? Numbers{1} : by_mode(options.ao_efficiency);
  if (!std::ranges::all_of(values, [](double value) { return value >= 0 && value <= 1; }))
    refuse("`ao-efficiency` runs from 0 to 1");
  if (values.size() > 1 && options.ao_modes != 0 && std::ssize(values) != options.ao_modes)
    refuse("`ao-efficiency` has {} values, for {} `ao-modes` from Noll's first, which is piston", values.size(),
           options.ao_modes);
  if (values.size() > most_ao_modes) refuse("`ao-efficiency` has more than {} values", most_ao_modes);
  if (values.size() == 1 && options.ao_modes == 0 && (!options.ao_efficiency.empty() || options.ao_fade))
    refuse("adaptive optics need `ao-modes`");
  return values.size() > 1 ? values : Numbers(options.ao_modes, values[0]);
}

/// In the pixels of a channel that is `zoom` times coarser than the frames.
template <class Options>
Lock lock_of(const Options& options, int width, int height, int zoom = 1) {
  if (options.ao_lock && (options.ao_lock->size() != 2 || !options.ao_fade))
    refuse("`ao-lock` is X,Y, and needs `ao-fade`");
  const Numbers place = options.ao_lock.value_or(Numbers{width * zoom / 2.0, height * zoom / 2.0});
  return {static_cast<float>(place[0] / zoom), static_cast<float>(place[1] / zoom),
          static_cast<float>(options.ao_fade.value_or(INFINITY) / zoom)};
}

template <class Options>
std::vector<Parameter<Options>> with_adaptive_optics(std::vector<Parameter<Options>> own) {
  own.insert(
      own.end(),
      {parameter(&Options::ao_modes,
                 {"ao-modes", "adaptive optics correct Noll's modes 1 to N", "", {0, most_ao_modes}}),
       calibration(&Options::ao_efficiency,
                   {"ao-efficiency",
                    "the share of each mode's amplitude that they take out: one number, or a table with one for each "
                    "mode; otherwise 1"},
                   Kind::table),
       parameter(&Options::ao_fade, {"ao-fade",
                                     "the correction falls as a Gaussian, to 1/e at this distance from the lock point",
                                     "pixels",
                                     {1, 1e6}}),
       parameter(&Options::ao_lock, {"ao-lock", "X,Y of that point; otherwise the middle", "pixels", {-1e6, 1e6}})});
  return own;
}

/// Images a point through phase screens.
class Telescope {
 public:
  /// Makes `count` images at a time, of `side` x `side`, through a pupil `diameter` samples wide that may look through
  /// places up to `sweep` samples apart.
  Telescope(const Device& device, int count, int side, double diameter, double obscuration, int sweep,
            FftBackend backend, const Numbers& efficiencies = {});

  /// They stay in use, and may be written to, until the next call.
  const DeviceArray& draw_screens(Queue& queue, int seed, int first);
  /// Complex, with the point at the first pixel; valid until the next call. `share` scales the efficiencies.
  const DeviceArray& point_images(Queue& queue, double d_over_r0, double share = 1, Bin place = {}) const;
  /// Their transforms, likewise.
  const DeviceArray& transfer_functions(Queue& queue, double d_over_r0, double share) const;

 private:
  int count_, side_;
  double diameter_;
  PhaseScreens turbulence_;
  std::shared_ptr<const FftPlan> fft_;
  DeviceArray screens_, input_, output_, open_, modes_, coefficients_;
  Kernel project_, pupil_waves_, intensity_;
};

}  // namespace opticl::speckle
