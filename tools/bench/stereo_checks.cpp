#include <cmath>
#include <numbers>
#include <opticl/georeference.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

Workload calibrated_match(const Device& device, Size /*size*/) {
  constexpr double focal_length = 60, base = 0.5;
  const HostArrays scene = StereoScene(device, {.size = {32, 64}, .disparities = {4, 17}, .smooth = true}).run({});
  const Lens lens{{focal_length, focal_length}, {31.5, 15.5}};
  MatchOptions options{{.speckle = 20}, Interval{0, 17}};
  options.calibration = {.left = lens, .right = lens, .translation = {-base, 0, 0}, .rectified = true};
  options.depth = options.points = true;
  return {"the depth of a calibrated pair",
          [options, spec = scene[0].spec()](const Device& on) {
            return std::make_unique<Match>(on, std::vector{spec, spec}, options);
          },
          {scene[0], scene[1]},
          [truth = scene[2]](const HostArrays& outputs) {
            double sum = 0, count = 0;
            for (std::size_t i = 0; i < truth.values<float>().size(); ++i) {
              const double error = focal_length * base / outputs[3].values<float>()[i] - truth.values<float>()[i];
              if (!std::isnan(error)) {
                sum += std::abs(error);
                ++count;
              }
            }
            return count < 1000 ? NAN : sum / count;
          },
          0.4};
}

/// A red square before a blue wall. Both have the same faint texture, and a patch of the wall matches nothing.
struct SquareBeforeWall {
  static constexpr int width = 96, height = 64, near = 9, far = 3;

  static bool on_square(int x, int y) { return x >= 56 && x < 80 && y >= 16 && y < 48; }
  static bool on_patch(int x, int y) { return x >= 16 && x < 44 && y >= 12 && y < 52; }

  static HostArray picture(bool right) {
    return array_of({height, width, 3},
                    [=](int i) {
                      const int column = i / 3 % width, y = i / 3 / width, channel = i % 3;
                      const bool square = on_square(column + (right ? near : 0), y);
                      const int x = column + (!right ? 0 : square ? near : far);
                      const double texture =
                          !square && right && on_patch(x, y) ? speck(x + 500, y) : speck(x + (square ? 200 : 0), y);
                      return (channel == (square ? 0 : 2) ? 150 : 30) + 0.3 * texture;
                    })
        .converted(DType::uint8);
  }

  /// The true disparities at the pixels that `chosen` picks.
  static HostArray truth(const std::function<bool(int x, int y)>& chosen) {
    return array_of({height, width}, [&](int i) {
      const int x = i % width, y = i / width;
      return !chosen(x, y) ? NAN : on_square(x, y) ? double{near} : double{far};
    });
  }
};

Workload edges_and_mismatches(const Device& /*device*/, Size /*size*/) {
  using Scene = SquareBeforeWall;
  const HostArray left = Scene::picture(false);
  const HostArray seen = Scene::truth([](int x, int y) { return x >= 56 || y < 8; });
  const auto false_matches = [](const Outcome& run) {
    const auto found = run["disparity"].values<float>();
    double count = 0;
    for (int i = 0; i < Scene::width * Scene::height; ++i)
      count += Scene::on_patch(i % Scene::width, i / Scene::width) && std::abs(found[i] - Scene::far) > 2;
    return count;
  };
  const auto fattened = [](const Outcome& run) {
    const auto expected = Scene::truth([](int x, int /*y*/) { return x >= 56; });
    double count = 0;
    for (int i = 0; i < Scene::width * Scene::height; ++i)
      count += std::abs(run["disparity"].values<float>()[i] - expected.values<float>()[i]) > 2;
    return count;
  };
  const auto hidden_matches = [](const Outcome& run) {
    const HostArray hidden = Scene::truth([](int x, int y) { return x >= 51 && x < 55 && y >= 20 && y < 44; });
    return 1 - share_wrong(hidden, run["disparity"], INFINITY);
  };
  return {.description = "a square before a wall, part of which matches nothing",
          .plan =
              [spec = left.spec()](const Device& on) {
                return std::make_unique<Match>(on, std::vector{spec, spec}, MatchOptions{{}, Interval{0, 31}});
              },
          .inputs = {left, Scene::picture(true)},
          .error = [=](const HostArrays& outputs) { return share_wrong(seen, outputs[0], 1); },
          .tolerance = 0.02,
          .measures = {{"false matches", false_matches, 85},
                       {"pixels given to the wrong side of an edge", fattened, 5},
                       {"matches of hidden pixels", hidden_matches, 0.2}}};
}

