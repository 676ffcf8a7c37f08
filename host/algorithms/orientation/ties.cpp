#include "algorithms/orientation/ties.hpp"

#include <deque>
#include <future>
#include <numeric>
#include <opticl/fail.hpp>
#include <opticl/features.hpp>

#include "platform/parallel.hpp"

namespace opticl::sfm {
namespace {

/// Bytes stay, and other values come to span 1.
HostArray for_features(const HostArray& picture) {
  if (picture.dtype() == DType::uint8) return picture;
  HostArray scaled(DType::float32, picture.shape());
  picture.copy_to(scaled);
  float greatest = std::numeric_limits<float>::min();
  for (const float value : scaled.values<float>())
    greatest = std::isfinite(value) ? std::max(greatest, std::abs(value)) : greatest;
  for (float& value : scaled.values<float>()) value /= greatest;
  return scaled;
}

Observation observation_of(const std::vector<PhotographFeatures>& found, int station, int feature, const Shape& size) {
  // In pixels: the finest features of a picture that is not reduced, and what each unit of scale adds. They are twice
  // the scatter, since neighbours share the errors of a rolling shutter or a lens, and would outvote every prior.
  constexpr double least_sigma = 0.4;
  constexpr double sigma_per_scale = 0.12;
  constexpr double side_not_reduced = 2000;
  const auto row = found[station].features.values<float>().subspan(std::size_t{4} * feature);
  const double reduction = std::max(1.0, std::ranges::max(size) / side_not_reduced);
  return {station, {row[0], row[1]}, std::hypot(least_sigma * reduction, sigma_per_scale * row[2])};
}

void verify_with_lenses(const Bundle& bundle, const std::vector<PhotographFeatures>& found, Overlap& overlap) {
  const std::array stations{overlap.first, overlap.second};
  std::vector<std::array<Vector2d, 2>> places(overlap.matches.size());
  double side = 0;
  for (const int end : {0, 1}) {
    const Calibration& calibration = bundle.calibrations[bundle.stations[stations[end]].lens];
    // In a small picture, the features' own errors matter more than the lens's.
    constexpr int least_side = 500;
    side = std::max(side, std::max(least_side, std::ranges::max(calibration.size)) / calibration.lens.focal_length[0]);
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Vector2d pixel = observation_of(found, stations[end], overlap.matches[i][end], calibration.size).pixel;
      const auto [x, y] = calibration.lens.tangents_of({pixel.x(), pixel.y()});
      places[i][end] = {x, -y};
    }
  }
  verify_overlap(overlap, places, side);
}

class DisjointSets {
 public:
  explicit DisjointSets(int count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  int root(int member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(int first, int second) { parents_[root(first)] = root(second); }

 private:
  std::vector<int> parents_;
};

}  // namespace

std::vector<PhotographFeatures> find_features(const Device& device, const Scene& scene,
                                              std::vector<std::string>& warnings) {
  const std::size_t count = scene.photographs.size();
  const std::size_t read_ahead = std::clamp(std::thread::hardware_concurrency(), 2U, 16U);
  std::deque<std::future<HostArray>> pictures;
  std::optional<Features> features;
  std::vector<PhotographFeatures> found;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t next = i + pictures.size(); next < std::min(count, i + read_ahead); ++next)
      pictures.push_back(std::async(
          std::launch::async, [&photograph = scene.photographs[next]] { return for_features(photograph.picture()); }));
    try {
      const HostArray picture = pictures.front().get();
      if (!features || features->inputs()[0] != picture.spec()) features.emplace(device, picture.spec());
      const HostArrays outputs = features->run({picture});
      found.push_back({outputs[0], outputs[1]});
    } catch (const InputError& error) {
      warnings.emplace_back(error.message());
      found.push_back(
          {HostArray::of(std::vector<float>(4, NAN), {1, 4}), HostArray(DType::uint8, {1, descriptor_length})});
    }
    pictures.pop_front();
    device.progress("features", std::ssize(found), static_cast<std::int64_t>(count));
  }
  return found;
}

std::vector<Overlap> find_overlaps(const Device& device, const Bundle& bundle,
                                   const std::vector<PhotographFeatures>& found) {
  const auto pairs = candidate_pairs(bundle, found);
  std::optional<FeatureMatch> matcher;
  std::vector<Overlap> overlaps;
  for (const auto& [first, second] : pairs) {
    const std::vector specs{found[first].descriptors.spec(), found[second].descriptors.spec()};
    if (!matcher || matcher->inputs() != specs) matcher.emplace(device, specs);
    const HostArray rows = matcher->run({found[first].descriptors, found[second].descriptors})[0];
    Overlap& overlap = overlaps.emplace_back(Overlap{first, second});
    for (int i = 0; i < rows.shape()[0]; ++i) {
      if (const int row = rows.values<int>()[i]; row >= 0) overlap.matches.push_back({i, row});
    }
    device.progress("pairs", std::ssize(overlaps), std::ssize(pairs));
  }
  parallel_for(overlaps.size(), [&](std::size_t i) { verify_with_lenses(bundle, found, overlaps[i]); });
  std::erase_if(overlaps, [](const Overlap& overlap) { return overlap.motions.empty(); });
  return overlaps;
}

std::vector<Track> tracks_of(const Bundle& bundle, const std::vector<PhotographFeatures>& found,
                             const std::vector<Overlap>& overlaps) {
  std::vector<int> starts{0};
  for (const PhotographFeatures& each : found) starts.push_back(starts.back() + each.features.shape()[0]);
  DisjointSets sets(starts.back());
  std::vector<bool> is_matched(starts.back());
  for (const Overlap& overlap : overlaps) {
    if (overlap.motions.empty() || !bundle.stations[overlap.first].is_oriented ||
        !bundle.stations[overlap.second].is_oriented)
      continue;
    for (const auto& [first, second] : overlap.matches) {
      sets.join(starts[overlap.first] + first, starts[overlap.second] + second);
      is_matched[starts[overlap.first] + first] = true;
      is_matched[starts[overlap.second] + second] = true;
    }
  }
  std::vector<Track> tracks;
  std::vector<int> track_of_root(starts.back(), -1);
  for (int station = 0; station < std::ssize(found); ++station) {
    for (int feature = starts[station]; feature < starts[station + 1]; ++feature) {
      if (!is_matched[feature]) continue;
      int& track = track_of_root[sets.root(feature)];
      if (track < 0) {
        track = static_cast<int>(tracks.size());
        tracks.emplace_back();
      }
      const Shape& size = bundle.calibrations[bundle.stations[station].lens].size;
      tracks[track].observations.push_back(observation_of(found, station, feature - starts[station], size));
    }
  }
  // A point cannot lie at two places of one picture.
  std::erase_if(tracks, [](const Track& track) {
    return std::ranges::adjacent_find(track.observations, {}, &Observation::station) != track.observations.end();
  });
  std::ranges::stable_sort(tracks, std::greater(), [](const Track& track) { return track.observations.size(); });
  return tracks;
}

}  // namespace opticl::sfm
