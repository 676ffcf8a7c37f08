#include "algorithms/orientation/refine.hpp"

#include <opticl/fail.hpp>

#include "data/median.hpp"
#include "platform/parallel.hpp"

namespace opticl::sfm {
namespace {

/// Observations for each photograph, while the poses are rough and at the end. Large blocks have fewer.
constexpr int rough_observations = 100;
constexpr int fine_observations = 1000;
constexpr int most_observations = 100'000;
constexpr int fewest_observations = 10;
/// In standard deviations.
constexpr double worst_final_error = 2;

/// The first tracks that give each part of each picture its share.
std::vector<Track> thinned(const Bundle& bundle, const std::vector<Track>& tracks, int observations) {
  constexpr int parts_across = 5;
  const int share = std::max(2, observations / (parts_across * parts_across));
  std::vector<std::array<int, std::size_t{parts_across} * parts_across>> counts(bundle.stations.size());
  const auto count_at = [&](const Observation& each) -> int& {
    const Shape& size = bundle.calibrations[bundle.stations[each.station].lens].size;
    const auto part = [&](int axis) {
      return std::clamp(static_cast<int>(parts_across * each.pixel[axis] / size[1 - axis]), 0, parts_across - 1);
    };
    return counts[each.station][part(1) * parts_across + part(0)];
  };
  // The few tracks between two strips must not be crowded out by the many within each.
  const int least_per_pair = std::clamp(800 / static_cast<int>(bundle.stations.size()), 1, 8);
  std::map<std::pair<int, int>, int> links;
  std::vector<Track> kept;
  for (const Track& track : tracks) {
    int& link = links[{track.observations.front().station, track.observations.back().station}];
    const bool is_rare = track.observations.size() <= 3 && link < least_per_pair;
    if (!is_rare &&
        std::ranges::none_of(track.observations, [&](const Observation& each) { return count_at(each) < share; }))
      continue;
    ++link;
    for (const Observation& each : track.observations) ++count_at(each);
    kept.push_back(track);
  }
  return kept;
}

/// Intersects it, and drops the worst observation until none is off by more than so many standard deviations.
void intersect(const Bundle& bundle, Track& track, double worst) {
  auto& seen = track.observations;
  std::erase_if(seen, [&](const Observation& each) { return !bundle.stations[each.station].is_oriented; });
  while (seen.size() >= 2) {
    track.position = bundle.intersection(seen);
    const auto error = [&](const Observation& each) { return bundle.error(each, track.position) / each.sigma; };
    const auto furthest = std::ranges::max_element(seen, {}, error);
    if (error(*furthest) <= worst) return;
    seen.erase(furthest);
  }
}

std::vector<Track> intersected(const Bundle& bundle, std::vector<Track> tracks, double worst) {
  constexpr std::size_t piece = 1024;
  parallel_for((tracks.size() + piece - 1) / piece, [&](std::size_t index) {
    for (std::size_t i = index * piece; i < std::min(tracks.size(), (index + 1) * piece); ++i)
      intersect(bundle, tracks[i], worst);
  });
  std::erase_if(tracks, [](const Track& track) { return track.observations.size() < 2; });
  if (tracks.empty())
    refuse("the photographs match, but show no depth: they were taken from one place, or are copies of one picture");
  return tracks;
}

void drop_loose_stations(Bundle& bundle) {
  std::vector<int> counts(bundle.stations.size());
  for (const Track& track : bundle.tracks) {
    for (const Observation& each : track.observations) ++counts[each.station];
  }
  for (std::size_t i = 0; i < counts.size(); ++i) bundle.stations[i].is_oriented &= counts[i] >= fewest_observations;
}

/// Sets the standard deviations that no receiver stated by what the residuals show. Heights from a barometer are far
/// better than a receiver's, and then fix the block's tilt.
void weigh_gps(Survey& survey) {
  // Readings that follow each other share much of their errors, so this is twice a normal distribution's.
  constexpr double sigma_per_median = 3;
  constexpr std::size_t fewest_readings = 8;
  const Vector3d least_sigmas = Vector3d(1, 1, 0.5) / survey.unit;
  Bundle& bundle = survey.bundle;
  std::array<Numbers, 2> residuals;
  for (const Station& station : bundle.stations) {
    if (!station.is_oriented || !station.gps) continue;
    const Vector3d off = bundle.gps_residual(station).cwiseAbs();
    residuals[0].insert(residuals[0].end(), {off.x(), off.y()});
    residuals[1].push_back(off.z());
  }
  if (residuals[1].size() < fewest_readings) return;
  const Vector3d found =
      sigma_per_median * Vector3d(median_of(residuals[0]), median_of(residuals[0]), median_of(residuals[1]));
  for (std::size_t i = 0; i < bundle.stations.size(); ++i) {
    if (auto& gps = bundle.stations[i].gps; gps && !survey.states_accuracy[i])
      gps->sigma = least_sigmas.cwiseMax(found);
  }
}

/// A drift is easily taken for a tilt, so it stays free only where it is larger than the readings' own errors.
void judge_drift(Survey& survey) {
  Numbers sigmas;
  for (const Station& station : survey.bundle.stations) {
    if (station.gps) sigmas.push_back(station.gps->sigma.z());
  }
  constexpr double least_drift_metres = 5;
  survey.adjustment.frees_gps_drift &=
      std::abs(survey.bundle.gps_drift) > std::max(least_drift_metres / survey.unit, 2 * median_of(sigmas));
  if (!survey.adjustment.frees_gps_drift) survey.bundle.gps_drift = 0;
}

}  // namespace

void refine_block(Survey& survey, const std::vector<Track>& tracks) {
  Bundle& bundle = survey.bundle;
  Adjustment& how = survey.adjustment;
  const int observations = std::min(fine_observations, most_observations / static_cast<int>(bundle.stations.size()));
  const std::vector<Track> few = thinned(bundle, tracks, std::min(rough_observations, observations / 2));
  int side = 0;
  for (const Calibration& calibration : bundle.calibrations)
    side = std::max(side, std::min(std::ranges::max(calibration.size), 2000));
  // The loss narrows from a twentieth of the picture to a pixel.
  const double widest = 0.1 * side;
  // A large block fixes its lens well, and so needs few steps.
  how.iterations = std::clamp(1500 / static_cast<int>(bundle.stations.size()), 4, 20);
  how.frees_gps_drift = survey.is_placed && !survey.has_poses;
  for (const double scale : {widest, widest / 4, widest / 16, 1.5}) {
    bundle.tracks = intersected(bundle, few, 8 * scale);
    how.loss_scale = scale;
    how.frees_lenses = scale < widest;
    adjuster().adjust(bundle, how);
    weigh_gps(survey);
  }
  judge_drift(survey);
  how.loss_scale = 1;
  for (const double worst : {3 * worst_final_error, worst_final_error}) {
    bundle.tracks = thinned(bundle, intersected(bundle, tracks, worst), observations);
    drop_loose_stations(bundle);
    bundle.tracks = intersected(bundle, bundle.tracks, worst);
    adjuster().adjust(bundle, how);
  }
}

}  // namespace opticl::sfm
