#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <numbers>
#include <opticl/georeference.hpp>
#include <opticl/io.hpp>
#include <opticl/pipeline.hpp>
#include <opticl/stereo.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

struct Strip {
  explicit Strip(AerialSceneOptions options)
      : scene(device(), (options.size = 384, options)), photographs(scene.run({})[0]) {
    for (Photograph& photograph : survey.photographs)
      photograph.picture = [picture = photographs.slice(photograph.key - 1)] { return picture; };
  }
  AerialScene scene;
  HostArray photographs;
  Scene survey = std::get<Scene>(scene.value(0));
};

struct Errors {
  double median, nmad, blunders, coverage;
};

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

Errors errors_of(const DemOptions& options, const std::function<double(double, double)>& truth) {
  Dem dem(device(), options);
  const HostArray heights = dem.run({})[0];
  const Georeference place = *dem.metadata(0, {}).place;
  std::vector<double> errors;
  int i = 0;
  for (const float height : heights.values<float>()) {
    const auto [row, column] = std::div(i++, heights.shape()[1]);
    const auto [x, y] = place.ground(column, row);
    if (const double error = height - truth(x, y); !std::isnan(error)) errors.push_back(error);
  }
  const double median = median_of(errors),
               blunders = std::ranges::count_if(errors, [](double error) { return std::abs(error) > 22; });
  for (double& error : errors) error = std::abs(error - median);
  const Errors found{median, 1.4826 * median_of(errors), blunders / errors.size(), figure<double>(dem, "coverage")};
  MESSAGE("median ", found.median, ", NMAD ", found.nmad, ", blunders ", found.blunders, ", coverage ", found.coverage);
  return found;
}

DemOptions options_for(const Scene& survey, MatchMethod method = MatchMethod::sgm) {
  return {{.method = method}, survey};
}

/// Gives a scene, as a step that orients photographs would.
class Flight : public Algorithm {
 public:
  struct Options {};

  static const Declaration<Options>& declaration() {
    static const Declaration<Options> declaration({.name = "flight", .outputs = {{"scene", Kind::scene, ""}}}, {});
    return declaration;
  }

  Flight(const Device& device, const Options& /*options*/) : Algorithm(device, declaration().info(), {}) {
    plan_outputs({{"scene", {DType::uint8, {1}}}});
  }

  Value value(int /*output*/) const override { return Strip({}).survey; }

 private:
  void schedule(Queue& /*queue*/, const DeviceArrays& /*inputs*/, const DeviceArrays& /*outputs*/) override {}
};

}  // namespace

TEST_CASE("a scene goes along a pipeline's edge") {
  Registry registry = algorithms();
  registry.add<Flight>();
  const auto chain = Pipeline::from_chain("flight ! dem").entry(registry).configure({}, {})(device(), {}, {});
  Dem alone(device(), options_for(Strip({}).survey));
  CHECK(std::ranges::equal(chain->run({})[0].bytes(), alone.run({})[0].bytes()));
  CHECK(chain->metadata(0, {}).place->transform == alone.metadata(0, {}).place->transform);
  CHECK_THROWS_WITH(Pipeline::from_chain("blur ! dem").entry(), doctest::Contains("is given an array"));
}

// One pixel of disparity is 9.8 m here.
TEST_CASE("a strip in any direction gives its terrain, by either method") {
  for (const auto& [heading, method] :
       {std::pair(20, MatchMethod::sgm), {-90, MatchMethod::sgm}, {200, MatchMethod::grow}}) {
    const Strip strip({.heading = 1.0 * heading, .seed = heading + 100});
    const Errors errors =
        errors_of(options_for(strip.survey, method), std::bind_front(&AerialScene::height_at, &strip.scene));
    CHECK(std::abs(errors.median) < 0.3);
    CHECK(errors.nmad < 1.2);
    CHECK(errors.blunders < 0.001);
    CHECK(errors.coverage > 0.9);
  }
}

SAMPLE_CASE("the real pair agrees with its reference terrain") {
  const Path folder = sample("stereo/ngi");
  if (folder.empty() || !OPTICL_WITH_GDAL) return;
  const io::Dataset reference = io::read_raster(folder / "reference_dem.tif");
  const auto t = reference.metadata.place->transform;
  const auto values = reference.array.values<float>();
  const int rows = reference.array.shape()[0], columns = reference.array.shape()[1];
  const auto truth = [&](double x, double y) -> double {
    const double u = (x - t[0]) / t[1] - 0.5, v = (y - t[3]) / t[5] - 0.5;
    if (u < 0 || v < 0 || u >= columns - 1 || v >= rows - 1) return NAN;
    const int i = static_cast<int>(v) * columns + static_cast<int>(u);
    return std::lerp(std::lerp(values[i], values[i + 1], u - std::floor(u)),
                     std::lerp(values[i + columns], values[i + columns + 1], u - std::floor(u)), v - std::floor(v));
  };
  const Scene survey = io::read_scene({folder / "ngi.epp"});
  const Errors sgm = errors_of(options_for(survey), truth),
               grown = errors_of(options_for(survey, MatchMethod::grow), truth);
  CHECK(std::abs(sgm.median) < 1);
  CHECK(sgm.nmad < 3.3);
  CHECK(sgm.blunders < 0.015);
  CHECK(sgm.coverage > 0.9);
  CHECK(grown.coverage > 0.685);
  CHECK(grown.blunders < 0.017);
  DemOptions refined = options_for(survey, MatchMethod::grow);
  refined.least_squares = true;
  CHECK(errors_of(refined, truth).blunders < 0.015);
}

