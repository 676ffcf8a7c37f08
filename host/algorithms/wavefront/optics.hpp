#pragma once

#include <opticl/fail.hpp>
#include <opticl/wavefront.hpp>

#include "algorithms/wavefront/pupil.hpp"

/// The options that `wavefront` and `loop` have in common.
namespace opticl::wavefront {

template <class Options>
std::vector<Parameter<Options>> with_optics(std::vector<Parameter<Options>> own) {
  std::vector<Parameter<Options>> all{
      parameter(&Options::zernike, {"zernike", "fit Noll's terms 1 to N to the slopes", "", {0, 496}}),
      parameter(&Options::pupil_radius, {"pupil-radius",
                                         "of Zernike's circle; otherwise from the light on the pupil's rim",
                                         "subapertures",
                                         {1, 1e4}}),
      parameter(&Options::pupil_centre, {"pupil-centre",
                                         "X,Y of that circle, where the first subaperture's centre is 0,0",
                                         "subapertures",
                                         {-1e4, 1e4}}),
      calibration(&Options::pupil, {"pupil", "a mask of the slopes' size; where it is 0, slopes are left out"}),
      calibration(&Options::subtract,
                  {"subtract", "a known aberration: Noll's terms from the first, in the result's unit"}, Kind::table),
      choice(&Options::axes, {"lattice", "camera"},
             {"axes", "whose x and y the Zernike terms follow; otherwise the lattice's"}),
      parameter(&Options::focal_length,
                {"focal-length", "of a lenslet; the slopes are then shifts in pixels", "mm", {1e-3, 1e5}}),
      parameter(&Options::pixel_size, {"pixel-size", "of the sensor", "um", {1e-2, 1e4}}),
      parameter(&Options::lenslet_pitch, {"lenslet-pitch", "from one lenslet to the next", "um", {1e-1, 1e6}})};
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

/// Nanometres of wavefront across a subaperture, for each pixel that its spot moves.
template <class Options>
std::optional<double> nanometres_per_pixel(const Options& options, std::optional<double> pitch_px) {
  if (!options.focal_length && !options.pixel_size && !options.lenslet_pitch) return {};
  if (!options.focal_length) refuse("physical units also need `focal-length`");
  if (!options.pixel_size) refuse("physical units also need `pixel-size`");
  if (!options.lenslet_pitch && !pitch_px)
    refuse(
        "physical units also need `lenslet-pitch` or `pitch-px`; slopes that centroids saved as FITS carry the pitch");
  const double pitch = options.lenslet_pitch ? *options.lenslet_pitch : *pitch_px * *options.pixel_size;
  return *options.pixel_size * pitch / *options.focal_length;
}

template <class Options>
CircleChoice circle_choice(const Options& options, double degrees, const Aperture& aperture) {
  if (options.pupil_centre && options.pupil_centre->size() != 2) refuse("`pupil-centre` is X,Y");
  return {options.pupil_centre, options.pupil_radius, degrees, aperture};
}

/// (H, W) uint8, or empty if there is no mask.
inline HostArray pupil_mask(const HostArray& given, int width, int height) {
  if (given.empty()) return {};
  if (given.shape() != Shape{height, width})
    refuse("`pupil` is {}, and the slopes are {}", to_string(given.shape()), to_string(Shape{height, width}));
  const HostArray values = given.converted(DType::float64);
  HostArray mask(DType::uint8, given.shape());
  std::ranges::transform(values.values<double>(), mask.values<std::uint8_t>().begin(),
                         [](double value) { return std::abs(value) > 0; });
  return mask;
}

inline Numbers finite_list(const HostArray& given, std::string_view name) {
  if (given.empty()) return {};
  const HostArray doubles = given.converted(DType::float64);
  const auto values = doubles.values<double>();
  if (std::ranges::count_if(given.shape(), [](int side) { return side > 1; }) > 1 ||
      !std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    refuse("{} is one row or column of numbers", name);
  return {values.begin(), values.end()};
}

inline Numbers known_terms(const HostArray& given) {
  constexpr int most_terms = 496;
  if (!given.empty() && given.spec().count() > most_terms) refuse("`subtract` has more than {} terms", most_terms);
  return finite_list(given, "`subtract`");
}

inline std::vector<std::string> term_names(int terms) {
  std::vector<std::string> names;
  for (int j = 1; j <= terms; ++j) names.push_back("Z" + std::to_string(j));
  return names;
}

}  // namespace opticl::wavefront
