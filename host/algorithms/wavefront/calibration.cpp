#include "algorithms/wavefront/calibration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <opticl/fail.hpp>
#include <regex>

namespace opticl::wavefront {
namespace {

struct Lenslet {
  Point indices;
  Point place;
  float signal = 0, width = NAN, flux = 1;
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
  const auto spots = fetch_records<Spot>(device.compute(), meter.spots());
  std::vector<Lenslet> lenslets;
  for (int cell = 0; cell < sensor.cells.count(); ++cell) {
    if (!std::isnan(places[cell].real()))
      lenslets.push_back({sensor.cells.indices(cell), places[cell], spots[cell].signal / sensor.gain, spots[cell].width,
                          spots[cell].flux});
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

/// The three cells around a place, with the weights that interpolate linearly between them.
Node node_at(const Cells& cells, Point indices) {
  const auto i = static_cast<int>(std::floor(indices.real() + 1e-6)),
             j = static_cast<int>(std::floor(indices.imag() + 1e-6));
  const Complex part(indices - Point(i, j));
  const int far = part.real() + part.imag() > 1;
  const auto cell = [&](int column, int row) {
    return column < 0 || row < 0 || column >= cells.columns || row >= cells.rows ? -1 : row * cells.columns + column;
  };
  return {{cell(i + far, j + far), cell(i + 1, j), cell(i, j + 1)},
          {std::abs(1 - part.real() - part.imag()), far ? 1 - part.imag() : part.real(),
           far ? 1 - part.real() : part.imag()}};
}

/// One node falls on the central lenslet. On a square lattice's own axes, each does on a cell.
SlopeGrid grid_over(const std::vector<Lenslet>& lenslets, const Cells& cells, Point central, Axes axes) {
  const Lattice lattice = cells.lattice();
  const Point step = axes == Axes::camera ? lattice.pitch() : lattice.a;
  const auto in_steps = [&](Point offset) { return lattice.indices_of(lattice.origin + offset); };
  const Lattice nodes = axes == Axes::lattice && !lattice.hexagonal
                            ? Lattice{central, 1, {0, 1}}
                            : Lattice{central, in_steps(step), in_steps(step * Point(0, 1))};
  Point low, high;
  for (const Lenslet& lenslet : lenslets) {
    const Point node = nodes.indices_of(lenslet.indices);
    low = {std::min(low.real(), node.real()), std::min(low.imag(), node.imag())};
    high = {std::max(high.real(), node.real()), std::max(high.imag(), node.imag())};
  }
  const Point first(std::ceil(low.real() - 0.3), std::ceil(low.imag() - 0.3)), span = high + Point(1.3, 1.3) - first;
  SlopeGrid grid{step / std::abs(step), static_cast<int>(span.real()), static_cast<int>(span.imag())};
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) grid.nodes.push_back(node_at(cells, nodes.at(first + Point(x, y))));
  }
  return grid;
}

/// The power of two that brings a picture's mean to about 1.
float gain_for(const HostArray& picture) {
  double sum = 0;
  for (const float value : picture.values<float>()) sum += std::isfinite(value) ? std::abs(value) : 0;
  return sum > 0
             ? std::ldexp(1.0F, -std::clamp(std::ilogb(sum / static_cast<double>(picture.spec().count())), -100, 100))
             : 1;
}

Lattice nominal_lattice(const CentroidsOptions& options) {
  if (options.origin && options.origin->size() != 2) refuse("`origin` is X,Y");
  const Point a = std::polar(*options.pitch, options.rotation * std::numbers::pi / 180);
  return {
      options.origin ? Point(options.origin->at(0), options.origin->at(1)) : Point(1, 1) * (*options.pitch - 1) / 2.0,
      a, a * (options.hexagonal ? std::polar(1.0, std::numbers::pi / 3) : Point(0, 1)), options.hexagonal};
}

/// The widest spike that cannot be taken for one of these spots, wherever on the pixels it falls.
int safe_despike(std::vector<Lenslet> lenslets) {
  const auto middle = lenslets.begin() + std::ssize(lenslets) / 2;
  std::ranges::nth_element(lenslets, middle, {}, &Lenslet::width);
  return middle->width >= 1.9 ? 2 : middle->width >= 1.15 ? 1 : 0;
}

/// Finds or keeps the sensor's cells, and measures the spots in them.
std::vector<Lenslet> measure_reference(const Device& device, const Frames& frames, const HostArray& reference,
                                       SensorCalibration& found) {
  CentroidsOptions& options = found.options;
  Sensor& sensor = found.sensor;
  const DeviceArray raw = device.put(reference), picture = device.allocate(raw.spec());
  const auto clean = [&](int despike) {
    FrameCleaner(device, DType::float32, frames, options.dark, despike, sensor.gain)
        .enqueue(device.compute(), raw, 0, 1, picture);
  };
  // How sharp the spots are is not known yet.
  clean(options.method == CentroidMethod::correlation ? options.despike : std::min(options.despike, 1));
  if (!options.pitch)
    sensor.cells = Cells::covering(find_lattice(device, picture, options.fft), frames.width, frames.height);
  if (options.method == CentroidMethod::correlation) {
    sensor.model = picture, sensor.model_cell = first_model_cell(device, picture, sensor.cells);
    return measure(device, picture, sensor, options);
  }
  CentroidsOptions searching = options;
  if (!options.pitch) searching.method = CentroidMethod::gravity;
  clean(0);
  // A low threshold would take diffraction rings for width.
  CentroidsOptions of_cores = searching;
  of_cores.threshold = std::max(options.threshold, 0.2);
  options.despike = std::min(options.despike, safe_despike(measure(device, picture, sensor, of_cores)));
  clean(options.despike);
  std::vector<Lenslet> lenslets = measure(device, picture, sensor, searching);
  if (options.pitch) return lenslets;
  sensor.cells = {fitted_lattice(lenslets, sensor.cells.hexagonal != 0), sensor.cells.columns, sensor.cells.rows,
                  frames.width, frames.height};
  return options.method == searching.method ? lenslets : measure(device, picture, sensor, options);
}

/// A calibration frame that differs from the frames by their overscan, or by its own, is moved onto their pixels.
HostArray with_overscan(const Device& device, const HostArray& given, const Frames& frames,
                        const std::optional<Numbers>& corner, std::string_view name) {
  if (given.empty()) return {};
  const Frames own = concerning(name, [&] { return Frames(given.spec()); });
  const auto is_near = [](int a, int b) { return 8 * std::abs(a - b) <= a; };
  if ((own.width == frames.width && own.height == frames.height) || !is_near(frames.width, own.width) ||
      !is_near(frames.height, own.height))
    return master_frame(given, frames, name);
  if (corner && corner->size() != 2) refuse("`data-corner` is X,Y");
  if (!corner)
    device.note(
        fmt::format("{} differs in size from the frames, so any overscan is taken to follow the last row and column; "
                    "`data-corner` says otherwise",
                    name));
  const HostArray mean = master_frame(given, own, name);
  std::vector<float> sorted(mean.values<float>().begin(), mean.values<float>().end());
  std::erase_if(sorted, [](float value) { return std::isnan(value); });
  std::ranges::nth_element(sorted, sorted.begin() + std::ssize(sorted) / 2);
  const float background = sorted.empty() ? NAN : sorted[sorted.size() / 2];
  const int left = corner ? static_cast<int>(corner->at(0)) : 0, top = corner ? static_cast<int>(corner->at(1)) : 0;
  HostArray moved(DType::float32, {frames.height, frames.width});
  for (int i = 0; float& value : moved.values<float>()) {
    const auto [y, x] = std::div(i++, frames.width);
    const bool covered = x >= left && y >= top && x - left < own.width && y - top < own.height;
    value = covered ? mean.values<float>()[(y - top) * own.width + x - left] : background;
  }
  return moved;
}

}  // namespace

std::optional<std::string> data_corner(const Header& header) {
  for (const char* key : {"TRIMSEC", "DATASEC"}) {
    const std::string section = header_text(header, key);
    std::smatch parts;
    if (std::regex_search(section, parts, std::regex(R"(\[ *(\d{1,4}) *: *\d+ *, *(\d{1,4}) *:)")))
      return fmt::format("{},{}", std::stoi(parts[1]) - 1, std::stoi(parts[2]) - 1);
  }
  return {};
}

FluxMap SlopeGrid::resampled(const std::vector<float>& by_cell) const {
  FluxMap map{{}, width, height};
  for (const Node& node : nodes) {
    float sum = 0, lit = 0;
    for (int k = 0; k < 3; ++k) {
      if (node.cells[k] < 0 || std::isnan(by_cell[node.cells[k]])) continue;
      sum += node.weights[k] * by_cell[node.cells[k]];
      lit += node.weights[k];
    }
    map.fluxes.push_back(lit > least_node_weight ? sum : NAN);
  }
  return map;
}

FluxMap flux_of(Queue& queue, const SpotMeter& meter, const SlopeGrid& grid) {
  constexpr int most_frames = 64;
  const int frames = std::min(meter.shapes().shape()[0], most_frames), cells = meter.shapes().shape()[1];
  const HostArray shapes(DType::complex64, {frames, cells});
  queue.wait(queue.download(meter.shapes(), shapes, {0, 0, 0, frames}));
  std::vector<float> means(cells);
  for (int cell = 0; cell < cells; ++cell) {
    int seen = 0;
    for (int frame = 0; frame < frames; ++frame) {
      const float flux = shapes.values<Complex>()[frame * cells + cell].real();
      seen += !std::isnan(flux);
      means[cell] += std::isnan(flux) ? 0 : flux;
    }
    means[cell] = 2 * seen >= frames ? means[cell] / static_cast<float>(seen) : NAN;
  }
  return grid.resampled(means);
}

SensorCalibration calibrate_sensor(const Device& device, const Frames& frames, const CentroidsOptions& given) {
  if (given.reference.empty() && !given.pitch)
    refuse(
        "`reference` is needed: a frame of a flat wavefront, or this same one with `ideal`. Or give a nominal `pitch`");
  if (!given.pitch && (given.origin || given.rotation != 0 || given.hexagonal))
    refuse("`origin`, `rotation` and `hexagonal` describe a nominal lattice, which needs `pitch`");
  if (given.reference.empty() && given.method == CentroidMethod::correlation)
    refuse("correlation takes its template from a `reference`");
  SensorCalibration found{
      {Cells::covering(given.pitch ? nominal_lattice(given) : Lattice{0, 256, {0, 256}}, frames.width, frames.height)},
      {},
      given};
  CentroidsOptions& options = found.options;
  Sensor& sensor = found.sensor;
  if (options.pitch.value_or(4) < 4) options.method = CentroidMethod::window, options.despike = 0;

  options.dark = with_overscan(device, given.dark, frames, given.data_corner, "`dark`");
  options.centre_reference = false;

  std::vector<Lenslet> lenslets;
  if (options.reference.empty()) {
    // Nothing shows how sharp the spots are, and at a small pitch they always are.
    options.despike = std::min(options.despike, *options.pitch < 6.5 ? 0 : 1);
    for (int cell = 0; cell < sensor.cells.count(); ++cell) {
      if (window_of(sensor.cells, cell))
        lenslets.push_back({sensor.cells.indices(cell), sensor.cells.lattice().at(sensor.cells.indices(cell))});
    }
    if (lenslets.empty()) refuse("no whole subaperture of that `pitch` lies on the sensor");
  } else {
    const HostArray reference = with_overscan(device, given.reference, frames, given.data_corner, "`reference`");
    sensor.gain = gain_for(reference);
    lenslets = concerning("`reference`", [&] { return measure_reference(device, frames, reference, found); });
  }

  const bool correlates = options.method == CentroidMethod::correlation;
  const Lattice ideal =
      correlates && !options.pitch ? fitted_lattice(lenslets, sensor.cells.hexagonal != 0) : sensor.cells.lattice();
  std::vector<Complex> places(sensor.cells.count(), {NAN, NAN});
  found.spots.assign(places.size(), {NAN, NAN}), found.lit = std::ssize(lenslets);
  std::vector<float> fluxes(places.size(), NAN);
  for (const Lenslet& lenslet : lenslets) {
    const int cell = sensor.cells.cell_at(lenslet.indices);
    fluxes[cell] = lenslet.flux;
    places[cell] = Complex(options.ideal ? ideal.at(lenslet.indices) : lenslet.place);
    found.spots[cell] = {places[cell].real(), places[cell].imag(), lenslet.signal};
  }
  sensor.places = put_records(device, places);
  found.grid = grid_over(lenslets, sensor.cells,
                         correlates ? sensor.cells.indices(sensor.model_cell) : central_lenslet(lenslets, sensor.cells),
                         options.axes);
  found.flux = found.grid.resampled(fluxes);
  options.centre_reference = given.centre_reference;
  if (options.live) sensor.model = {};
  return found;
}

Report sensor_report(const SensorCalibration& calibration) {
  const Lattice lattice = calibration.sensor.cells.lattice();
  return {{"lattice", lattice.hexagonal ? "hexagonal" : "square"},
          {"pitch_px", lattice.pitch()},
          {"rotation_deg", std::arg(lattice.a) * 180 / std::numbers::pi},
          {"reference_spots", calibration.lit}};
}

Header slope_cards(const SensorCalibration& calibration, const Aperture& aperture) {
  Header cards = aperture_cards(aperture);
  cards.insert(
      cards.end(),
      {{"BUNIT", std::string("pixel"), "spot shift"},
       {"PITCHPX", calibration.sensor.cells.lattice().pitch(), "[pixel] step of the slope grid on the sensor"},
       {"LATROT", std::arg(calibration.grid.axis) * 180 / std::numbers::pi, "[deg] of its rows, from x towards y"}});
  return cards;
}

}  // namespace opticl::wavefront