TEST_CASE("several workers on one device give the heights of one, within its memory") {
  DemOptions options = options_for(Strip({.photographs = 2}).survey);
  options.resolution = 2;
  const auto on = [](int workers) {
    return device_with({.memory_limit = 800 << 20, .tuning = {{"dem.workers", workers}, {"sgm.mebibytes", 64}}});
  };
  const Device shared = on(3);
  Dem alone(on(1), options), together(shared, options);
  REQUIRE(together.workers(shared) == 3);
  CHECK(identical(together.run({})[0], alone.run({})[0]));
  CHECK(shared.memory_use().peak >= alone.device().memory_use().peak);
  CHECK(shared.memory_use().peak <= 800 << 20);
  CHECK(shared.memory_use().in_use == 0);
}

TEST_CASE("the command goes from a moved project or a camera table to every output") {
  if (!OPTICL_WITH_GDAL) return skip("this build has no GDAL");
  const Scratch folder;
  const Strip strip({.photographs = 2, .radial = 1e-6});
  Scene moved = strip.survey;
  io::write(folder / "a strip/project.epp", {.array = strip.photographs, .kind = Kind::scene, .value = moved});
  std::string project = contents(folder / "a strip/project.epp"), table;
  put(folder / "a strip/project.epp", project.replace(project.find("<filePath>.") + 10, 1, "D:\\old"));
  for (const Photograph& photograph : moved.photographs) {
    Xyz degrees = photograph.camera.angles;
    for (double& angle : degrees) angle *= 180 / std::numbers::pi;
    table +=
        fmt::format("{};{};{}\n", photograph.name, fmt::join(photograph.camera.position, ";"), fmt::join(degrees, ";"));
  }
  put(folder / "a strip/cameras.csv", table);

  const Outcome run =
      shell(folder,
            "opticl dem 'a strip/project.epp' --radial 0,1e-6 -o dem.tif --save points=p.xyz --save points=p.ply "
            "--save ortho=o.tif --save hillshade=h.png --save confidence=c.tif --json");
  REQUIRE(run.status == 0);
  const auto result = nlohmann::json::parse(run.out);
  CHECK(result["check_errors_m"].size() == 6);
  CHECK(std::abs(result["check_mean_m"].get<double>()) < 1);
  const io::Dataset dem = io::read_raster(folder / "dem.tif");
  CHECK(Text{dem.metadata.place->crs}.has("UTM zone 23S"));
  CHECK(io::read_raster(folder / "o.tif").array.spec().count() == dem.array.spec().count());
  const HostArray points = io::read_table(folder / "p.xyz").array;
  const auto middle = points.slice(points.shape()[0] / 2).values<double>();
  CHECK(std::abs(middle[2] - strip.scene.height_at(middle[0], middle[1])) < 5);
  CHECK(Text{contents(folder / "p.ply")}.has(fmt::format("element vertex {}\nproperty double x", points.shape()[0])));

  CHECK(shell(folder, "opticl dem 'a strip/cameras.csv' --focal-length 153").err.has("needs --pixel-size"));
  REQUIRE(shell(folder, fmt::format("opticl dem 'a strip/cameras.csv' --focal-length 153 --pixel-size {} --radial "
                                    "0,1e-6 --crs 32723 -o table.npy",
                                    230e3 / 384))
              .status == 0);
  const HostArray again = io::read(folder / "table.npy").array;
  CHECK(std::abs(again.spec().count() - dem.array.spec().count()) < dem.array.spec().count() / 20);
}

TEST_CASE("no overlap, an unusable photograph and unrelated pictures are named") {
  const auto refused = [](const DemOptions& options) { return refusal([&] { Dem(device(), options); }); };
  CHECK(refused(options_for(Strip({.photographs = 2, .overlap = -1}).survey)).has("the photographs do not overlap"));
  DemOptions options = options_for(Strip({}).survey);
  options.project.photographs[2].problem = "is not oriented";
  CHECK(refused(options).has("photo3 is not oriented"));
  options.pairs = "photo1-2";
  CHECK(refused(options).has("(accepted)"));
  options.project.photographs[1].picture = Strip({.seed = 9}).survey.photographs[1].picture;
  CHECK(refused(options).has("nothing matched between photo1 and photo2"));
  options.pairs = "1-7";
  CHECK(refused(options).has("'1-7' is not two of the photographs"));
}