/// Two photographs of known terrain, and how far a model's products are from it.
class KnownTerrain {
 public:
  explicit KnownTerrain(const Device& device)
      : scene_(device, {.size = side, .photographs = 2}),
        survey_(std::get<Scene>(scene_.value(0))),
        simulated_(scene_.run({})) {
    for (Photograph& photograph : survey_.photographs)
      photograph.picture = [picture = simulated_[0].slice(photograph.key - 1)] { return picture; };
  }

  Plan plan() {
    return [this](const Device& on) {
      DemOptions options{.project = survey_, .points = true, .ortho = true, .hillshade = true};
      options.fill = true;
      auto planned = std::make_unique<Dem>(on, options);
      place_ = planned->metadata(0, {}).place.value();
      return planned;
    };
  }

  /// The mean, in pixels of disparity.
  double height_error(const HostArray& heights) const { return height_error(heights, place_); }

  /// Of the grid that the simulator gives as the truth.
  double simulated_error() const { return height_error(simulated_[1], scene_.metadata(1, {}).place.value()); }

  double point_error(const Outcome& run) const {
    const auto [east, north] = std::get<PointCloud>(run.algorithm.value(1)).origin;
    double sum = 0, count = 0;
    for (auto point = run["points"].values<float>(); !point.empty() && !std::isnan(point[0]);
         point = point.subspan(3)) {
      sum += std::abs(point[2] - scene_.height_at(east + point[0], north + point[1])) / metres_per_disparity;
      ++count;
    }
    return sum / count;
  }

  /// Against the first photograph, where each cell's ray meets it.
  double ortho_error(const Outcome& run) const {
    const HostArray first = simulated_[0].slice(0).converted(DType::float32);
    const HostArray expected = array_of(run["heights"].shape(), [&](int i) -> double {
      const auto [x, y] = survey_.photographs[0].camera.project(point_of(run["heights"], place_, i));
      const bool inside = x >= 0 && y >= 0 && x <= side - 1 && y <= side - 1;
      return inside ? first.values<float>()[std::lround(y) * side + std::lround(x)] : NAN;
    });
    return 1 - correlation(expected, run["ortho"]);
  }

  /// Light from the north-west makes ground bright where it rises to the south-east.
  static double shade_error(const Outcome& run) {
    const auto heights = run["heights"].values<float>();
    const int diagonal = run["heights"].shape()[1] + 1;
    const HostArray rise = array_of(run["heights"].shape(), [&](int i) -> double {
      return i < diagonal || i + diagonal >= std::ssize(heights) ? NAN : heights[i + diagonal] - heights[i - diagonal];
    });
    return 1 - correlation(rise, run["hillshade"]);
  }

 private:
  static constexpr int side = 64;
  static constexpr double metres_per_disparity = 59;

  double height_error(const HostArray& heights, const Georeference& place) const {
    double sum = 0, count = 0;
    for (int i = 0; i < heights.spec().count(); ++i) {
      const Xyz point = point_of(heights, place, i);
      if (std::isnan(point[2])) continue;
      sum += std::abs(point[2] - scene_.height_at(point[0], point[1])) / metres_per_disparity;
      ++count;
    }
    return count < 0.3 * static_cast<double>(heights.spec().count()) ? NAN : sum / count;
  }

  static Xyz point_of(const HostArray& heights, const Georeference& place, int cell) {
    const auto [row, column] = std::div(cell, heights.shape()[1]);
    const auto [east, north] = place.ground(column, row);
    return {east, north, heights.values<float>()[cell]};
  }

  AerialScene scene_;
  Scene survey_;
  HostArrays simulated_;
  Georeference place_;
};

