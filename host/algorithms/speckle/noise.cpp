#include "algorithms/speckle/noise.hpp"

#include <numeric>

#include "algorithms/common/records.hpp"
#include "algorithms/speckle/spectra.hpp"

namespace opticl::speckle {
namespace {

constexpr int fewest_flats = 8;
constexpr std::size_t fewest_bins = 64;
constexpr std::size_t most_bins = 512;
/// Along each axis, for the stripes.
constexpr int fewest_on_axis = 5;

/// The variance of each bin among flat frames, per count of their brightness. Their fixed pattern cancels.
class FlatNoise {
 public:
  FlatNoise(const Device& device, const Frames& frames, int tile, const SpeckleOptions& options)
      : band_{tile / 2, 0}, variance_(band_.size()) {
    const int count = std::min(options.flat.shape()[0], 32);
    const int height = std::min(frames.height, 3 * tile), width = std::min(frames.width, 3 * tile);
    const HostArray dark = master_frame(options.dark, frames, "`dark`");
    HostArray middle(DType::float32, {count, height, width});
    std::vector<double> levels;
    for (int frame = 0; frame < count; ++frame) {
      const HostArray whole = options.flat.slice(frame).converted(DType::float32);
      const auto part = middle.slice(frame).values<float>();
      for (int i = 0; i < height * width; ++i) {
        const int at =
            ((frames.height - height) / 2 + i / width) * frames.width + (frames.width - width) / 2 + i % width;
        part[i] = whole.values<float>()[at] - (dark.empty() ? 0 : dark.values<float>()[at]);
      }
      levels.push_back(
          std::accumulate(part.begin(), part.end(), 0.0,
                          [](double sum, float value) { return sum + (std::isfinite(value) ? value : 0); }) /
          height / width);
    }
    const double level = std::accumulate(levels.begin(), levels.end(), 0.0) / count;
    for (int frame = 0; frame < count; ++frame) {
      const HostArray picture = middle.slice(frame);
      for (float& value : picture.values<float>())
        value = std::isfinite(value) ? static_cast<float>(value * level / levels[frame] - level) : 0;
    }

    const Tiling tiling(width, height, tile);
    const int pairs = divide_up(count, 2);
    const TileSpectra spectra(device, tiling, plan_transforms(device, 1, pairs, tile, options.fft), band_, tile_taper,
                              {}, true);
    const Detail detail{
        device.put(middle), {width, height, width, 0, height}, put_records<Selection>(device, {{count}})};
    const DeviceArray shifts = put_records(device, std::vector<Complex>(std::size_t{2} * pairs));
    for (int i = 0; i < tiling.count(); ++i) {
      spectra.enqueue(device.compute(), detail, {i, 1}, shifts);
      const auto moments = fetch_records<Moments>(device.compute(), spectra.moments());
      for (int bin = 0; bin < band_.size(); ++bin) {
        variance_[bin] +=
            (moments[bin].power - std::norm(moments[bin].mean)) * count / (count - 1.0) / level / tiling.count();
      }
    }
  }

  /// Averaged with its neighbours.
  double at(Bin bin) const {
    double sum = 0;
    for (int i = 0; i < 9; ++i) {
      const int x = std::clamp(bin.x + i % 3 - 1, -band_.reach, band_.reach),
                y = std::clamp(bin.y + i / 3 - 1, -band_.reach, band_.reach);
      sum += variance_[y < 0 ? band_.index(-x, -y) : band_.index(x, y)];
    }
    return sum / 9;
  }

 private:
  Band band_;
  std::vector<double> variance_;
};

/// Of the upper half plane, beyond `radius` and off the axes, where a camera's stripes fall; whole rows, since those
/// are quickest to read.
std::vector<Bin> bins_beyond(double radius, int tile) {
  std::vector<Bin> bins;
  for (const int step : {1, 2, 4, 8, 16, 32, 64}) {
    bins.clear();
    for (int y = step / 2; y < tile / 2; y += step) {
      for (int x = -tile / 2; x < tile / 2; ++x) {
        if (std::hypot(x, y) > radius && std::min(std::abs(x), std::abs(y)) > 1) bins.push_back({x, y});
      }
    }
    if (bins.size() <= most_bins) break;
  }
  return bins;
}

}  // namespace

NoiseModel noise_model(const Device& device, const Frames& frames, const Aperture& aperture,
                       const SpeckleOptions& options) {
  const int tile = aperture.tile;
  std::vector<Bin> bins = bins_beyond(1.1 * aperture.limit, tile);
  const bool has_band = bins.size() >= fewest_bins;
  if (!has_band) bins = bins_beyond(0.6 * tile, tile);

  const Band band = aperture.band(options.depth);
  std::vector<float> shape(band.size(), 1);
  double in_bins = 0;
  if (options.flat.spec().rank() == 3 && options.flat.shape()[0] >= fewest_flats) {
    const FlatNoise flat(device, frames, tile, options);
    for (const Bin& bin : bins) in_bins += flat.at(bin) / static_cast<double>(bins.size());
    // Identical frames differ by rounding alone.
    if (!(in_bins > 1e-3)) in_bins = 0;
    for (int i = 0; in_bins > 0 && i < band.size(); ++i) {
      shape[i] = static_cast<float>(flat.at({i % band.width() - band.reach, i / band.width() - band.below}) / in_bins);
    }
  }
  for (int k = std::min(static_cast<int>(1.1 * aperture.limit), tile / 2 - fewest_on_axis); k < tile / 2; ++k)
    bins.insert(bins.end(), {{0, k}, {k, 0}});
  return {bins, put_records(device, shape), has_band ? 0 : static_cast<float>(in_bins), !has_band && in_bins == 0};
}

}  // namespace opticl::speckle
