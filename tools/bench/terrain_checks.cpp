#include <cmath>
#include <opticl/georeference.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {
namespace {

/// Four cameras along x look down on a slope with a house and a wood. The wood's leaves differ in each picture, and the
/// last picture shows a band of the first as if it lay deep under the ground.
struct Village {
  static constexpr int width = 192, height = 288;
  static constexpr double focal_length = 200, flying_height = 100, base = 10;
  /// The height that half a pixel of disparity stands for, in the middle pair.
  static constexpr double half_pixel = flying_height * flying_height / focal_length / (2 * base) / 2;
  static constexpr double house = 9, wood = 18, phantom = -30;

  static double ground(double x, double y) { return 0.08 * y + 2 * std::cos((x - 12) / 10); }
  static bool on_house(double x, double y, double inset = 0) {
    return std::max(std::abs(x - 12), std::abs(y + 8)) < 9 - inset;
  }
  static bool on_wood(double x, double y, double inset = 0) { return std::abs(x - 12) < 40 - inset && y > 14 + inset; }

  /// Smooth, with features so many metres across.
  static double texture(double x, double y, double size) {
    const double u = x / size + 300, v = y / size + 300;
    const auto row = [&](int line) {
      return std::lerp(speck(static_cast<int>(u), line), speck(static_cast<int>(u) + 1, line), u - std::floor(u));
    };
    return std::lerp(row(static_cast<int>(v)), row(static_cast<int>(v) + 1), v - std::floor(v));
  }

  static double leaf(int camera, int column, int row) {
    std::uint32_t bits = (camera * height + row) * width + column;
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15) * 2654435761U;
    return 2.5 * ((bits >> 24) - 127.5);
  }

  static double shade(int camera, double column, int row) {
    const auto at = [&](double level) {
      const double scale = (flying_height - level) / focal_length;
      return Xy{camera * base + (column - (width - 1) / 2.0) * scale, ((height - 1) / 2.0 - row) * scale};
    };
    if (const auto [x, y] = at(wood); on_wood(x, y))
      return texture(x, y, 4) + leaf(camera, static_cast<int>(column), row) + 128;
    Xy place = at(house);
    const bool is_roof = on_house(place[0], place[1]);
    for (int pass = 0; pass < 10 && !is_roof; ++pass) place = at(ground(place[0], place[1]));
    return texture(place[0], place[1], 0.9) + texture(place[0], place[1], 2.5);
  }

  static Scene scene() {
    constexpr int first_false_row = 215, last_false_row = 255;
    Scene survey;
    for (int camera = 0; camera < 4; ++camera) {
      HostArray picture = array_of({height, width}, [=](int i) {
        const auto [row, column] = std::div(i, width);
        const bool is_false = camera == 3 && row >= first_false_row && row <= last_false_row;
        return is_false ? shade(0, column + focal_length * 3 * base / (flying_height - phantom), row)
                        : shade(camera, column, row);
      });
      survey.photographs.push_back({.key = camera + 1,
                                    .name = std::to_string(camera + 1),
                                    .camera = {.position = {camera * base, 0, flying_height},
                                               .focal_length = focal_length,
                                               .affine = {-(width - 1) / 2.0, 1, 0, (height - 1) / 2.0, 0, -1}},
                                    .picture = [=] { return picture; }});
    }
    return survey;
  }

  /// A known height at each cell, or NaN.
  static HostArray known(const Outcome& run, const std::function<double(double x, double y)>& truth) {
    const Georeference place = run.algorithm.metadata(0, {}).place.value();
    return array_of(run["heights"].shape(), [&](int i) {
      const auto [row, column] = std::div(i, run["heights"].shape()[1]);
      const auto [x, y] = place.ground(column, row);
      return truth(x, y);
    });
  }

  static double wood_error(const Outcome& run) {
    const auto truth = [](double x, double y) { return std::abs(x - 10) < 24 && y > 20 && y < 54 ? wood : NAN; };
    return share_wrong(known(run, truth), run["heights"], 4);
  }

  static double terrain_error(const Outcome& run) {
    const auto truth = [](double x, double y) { return on_house(x, y, -6) ? ground(x, y) : NAN; };
    return share_wrong(known(run, truth), run["terrain"], half_pixel);
  }

  /// The slope is convex, so a plate that only spanned the hole would lie too low.
  static double terrain_bias(const Outcome& run) {
    const HostArray truth = known(run, [](double x, double y) { return on_house(x, y) ? ground(x, y) : NAN; });
    double sum = 0, count = 0;
    for (std::size_t i = 0; i < truth.values<float>().size(); ++i) {
      const double error = run["terrain"].values<float>()[i] - truth.values<float>()[i];
      if (std::isnan(error)) continue;
      sum += std::abs(error);
      ++count;
    }
    return sum / count;
  }

  static double phantom_cells(const Outcome& run) {
    return static_cast<double>(
        std::ranges::count_if(run["heights"].values<float>(), [](float z) { return std::abs(z - phantom) < 3; }));
  }

  static double class_error(const Outcome& run) {
    const PointCloud cloud = std::get<PointCloud>(run.algorithm.value(1));
    const auto points = run["points"].values<float>();
    double wrong = 0, count = 0;
    for (std::size_t i = 0; i < cloud.classes.bytes().size(); ++i) {
      const double x = cloud.origin[0] + points[3 * i], y = cloud.origin[1] + points[3 * i + 1];
      if (!on_house(x, y, -10)) continue;
      wrong += cloud.classes.values<std::uint8_t>()[i] != (points[3 * i + 2] < ground(x, y) + 1 ? 2 : 1);
      ++count;
    }
    return wrong / count;
  }
};

Workload village(const Device& /*device*/, Size /*size*/) {
  const DemOptions options{.project = Village::scene(),
                           .pairs = "1-2,1-3,1-4",
                           .points = true,
                           .heights = Interval{-36, 24},
                           .terrain = true};
  return {.description = "a house and a wood on a slope, and a false picture",
          .plan = [=](const Device& on) { return std::make_unique<Dem>(on, options); },
          .error =
              [](const HostArrays& outputs) {
                const auto is_roof = [](float z) { return std::abs(z - Village::house) < 1; };
                return std::abs(
                    static_cast<double>(std::ranges::count_if(outputs[0].values<float>(), is_roof)) / (18 * 18) - 1);
              },
          .tolerance = 0.25,
          .measures = {{"the wood", Village::wood_error, 0.3},
                       {"the ground under the house", Village::terrain_error, 0.05},
                       {"its mean error", Village::terrain_bias, 0.5},
                       {"cells of false ground", Village::phantom_cells, 80},
                       {"classes of points", Village::class_error, 0.05}}};
}

}  // namespace

std::vector<Case> terrain_checks() { return {{"dem-village", {"dem"}, village}}; }

}  // namespace opticl::bench
