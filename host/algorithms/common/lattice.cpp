#include "algorithms/common/lattice.hpp"

#include <algorithm>
#include <bit>
#include <numbers>
#include <opticl/fail.hpp>

#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

struct Drift {
  Complex middle;
  Complex offset;
  Complex along_i;
  Complex along_j;
};

struct Peak {
  Point lag;
  double height;
};

Program program_of(const Device& device) {
  return device.program("basic/lattice.cl", {{"GROUP", device.group_size("lattice.group", 64)}});
}

/// Of the picture's gradients: (n, n) complex, with zero lag first.
HostArray autocorrelation(const Device& device, const DeviceArray& picture, FftBackend backend) {
  const int height = picture.shape()[0];
  const int width = picture.shape()[1];
  const int n = static_cast<int>(std::bit_ceil(std::clamp<unsigned>(std::max(width, height), 32, 4096)));
  const auto fft = plan_fft(device, {{n, n}}, backend);
  const DeviceArray signal = device.allocate(DType::complex64, {n, n});
  const DeviceArray spectrum = device.allocate(signal.spec());
  const Program program = program_of(device);
  Queue& queue = device.compute();
  queue.launch(program.kernel("pack_gradients", {32, 4}), {n, n}, picture, width, height, signal, n);
  fft->enqueue(queue, signal, spectrum);
  queue.launch(program.kernel("smoothed_power", {32, 4}), {n, n}, spectrum, n);
  fft->enqueue(queue, spectrum, signal);  // its real part is even, so the direction does not matter
  return queue.fetch(signal);
}

/// The lags at which the picture is most like itself, shortest first.
std::vector<Peak> strong_peaks(const HostArray& correlation) {
  const int n = correlation.shape()[0];
  const int reach = std::min(n / 2 - 1, 260);
  const auto values = correlation.values<Complex>();
  const auto at = [&](int x, int y) { return double{values[(y + n) % n * n + (x + n) % n].real()} / values[0].real(); };
  const auto vertex = [](double before, double top, double after) {
    return (after - before) / (2 * (2 * top - before - after));
  };
  std::vector<Peak> peaks;
  double best = 0;
  for (int y = -reach; y <= reach; ++y) {
    for (int x = -reach; x <= reach; ++x) {
      const double top = at(x, y);
      if (x * x + y * y < 12 || !(top > 0.01)) continue;
      if (top <= std::max({at(x - 1, y), at(x, y - 1), at(x - 1, y - 1), at(x + 1, y - 1)})) continue;
      if (top < std::max({at(x + 1, y), at(x, y + 1), at(x + 1, y + 1), at(x - 1, y + 1)})) continue;
      peaks.push_back(
          {{x + vertex(at(x - 1, y), top, at(x + 1, y)), y + vertex(at(x, y - 1), top, at(x, y + 1))}, top});
      best = std::max(best, top);
    }
  }
  std::erase_if(peaks, [&](const Peak& peak) { return peak.height < 0.65 * best; });
  std::sort(peaks.begin(), peaks.end(),
            [](const Peak& p, const Peak& q) { return std::norm(p.lag) < std::norm(q.lag); });
  return peaks;
}

std::optional<Lattice> lattice_of(const std::vector<Peak>& peaks) {
  if (peaks.empty()) return {};
  const auto near = [&](Point lag) -> std::optional<Point> {
    for (const Peak& peak : peaks) {
      if (std::abs(peak.lag - lag) < 0.12 * std::abs(lag)) return peak.lag;
    }
    return {};
  };
  for (const int sides : {4, 6}) {
    const double turn = 2 * std::numbers::pi / sides;
    const auto a = near(peaks[0].lag * std::polar(1.0, -turn * std::round(std::arg(peaks[0].lag) / turn)));
    if (const auto b = a ? near(*a * std::polar(1.0, turn)) : a) return Lattice{{}, *a, *b, sides == 6};
  }
  return {};
}

}  // namespace

Point Lattice::indices_of(Point place) const {
  const auto cross = [](Point p, Point q) { return (std::conj(p) * q).imag(); };
  return Point(cross(place - origin, b), cross(a, place - origin)) / cross(a, b);
}

double Lattice::pitch() const {
  return hexagonal ? (std::abs(a) + std::abs(b) + std::abs(a - b)) / 3 : (std::abs(a) + std::abs(b)) / 2;
}

Cells::Cells(const Lattice& lattice, int block_columns, int block_rows, int sensor_width, int sensor_height)
    : origin(lattice.origin),
      a(lattice.a),
      b(lattice.b),
      columns(block_columns),
      rows(block_rows),
      hexagonal(lattice.hexagonal),
      width(sensor_width),
      height(sensor_height) {}

Cells Cells::covering(Lattice lattice, int width, int height) {
  std::vector<double> is;
  std::vector<double> js;
  for (const Point corner : {Point(0, 0), Point(width, 0), Point(0, height), Point(width, height)}) {
    is.push_back(lattice.indices_of(corner).real());
    js.push_back(lattice.indices_of(corner).imag());
  }
  const Point first(std::ceil(std::ranges::min(is)), std::ceil(std::ranges::min(js)));
  lattice.origin = lattice.at(first);
  return {lattice, static_cast<int>(std::ranges::max(is) - first.real()) + 1,
          static_cast<int>(std::ranges::max(js) - first.imag()) + 1, width, height};
}

DriftMeter::DriftMeter(const Device& device, const Cells& cells, int most_frames)
    : cells_(cells),
      phases_(device.allocate(DType::float32, {most_frames, cells.count(), 4})),
      drifts_(allocate_records<Drift>(device, most_frames)),
      demodulate_(program_of(device).kernel("demodulate")),
      fit_(program_of(device).kernel("fit_drift")) {}

const DeviceArray& DriftMeter::enqueue(Queue& queue, const DeviceArray& frames, int count) const {
  queue.launch(demodulate_, demodulate_.groups({cells_.count(), count}, 1500 * cells_.area()), frames, cells_, phases_);
  queue.launch(fit_, fit_.groups({count}, 600.0 * cells_.count()), phases_, cells_, drifts_);
  return drifts_;
}

Lattice find_lattice(const Device& device, const DeviceArray& picture, FftBackend backend) {
  const auto rough = lattice_of(strong_peaks(autocorrelation(device, picture, backend)));
  Lattice lattice = rough.value_or(Lattice{});
  bool plausible = rough.has_value();
  for (int pass = 0; plausible && pass < 3; ++pass) {
    const Cells cells = Cells::covering(lattice, picture.shape()[1], picture.shape()[0]);
    const Drift drift =
        fetch_records<Drift>(device.compute(), DriftMeter(device, cells, 1).enqueue(device.compute(), picture, 1))[0];
    const auto moved = [&](Point indices) {
      const Point away = indices - Point(drift.middle);
      return cells.lattice().at(indices + Point(drift.offset) + away.real() * Point(drift.along_i) +
                                away.imag() * Point(drift.along_j));
    };
    lattice = {moved(0), moved(1) - moved(0), moved({0, 1}) - moved(0), lattice.hexagonal};
    plausible = std::abs(lattice.a / rough->a - 1.0) < 0.15 && std::abs(lattice.b / rough->b - 1.0) < 0.15;
  }
  if (!plausible) refuse("it shows no square or hexagonal lattice of spots with a pitch from 4 to 256 pixels");
  return lattice;
}

}  // namespace opticl
