#include "algorithms/lightfield/lenslet_lattice.hpp"

#include <Eigen/Dense>
#include <bit>
#include <numbers>

#include "algorithms/common/picture.hpp"
#include "algorithms/common/records.hpp"

namespace opticl {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

struct SpectralPeak {
  /// In cycles per pixel.
  Point frequency;
  double power = 0;
};

/// Those that stand out from their surroundings, strongest first. Power is that of the gradient, in which a periodic
/// scene such as a chequerboard counts for little.
std::vector<SpectralPeak> spectral_peaks(const Device& device, const Program& program, const DeviceArray& picture,
                                         FftBackend backend) {
  constexpr std::size_t most_peaks = 200;
  const int height = picture.shape()[0], width = picture.shape()[1];
  const int n = static_cast<int>(std::bit_ceil(std::clamp<unsigned>(std::max(width, height), 32, 2048)));
  const DeviceArray signal = device.allocate(DType::complex64, {n, n}), spectrum = device.allocate(signal.spec());
  const DeviceArray marks = signal.viewed_as(records_spec<std::array<float, 3>>(std::int64_t{n} * n / 2));
  Queue& queue = device.compute();
  queue.launch(program.kernel("window_middle", {32, 4}), {n, n}, picture, width, height, n, signal);
  plan_fft(device, {{n, n}}, backend)->enqueue(queue, signal, spectrum);
  queue.launch(program.kernel("mark_peaks", {32, 4}), {n, n / 2}, spectrum, n, std::min({width, height, n}), marks);
  std::vector<SpectralPeak> peaks;
  for (const auto& [x, y, power] : fetch_records<std::array<float, 3>>(queue, marks)) {
    if (power > 0) peaks.push_back({{x, y}, power}), peaks.push_back({{-x, -y}, power});
  }
  std::ranges::stable_sort(peaks, std::greater(), &SpectralPeak::power);
  peaks.resize(std::min(peaks.size(), most_peaks));
  return peaks;
}

/// A lattice whose lowest frequencies are all among the peaks, and the power of the weakest.
struct Candidate {
  Lattice lattice;
  Point frequency;
  double power = 0;
};

std::optional<Candidate> candidate_with(const SpectralPeak& first, int sides, const std::vector<SpectralPeak>& peaks) {
  constexpr double most_anisotropy = 0.04;
  std::vector<SpectralPeak> ring;
  for (int k = 0; k < sides / 2; ++k) {
    const Point expected = first.frequency * std::polar(1.0, k * full_turn / sides);
    const auto found = std::ranges::find_if(
        peaks, [&](const SpectralPeak& peak) { return std::abs(peak.frequency / expected - 1.0) < most_anisotropy; });
    if (found == peaks.end()) return {};
    ring.push_back(*found);
  }
  // The steps are the dual basis of the first frequency and the last.
  const Point f = ring.front().frequency, g = ring.back().frequency, i(0, 1);
  const double area = (std::conj(f) * g).imag();
  Point a = -i * g / area, b = i * f / area;
  // Of its turns, the one whose first step lies nearest to x.
  Lattice upright{{}, a, b, sides == 6};
  for (int turn = 1; turn < sides; ++turn) {
    a = std::exchange(b, sides == 6 ? b - a : -a);
    if (std::abs(std::arg(a)) < std::abs(std::arg(upright.a))) upright = {{}, a, b, sides == 6};
  }
  return Candidate{upright, f, std::ranges::min(ring, {}, &SpectralPeak::power).power};
}

/// The strongest, unless that is a harmonic of another.
std::optional<Lattice> fundamental_lattice(const std::vector<SpectralPeak>& peaks) {
  constexpr double highest_harmonic = 4.1, weakest_fundamental = 0.01;
  std::vector<Candidate> candidates;
  for (const SpectralPeak& peak : peaks) {
    for (const int sides : {6, 4}) {
      if (const auto found = candidate_with(peak, sides, peaks)) candidates.push_back(*found);
    }
  }
  if (candidates.empty()) return {};
  const Candidate strongest = std::ranges::max(candidates, {}, &Candidate::power);
  Lattice best = strongest.lattice;
  for (const Candidate& other : candidates) {
    const auto is_whole_cycles = [&](Point step) {
      const double cycles = (std::conj(strongest.frequency) * step).real();
      return std::abs(cycles) < highest_harmonic && std::abs(std::remainder(cycles, 1)) < 0.05;
    };
    if (other.power > weakest_fundamental * strongest.power && other.lattice.pitch() > 1.2 * best.pitch() &&
        is_whole_cycles(other.lattice.a) && is_whole_cycles(other.lattice.b))
      best = other.lattice;
  }
  return best;
}

/// Neighbouring cells' amplitudes along one step, added up, so that what the scene adds to them cancels.
struct PhaseBlock {
  Point amplitude, weighted_indices;
  double weight = 0;
};

/// A lattice's error in steps along one axis: at the middle, and per cell along i and j.
struct PhasePlane {
  Eigen::Vector3d terms = Eigen::Vector3d::Zero();
  double scatter = 0, slope_error = 0;

