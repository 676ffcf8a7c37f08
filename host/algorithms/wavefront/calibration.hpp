#pragma once

#include "algorithms/wavefront/aperture.hpp"
#include "algorithms/wavefront/spot_meter.hpp"

namespace opticl::wavefront {

/// A square grid of the lattice's pitch that covers the lit cells.
struct SlopeGrid {
  /// The direction of its rows on the sensor.
  Point axis;
  int width = 0, height = 0;
  std::vector<Node> nodes;

  int count() const { return width * height; }
  /// From a value for each cell, NaN where it is unlit.
  FluxMap resampled(const std::vector<float>& by_cell) const;
};

struct SensorCalibration {
  Sensor sensor;
  SlopeGrid grid;
  /// The options to measure with: what was asked for, less what these spots cannot take.
  CentroidsOptions options;
  /// For each cell: its place, NaN if it is unlit, and its signal in the reference.
  std::vector<Spot> spots;
  std::int64_t lit = 0;
  /// The reference's.
  FluxMap flux;
};

/// The mean of each cell's flux over the first frames that a meter measured. Waits.
FluxMap flux_of(Queue& queue, const SpotMeter& meter, const SlopeGrid& grid);

/// Finds the lattice of the reference, its lit cells and their spots; or takes all cells of a nominal lattice.
SensorCalibration calibrate_sensor(const Device& device, const Frames& frames, const CentroidsOptions& given);

std::optional<std::string> data_corner(const Header& header);

/// The parameters that describe a sensor, and then an algorithm's own.
template <class Options>
std::vector<Parameter<Options>> with_sensor(std::vector<Parameter<Options>> own) {
  std::vector<Parameter<Options>> all{
      calibration(
          &Options::reference,
          {"reference", "a frame of a flat wavefront, in which the lattice is found; it or `pitch` is required"}),
      calibration(&Options::dark, {"dark", "subtracted from the frames and the reference"}),
      parameter(&Options::pitch,
                {"pitch", "of a nominal lattice, in place of the reference's; 2 for quad cells", "pixels", {2, 256}}),
      parameter(&Options::origin, {"origin",
                                   "X,Y of one of its centres; otherwise its cells start at the frame's corner",
                                   "pixels",
                                   {-1e5, 1e5}}),
      parameter(&Options::rotation, {"rotation", "of that lattice, from x towards y", "degrees", {-45, 45}}),
      parameter(&Options::hexagonal, {"hexagonal", "that lattice is hexagonal"}),
      parameter(&Options::threshold,
                {"threshold", "taken off each spot before its centre of gravity", "of its peak", {0, 0.9}}),
      parameter(&Options::min_signal,
                {"min-signal", "the least peak, or scene contrast, of a lit subaperture", "of the median", {0, 1}}),
      parameter(&Options::data_corner,
                {"data-corner",
                 "X,Y of the reference's first pixel in a frame with overscan; otherwise from TRIMSEC or DATASEC",
                 "pixels",
                 {-4096, 4096},
                 from_cards(data_corner)}),
      parameter(&Options::saturation,
                {"saturation",
                 "the value at which pixels saturate; otherwise the header's SATURATE, or judged from the frame",
                 "",
                 {},
                 as_text([](const Header& header) { return header_number(header, {"SATURATE"}); })})};
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

/// The keys of the report, and the cards of the slopes, that describe a sensor.
Report sensor_report(const SensorCalibration& calibration);
Header slope_cards(const SensorCalibration& calibration, const Aperture& aperture);

}  // namespace opticl::wavefront
