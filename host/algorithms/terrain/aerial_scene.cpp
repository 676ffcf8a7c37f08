#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <opticl/fail.hpp>
#include <opticl/georeference.hpp>
#include <random>

#include "algorithms/common/records.hpp"
#include "algorithms/stereo/lookup.hpp"

namespace opticl {
namespace {

using std::numbers::pi;

// A survey camera over Rio de Janeiro, whose northings are beyond a float's precision.
constexpr double focal_length = 153, format = 230, flying_height = 1500, mean_height = 300,
                 footprint = flying_height * format / focal_length;
constexpr Xy origin{680'000, 7'465'000};

struct Wave {
  float along_x, along_y, phase, amplitude;
};

}  // namespace

const Declaration<AerialSceneOptions>& AerialScene::declaration() {
  static const Declaration<Options> declaration(
      {.name = "aerial",
       .summary = "Strips of aerial photographs of known terrain, with its project",
       .example = "-o strip/project.epp --save terrain=truth.tif",
       .outputs = {{"project", Kind::scene,
                    "as .epp, with its photographs beside it; a folder gets geotagged JPEGs and a gcp_list.txt"},
                   {"terrain", Kind::map, "the true heights"}}},
      {parameter(&Options::size, {"size", "of a square photograph", "pixels", {64, 16384}}),
       parameter(&Options::photographs, {"photographs", "in all", "", {2, 1000}}),
       parameter(&Options::strips, {"strips", "flown to and fro, with the same overlap", "", {1, 500}}),
       parameter(&Options::heading, {"heading", "of the flight, anticlockwise from east", "degrees", {-360, 360}}),
       parameter(&Options::overlap, {"overlap", "of neighbours", "share", {-1, 0.95}}),
       parameter(&Options::relief, {"relief", "about the range of heights", "m", {0, 300}}),
       parameter(&Options::radial,
                 {"radial", "the lens's k1, which the project does not record", "per mm^2", {-2e-6, 2e-6}}),
       parameter(&Options::gps_noise, {"gps-noise", "of each geotag", "m", {0, 100}}),
       parameter(&Options::gps_drift, {"gps-drift", "of the geotags' heights over the flight", "m", {-500, 500}}),
       parameter(&Options::seed, {"seed", "chooses the terrain and the aircraft's wobble", "", {0}})});
  return declaration;
}

struct AerialScene::Plan {
  Options options;
  std::vector<Wave> waves{{0, 0, 0, mean_height}};
  Scene survey{.crs = "EPSG:32723"};
  stereo::Grid grid{};
  DeviceArray waves_on_device;
  Kernel photograph, terrain;
};

AerialScene::AerialScene(const Device& device, const Options& options)
    : Algorithm(device, declaration().info(), {}), plan_(std::make_unique<Plan>()) {
  Plan& plan = *plan_;
  plan.options = declaration().checked(options);
  std::mt19937 random(options.seed);
  const auto wobble = [&](double most) { return most * (static_cast<double>(random()) / 0x1p31 - 1); };
  for (int k = 0; k < 14; ++k) {
    const double scale = std::pow(0.78, k), angle = 2.4 * k + wobble(0.5), frequency = 2 * pi / (2000 * scale);
    plan.waves.push_back({static_cast<float>(frequency * std::cos(angle)),
                          static_cast<float>(frequency * std::sin(angle)), static_cast<float>(wobble(pi)),
                          static_cast<float>(0.2 * options.relief * std::pow(scale, 1.2))});
  }
  const double heading = options.heading * pi / 180, base = footprint * (1 - options.overlap),
               mm = format / options.size, half = mm * (options.size - 1) / 2;
  const auto ground = [&](double exposures, double aside) {
    return Xy{origin[0] + exposures * base * std::cos(heading) - aside * std::sin(heading),
              origin[1] + exposures * base * std::sin(heading) + aside * std::cos(heading)};
  };
  const int per_strip = (options.photographs + options.strips - 1) / options.strips;
  // Every other strip is flown backwards.
  const auto on_flight = [&](int photograph, double ahead, double aside) {
    const auto [strip, place] = std::div(photograph, per_strip);
    return ground(strip % 2 ? per_strip - 1 - place - ahead : place + ahead, strip * base + aside);
  };
  stereo::Box box;
  for (int i = 0; i < options.photographs; ++i) {
    const auto [x, y] = on_flight(i, 0, wobble(20));
    const Camera camera{{x, y, mean_height + flying_height + wobble(15)},
                        {wobble(0.03), wobble(0.03), heading + (i / per_strip % 2 ? pi : 0) + wobble(0.04)},
                        focal_length,
                        {},
                        {-half, mm, 0, half, 0, -mm},
                        {0, options.radial}};
    plan.survey.photographs.push_back({i + 1,
                                       fmt::format("photo{}", i + 1),
                                       fmt::format("photo{}.png", i + 1),
                                       {options.size, options.size},
                                       camera});
    for (const double reach : {-0.75 * footprint, 0.75 * footprint})
      box.add({x + reach - origin[0], y + reach - origin[1]});
  }
  for (int i = 0; i < 6 * (options.photographs - 1); ++i) {
    const auto [pair, spot] = std::div(i, 6);
    const auto [x, y] = on_flight(pair, 0.3 + 0.4 * (spot % 2), (spot - 2.5) * footprint / 8);
    GroundPoint& point =
        plan.survey.points.emplace_back(GroundPoint{fmt::format("P{:02}", i + 1), true, Xyz{x, y, height_at(x, y)}});
    for (const Photograph& photograph : plan.survey.photographs) {
      if (std::hypot(x - photograph.camera.position[0], y - photograph.camera.position[1]) > footprint) continue;
      const Xy pixel = photograph.camera.project(*point.position);
      if (std::min(pixel[0], pixel[1]) > 0 && std::max(pixel[0], pixel[1]) < options.size - 1)
        point.pixels[photograph.key] = pixel;
    }
  }
  for (Photograph& photograph : plan.survey.photographs) {
    // The sum of three even draws is nearly normal.
    for (double& error : photograph.gps_error) error = options.gps_noise * (wobble(1) + wobble(1) + wobble(1));
    photograph.gps_error[2] += options.gps_drift * ((photograph.key - 1.0) / (options.photographs - 1) - 0.5);
  }
  const int cell = 5 * (options.photographs / 21 + 1);
  plan.grid = {std::floor(static_cast<float>(box.left)),
               std::ceil(static_cast<float>(box.high)),
               static_cast<float>(cell),
               static_cast<float>(cell),
               static_cast<int>((box.right - box.left) / cell),
               static_cast<int>((box.high - box.low) / cell)};
  plan_outputs({{"project", {DType::uint8, {options.photographs, options.size, options.size}}},
                {"terrain", {DType::float32, {plan.grid.rows, plan.grid.columns}}}});
  plan.waves_on_device = put_records(device, plan.waves);
  const Program program = device.program("stereo/simulate.cl");
  plan.photograph = program.kernel("render_photograph", {32, 4});
  plan.terrain = program.kernel("render_terrain", {32, 4});
}

AerialScene::~AerialScene() = default;

double AerialScene::height_at(double x, double y) const {
  double height = 0;
  for (const Wave& wave : plan_->waves)
    height += wave.amplitude * std::cos(wave.along_x * (x - origin[0]) + wave.along_y * (y - origin[1]) + wave.phase);
  return height;
}

Metadata AerialScene::metadata(int output, const Metadata& /*input*/) const {
  const stereo::Grid& grid = plan_->grid;
  if (output_name(output) == "project") return {};
  return {.place = Georeference{{origin[0] + grid.west, grid.cell, 0, origin[1] + grid.north, 0, -grid.cell},
                                plan_->survey.crs}};
}

Value AerialScene::value(int /*output*/) const { return plan_->survey; }

void AerialScene::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  const Plan& plan = *plan_;
  const int size = plan.options.size, waves = static_cast<int>(plan.waves.size());
  for (const Photograph& photograph : plan.survey.photographs) {
    const Camera& camera = photograph.camera;
    const stereo::Sampled rays(device(), size, size, std::max(size / 96.0, 4.0),
                               [&](Xy pixel, double) { return stereo::vector_of(camera.ray(pixel)); });
    const std::array from{static_cast<float>(camera.position[0] - origin[0]),
                          static_cast<float>(camera.position[1] - origin[1]), static_cast<float>(camera.position[2]),
                          0.0F};
    queue.launch(plan.photograph, costing(8000, {size, size}), rays.nodes, rays.lookup, from, size,
                 plan.waves_on_device, waves, static_cast<float>(footprint / size), plan.options.seed * 32U,
                 photograph.key - 1, named(outputs)["project"]);
  }
  queue.launch(plan.terrain, {plan.grid.columns, plan.grid.rows}, plan.grid, plan.waves_on_device, waves,
               named(outputs)["terrain"]);
}

}  // namespace opticl