  double at(Point indices) const { return terms[0] + terms[1] * indices.real() + terms[2] * indices.imag(); }
};

PhasePlane fit_plane(const std::vector<PhaseBlock>& blocks) {
  PhasePlane plane;
  Point total;
  for (const PhaseBlock& block : blocks) total += block.amplitude;
  plane.terms[0] = std::arg(total) / full_turn;
  // Cauchy weights, which narrow from pass to pass.
  for (const double width : {0.2, 0.1, 0.05, 0.03, 0.02}) {
    Eigen::Matrix3d normal = 1e-30 * Eigen::Matrix3d::Identity(), spread = Eigen::Matrix3d::Zero();
    Eigen::Vector3d pull = Eigen::Vector3d::Zero();
    double squares = 0, weights = 0;
    for (const PhaseBlock& block : blocks) {
      if (!(block.weight > 0)) continue;
      const Point indices = block.weighted_indices / block.weight;
      const Eigen::Vector3d row(1, indices.real(), indices.imag());
      const double left = std::remainder(std::arg(block.amplitude) / full_turn - plane.at(indices), 1),
                   weight = std::abs(block.amplitude) / (1 + std::pow(left / width, 2));
      normal += weight * row * row.transpose(), pull += weight * left * row;
      spread += std::pow(weight * left, 2) * row * row.transpose();
      squares += std::abs(block.amplitude) * left * left, weights += std::abs(block.amplitude);
    }
    const Eigen::Matrix3d inverse = normal.inverse(), covariance = inverse * spread * inverse;
    plane.terms += inverse * pull;
    plane.scatter = std::sqrt(squares / weights),
    plane.slope_error = std::sqrt(covariance.diagonal().tail<2>().maxCoeff());
  }
  return plane;
}

LatticeFit refined(const Device& device, const DeviceArray& picture, const Lattice& rough) {
  const Cells cells = Cells::covering(rough, picture.shape()[1], picture.shape()[0]);
  const DriftMeter meter(device, cells, 1);
  meter.enqueue(device.compute(), picture, 1);
  const auto amplitudes = fetch_records<std::array<Complex, 2>>(device.compute(), meter.phases());
  const int side = std::max(std::min(cells.columns, cells.rows) / 12, 1), across = cells.columns / side + 1;
  const Point middle(cells.columns / 2.0, cells.rows / 2.0);
  std::array<PhasePlane, 2> planes;
  for (int axis = 0; axis < 2; ++axis) {
    std::vector<PhaseBlock> blocks(static_cast<std::size_t>(across) * (cells.rows / side + 1));
    for (int cell = 0; cell < cells.count(); ++cell) {
      PhaseBlock& block = blocks[cell / cells.columns / side * across + cell % cells.columns / side];
      const Point amplitude = amplitudes[cell][axis];
      block.amplitude += amplitude, block.weight += std::abs(amplitude);
      block.weighted_indices += std::abs(amplitude) * (cells.indices(cell) - middle);
    }
    planes[axis] = fit_plane(blocks);
  }
  const auto moved = [&](Point indices) {
    return cells.lattice().at(indices + Point(planes[0].at(indices - middle), planes[1].at(indices - middle)));
  };
  return {{moved(0), moved(1) - moved(0), moved({0, 1}) - moved(0), rough.hexagonal},
          rough.pitch() * std::max(planes[0].scatter, planes[1].scatter),
          rough.pitch() * std::max(planes[0].slope_error, planes[1].slope_error)};
}

}  // namespace

LatticeFit fit_lenslet_lattice(const Device& device, const DeviceArray& picture, const DeviceArray& dark,
                               FftBackend backend, const std::optional<Lattice>& stated) {
  // Of the pitch. Phases that are all chance scatter by 0.29.
  constexpr double most_scatter = 0.15;
  const PictureShape shape(picture.spec());
  const Program program =
      device.program("lightfield/lenslet_lattice.cl", {{"SOURCE", picture.dtype()}, {"CHANNELS", shape.channels}});
  const DeviceArray level = device.allocate(DType::float32, {shape.height, shape.width});
  device.compute().launch(program.kernel("level_picture", {32, 4}), {shape.width, shape.height}, picture, dark,
                          shape.width, shape.height, level);
  // A few lenslets make no distinct peaks, but are still like one another.
  const auto by_peaks = fundamental_lattice(spectral_peaks(device, program, level, backend));
  const bool contradicts = stated && !(by_peaks && std::abs(by_peaks->pitch() / stated->pitch() - 1) < 0.02);
  const Lattice rough = contradicts ? *stated : by_peaks ? *by_peaks : find_lattice(device, level, backend);
  LatticeFit fit{rough};
  for (int pass = 0; pass < 2; ++pass) {
    fit = refined(device, level, fit.lattice);
    if (!(std::abs(fit.lattice.a / rough.a - 1.0) + std::abs(fit.lattice.b / rough.b - 1.0) < 0.1) ||
        (pass > 0 && !(fit.scatter < most_scatter * rough.pitch())))
      refuse("no one lattice of lenslets fits all of it");
  }
  return fit;
}

}  // namespace opticl
