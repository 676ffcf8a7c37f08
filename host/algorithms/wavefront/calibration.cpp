#include "algorithms/wavefront/calibration.hpp"

#include <algorithm>
#include <opticl/fail.hpp>

#include "algorithms/basic/records.hpp"

namespace opticl {
namespace {

struct Lenslet {
  Point indices;
  Point place;
};

Lenslet mean_of(const std::vector<Lenslet>& lenslets) {
  Lenslet mean;
  const auto count = static_cast<double>(lenslets.size());
  for (const Lenslet& lenslet : lenslets)
    mean = {mean.indices + lenslet.indices / count, mean.place + lenslet.place / count};
  return mean;
}

/// The lit cell nearest to the middle of the pupil that has the most lit neighbours, so that no edge cuts it.
Point central_lenslet(const std::vector<Lenslet>& lenslets, const Cells& cells) {
  std::vector<int> company(cells.count());
  for (const Lenslet& lenslet : lenslets) {
    for (const int row : {-cells.columns, 0, cells.columns}) {
      for (const int step : {row - 1, row, row + 1})
        ++company[std::clamp(cells.cell_at(lenslet.indices) + step, 0, cells.count() - 1)];
    }
  }
  const Point middle = mean_of(lenslets).indices;
  return std::ranges::min(lenslets, {},
                          [&](const Lenslet& each) {
                            return std::pair(-company[cells.cell_at(each.indices)], std::norm(each.indices - middle));
                          })
      .indices;
}

std::vector<Lenslet> measure(const Device& device, const DeviceArray& picture, const Sensor& sensor,
                             const CentroidsOptions& options) {
  const SpotMeter meter(device, sensor, 1, 1, options);
  meter.enqueue(device.compute(), picture, 0, 1);
  const auto places = fetch_records<Complex>(device.compute(), meter.shifts());
  std::vector<Lenslet> lenslets;
  for (int cell = 0; cell < sensor.cells.count(); ++cell) {
    if (!std::isnan(places[cell].real())) lenslets.push_back({sensor.cells.indices(cell), places[cell]});
  }
  if (lenslets.empty())
    refuse("its lattice has no spots{}",
           options.method == CentroidMethod::gravity ? "; for an extended scene use `method` correlation" : "");
  return lenslets;
}

/// A cell to take the template from, chosen among those where the pattern is strong.
int first_model_cell(const Device& device, const DeviceArray& picture, const Cells& cells) {
  const DriftMeter meter(device, cells, 1);
  meter.enqueue(device.compute(), picture, 1);
  const auto phases = fetch_records<std::array<Complex, 2>>(device.compute(), meter.phases());
  const auto strength = [](const std::array<Complex, 2>& both) {
    return std::min(std::abs(both[0]), std::abs(both[1]));
  };
  const float strongest = strength(std::ranges::max(phases, {}, strength));
  std::vector<Lenslet> lit;
  for (int cell = 0; cell < cells.count(); ++cell) {
    if (strength(phases[cell]) >= strongest / 3) lit.push_back({cells.indices(cell)});
  }
  return cells.cell_at(central_lenslet(lit, cells));
}

/// By least squares.
Lattice fitted_lattice(const std::vector<Lenslet>& lenslets, bool hexagonal) {
  const Lenslet mean = mean_of(lenslets);
  double ii = 0, ij = 0, jj = 0;
  Point along_i, along_j;
  for (const Lenslet& lenslet : lenslets) {
    const Point d = lenslet.indices - mean.indices;
    ii += d.real() * d.real();
    ij += d.real() * d.imag();
    jj += d.imag() * d.imag();
    along_i += d.real() * (lenslet.place - mean.place);
    along_j += d.imag() * (lenslet.place - mean.place);
  }
  const double determinant = ii * jj - ij * ij;
  if (determinant < 0.5) refuse("its spots lie on one line");
  Lattice lattice{mean.place, (jj * along_i - ij * along_j) / determinant, (ii * along_j - ij * along_i) / determinant,
                  hexagonal};
  lattice.origin = lattice.at(-mean.indices);
  return lattice;
}

/// One node falls on the central lenslet.
SlopeGrid grid_over(const std::vector<Lenslet>& lenslets, const Lattice& lattice, Point central) {
  const Point down = lattice.hexagonal ? lattice.indices_of(lattice.origin + lattice.a * Point(0, 1)) : Point(0, 1);
  const Lattice nodes{central, 1, down};
  Point low, high;
  for (const Lenslet& lenslet : lenslets) {
    const Point node = nodes.indices_of(lenslet.indices);
    low = {std::min(low.real(), node.real()), std::min(low.imag(), node.imag())};
    high = {std::max(high.real(), node.real()), std::max(high.imag(), node.imag())};
  }
  const Point first(std::ceil(low.real() - 0.3), std::ceil(low.imag() - 0.3));
  const Point span = high + Point(1.3, 1.3) - first;
  return {Complex(nodes.at(first)), Complex(down), static_cast<int>(span.real()), static_cast<int>(span.imag())};
}

}  // namespace

SensorCalibration calibrate_sensor(const Device& device, const Frames& frames, const CentroidsOptions& options) {
  if (options.reference.empty())
    refuse("`reference` is needed: a frame of a flat wavefront, or this same one with `ideal`");
  const DeviceArray raw = device.put(master_frame(options.reference, frames, "`reference`"));
  const DeviceArray picture = device.allocate(raw.spec());
  FrameCleaner(device, DType::float32, frames, options).enqueue(device.compute(), raw, 0, 1, picture);
  return concerning("`reference`", [&] {
    const Lattice rough = find_lattice(device, picture, options.fft);
    Sensor sensor{Cells::covering(rough, frames.width, frames.height)};
    if (options.method == CentroidMethod::correlation) {
      sensor.model = picture;
      sensor.model_cell = first_model_cell(device, picture, sensor.cells);
    }
    std::vector<Lenslet> lenslets = measure(device, picture, sensor, options);
    const Point central = options.method == CentroidMethod::correlation ? sensor.cells.indices(sensor.model_cell)
                                                                        : central_lenslet(lenslets, sensor.cells);
    const Lattice lattice = fitted_lattice(lenslets, rough.hexagonal);
    // For correlation the cells stay as they were, since they place the template.
    if (options.method == CentroidMethod::gravity)
      sensor.cells = {lattice, sensor.cells.columns, sensor.cells.rows, frames.width, frames.height};
    std::vector<Complex> places(sensor.cells.count(), {NAN, NAN});
    for (const auto& [indices, place] : lenslets) {
      places[sensor.cells.cell_at(indices)] = Complex(options.ideal ? lattice.at(indices) : place);
    }
    sensor.places = put_records(device, places);
    if (options.live) sensor.model = {};
    return SensorCalibration{sensor, grid_over(lenslets, lattice, central), static_cast<int>(lenslets.size())};
  });
}

}  // namespace opticl
