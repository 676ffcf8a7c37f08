#include "algorithms/terrain/rectified.hpp"

#include <bit>
#include <opticl/integers.hpp>
#include "data/median.hpp"

namespace opticl::stereo {
namespace {

constexpr std::size_t fewest_fitted_ties = 10;

/// Kernels are compiled for each number of disparities, so there are two to an octave.
int usual_levels(int levels) { return round_up(levels, std::max<int>(std::bit_floor<unsigned>(levels) / 2, 32)); }

}  // namespace

Rectified::Rectified(Workspace& workspace, Epipolar epipolar, int border)
    : pictures_(workspace.pictures),
      volumes_(workspace.volumes),
      epipolar_(std::move(epipolar)),
      border_(border),
      left_(resampled(0)),
      right_(resampled(1)) {}

DeviceArray Rectified::resampled(int side, int channels) const {
  const double reduction = epipolar_.reduction();
  const Sampled places(pictures_.device(), epipolar_.width(), epipolar_.height(),
                       lens_spacing(epipolar_.own_focal_length() / reduction), [&](Xy pixel, double) {
                         const auto [x, y] = epipolar_.source_of(side, pixel);
                         return Vector3d(x, y, 0);
                       });
  return pictures_.resample(epipolar_.view(side), places, epipolar_.width(), epipolar_.height(), reduction, border_,
                            channels);
}

Matches Rectified::match(const MatcherOptions& options, MatchJob job) const {
  const Device& device = pictures_.device();
  job.left = job.right = left_.spec(), job.shared_volumes = &volumes_;
  job.lowest = static_cast<int>(std::floor(epipolar_.search_range().low));
  const int levels = static_cast<int>(std::ceil(epipolar_.search_range().high)) - job.lowest + 1;
  job.highest =
      job.lowest - 1 + (options.method == MatchMethod::sgm && levels < most_levels ? usual_levels(levels) : levels);
  Matches matches{device.allocate(job.left), device.allocate(job.left),
                  options.method == MatchMethod::grow ? device.allocate(job.left) : DeviceArray()};
  plan_matcher(device, job, options)->enqueue(device.compute(), left_, right_, matches);
  return matches;
}

void Rectified::drop_blank_rims(const Matches& matches) const {
  // From lower down, an even area is more likely a roof.
  const bool with_clouds = !epipolar_.is_central();
  device().compute().launch(device().program("terrain/blanks.cl").kernel("drop_blank_rims", {32, 8}),
                            costing(600, {epipolar_.width(), epipolar_.height()}), left_, right_, epipolar_.width(),
                            epipolar_.height(), int{with_clouds}, matches.disparity);
}

std::vector<Tie> Rectified::picked(const char* kernel, const Matches& matches, double least_confidence, int square,
                                   int each) const {
  using Match = std::array<float, 4>;
  const Device& device = pictures_.device();
  const int across = divide_up(epipolar_.width(), square), down = divide_up(epipolar_.height(), square);
  const DeviceArray listed = allocate_records<Match>(device, std::int64_t{each} * across * down);
  device.compute().launch(
      device.program("terrain/scout.cl").kernel(kernel, {32}), costing(30.0 * square * square, {across, down}),
      matches.disparity, matches.confidence,
      Scouting{epipolar_.width(), epipolar_.height(), static_cast<float>(epipolar_.search_range().high),
               static_cast<float>(least_confidence)},
      square, across, listed);
  std::vector<Tie> found;
  for (const auto& [x, y, disparity, unused] : fetch_records<Match>(device.compute(), listed)) {
    if (!std::isnan(disparity)) found.push_back({static_cast<int>(x), static_cast<int>(y), disparity});
  }
  return found;
}

std::vector<Tie> Rectified::confident(const Matches& matches, double least_confidence, int apart) const {
  return picked("sample_matches", matches, least_confidence, apart, 1);
}

std::vector<Tie> Rectified::extremes(const Matches& matches, double least_confidence, int square) const {
  return picked("extreme_matches", matches, least_confidence, square, 2);
}

std::vector<Tie> Rectified::ties(const std::vector<Tie>& guesses, int along, int across) const {
  return find_ties(pictures_.device(), left_, right_, guesses, along, across);
}

Parallax Rectified::straighten(const std::vector<Tie>& ties, int order, double least) {
  std::vector<Xy> places;
  Numbers values;
  for (const Tie& tie : ties) {
    const Xy place = epipolar_.source_of(1, {tie.x - tie.disparity, tie.y + tie.parallax});
    if (!std::isnan(place[0])) places.push_back(place), values.push_back(tie.parallax * epipolar_.reduction());
  }
  if (places.size() < fewest_fitted_ties) return {};
  // From the median on, each fit takes the ties that the last one explains.
  Surface model({places[0]}, {median_of(values)}, 0);
  double scatter = 0;
  for (int pass = 0; pass < 4; ++pass) {
    Numbers misses, kept_values;
    std::vector<Xy> kept;
    for (std::size_t i = 0; i < places.size(); ++i) misses.push_back(std::abs(values[i] - model(places[i])));
    scatter = 1.4826 * median_of(misses);
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (misses[i] <= 3 * scatter) kept.push_back(places[i]), kept_values.push_back(values[i]);
    }
    model = Surface(kept, kept_values, order, 1);
  }
  const auto count = static_cast<double>(places.size());
  Parallax found{count, 0, scatter * scatter};
  double added = 0;
  for (const Xy& place : places) {
    double whole = model(place);
    added += whole * whole / count;
    for (const Surface& earlier : epipolar_.parallax) whole += earlier(place);
    found.whole += whole * whole / count;
  }
  if (std::sqrt(added) >= least * epipolar_.reduction()) epipolar_.parallax.push_back(model), right_ = resampled(1);
  return found;
}

std::vector<Tie> thinned(const std::vector<Tie>& ties, std::size_t count) {
  std::vector<Tie> some;
  for (std::size_t i = 0; i < std::min(count, ties.size()); ++i)
    some.push_back(ties[(2 * i + 1) * ties.size() / (2 * std::min(count, ties.size()))]);
  return some;
}

}  // namespace opticl::stereo