Workload dem(const Device& device, Size /*size*/) {
  const auto terrain = std::make_shared<KnownTerrain>(device);
  return {.description = "a pair of photographs of known terrain",
          .plan = terrain->plan(),
          .error = [=](const HostArrays& outputs) { return terrain->height_error(outputs[0]); },
          .tolerance = 0.25,
          .measures = {
              {"points", [=](const Outcome& run) { return terrain->point_error(run); }, 0.25},
              {"orthophoto", [=](const Outcome& run) { return terrain->ortho_error(run); }, 0.05},
              {"simulated terrain", [=](const Outcome&) { return terrain->simulated_error(); }, 1e-3},
              {"hillshade", KnownTerrain::shade_error, 0.05},
              {"vertical parallax", [](const Outcome& run) { return run.figure("vertical_parallax_px")[0]; }, 0.1}}};
}

/// Two cameras look straight down from 1000 m on a plain, with a plateau in the south. The plain alone is asked for.
Workload dem_part(const Device& /*device*/, Size /*size*/) {
  constexpr int width = 160, height = 256, first_plateau_row = 208;
  constexpr double focal_length = 200, flying_height = 1000, base = 200, plateau = flying_height / 3;
  DemOptions options{.bounds = Numbers{0, 460, 200, 580}};
  for (const int index : {0, 1}) {
    HostArray picture = array_of({height, width}, [=](int i) {
      const auto [y, column] = std::div(i, width);
      const double ground = y < first_plateau_row ? 0 : plateau;
      const int x = column + index * static_cast<int>(std::lround(focal_length * base / (flying_height - ground)));
      return speck(x / 2, y / 2) + speck(x / 5, y / 5 + 300);
    });
    const Camera camera{.position = {index * base, 0, flying_height},
                        .focal_length = focal_length,
                        .affine = {-(width - 1) / 2.0, 1, 0, (height - 1) / 2.0, 0, -1}};
    options.project.photographs.push_back(
        {.key = index + 1, .name = std::to_string(index + 1), .camera = camera, .picture = [=] { return picture; }});
  }
  return {.description = "a plain beside a plateau",
          .plan = [=](const Device& on) { return std::make_unique<Dem>(on, options); },
          .error =
              [](const HostArrays& outputs) {
                return share_wrong(array_of(outputs[0].shape(), [](int) { return 0; }), outputs[0], 10);
              },
          .tolerance = 0.02,
          .measures = {{"the highest height searched",
                        [](const Outcome& run) { return run.figure("heights_searched").back(); }, plateau}}};
}

/// Both pictures lack a slanting band, at a disparity that the plain does not have.
Workload dem_masked(const Device& /*device*/, Size /*size*/) {
  constexpr int width = 160, height = 96, plain = 40, band = 52;
  constexpr double focal_length = 200, flying_height = 1000, base = 200;
  DemOptions options{.heights = Interval{-100, 300}};
  for (const int index : {0, 1}) {
    HostArray picture = array_of({height, width}, [=](int i) {
      const auto [y, x] = std::div(i, width);
      const int shown = x + index * plain;
      const int from_band = std::abs(x + index * band - 90 - y / 4);
      if (from_band < 12) return std::numeric_limits<double>::quiet_NaN();
      // The band's rim is the same in both, as a cloud's halo would be.
      return from_band < 17 ? 20.0 * from_band + speck(from_band, y)
                            : speck(shown / 2, y / 2) + speck(shown / 5, y / 5 + 300);
    });
    const Camera camera{.position = {index * base, 0, flying_height},
                        .focal_length = focal_length,
                        .affine = {-(width - 1) / 2.0, 1, 0, (height - 1) / 2.0, 0, -1}};
    options.project.photographs.push_back(
        {.key = index + 1, .name = std::to_string(index + 1), .camera = camera, .picture = [=] { return picture; }});
  }
  return {.description = "a plain with a masked band",
          .plan = [=](const Device& on) { return std::make_unique<Dem>(on, options); },
          .error =
              [](const HostArrays& outputs) {
                return static_cast<double>(
                    std::ranges::count_if(outputs[0].values<float>(), [](float z) { return z > 100; }));
              },
          .tolerance = 5};
}

}  // namespace

std::vector<Case> stereo_checks() {
  return {{"match-calibrated", {"match"}, calibrated_match},
          {"match-edges", {"match", "dem"}, edges_and_mismatches},
          {"dem", {"dem"}, dem},
          {"dem-part", {"dem"}, dem_part},
          {"dem-masked", {"dem"}, dem_masked}};
}

}  // namespace opticl::bench
