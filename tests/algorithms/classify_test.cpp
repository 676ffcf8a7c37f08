#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <opticl/hull.hpp>
#include <opticl/io.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

std::vector<double> classes_of(const HostArray& raster, const HostArray& labels, ClassifyOptions options = {}) {
  options.method = ClassMethod::hull;
  options.training = [&](const auto&...) { return Labels{Raster::of(labels)}; };
  return doubles(Classify(device(), raster.spec(), options).run({raster})[0]);
}

}  // namespace

TEST_CASE("every training pixel lies in its own class's hull, and other pixels are right or unknown") {
  for (const Numbers& bands : {Numbers{1, 4}, {1, 2, 3, 4}, {1, 2, 3, 4, 5, 6}}) {
    const HostArrays scene = LandScene(device(), {{96, 130}, 6}).run({});
    const auto found = classes_of(scene[0], scene[2], {.bands = bands}), truth = doubles(scene[1]),
               training = doubles(scene[2]), widened = classes_of(scene[0], scene[2], {.bands = bands, .margin = 12});
    int lost = 0, wrong = 0, unknown = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      lost += training[i] != 0 && found[i] != training[i];
      wrong += found[i] != 0 && found[i] != truth[i], unknown += widened[i] == 0;
    }
    CHECK(lost == 0);
    CHECK(wrong == 0);
    CHECK(unknown < std::ranges::count(found, 0) / 2);
  }
}

TEST_CASE("the deepest class wins; a line, a single point and an outlier are handled") {
  // Two squares that overlap, a line and a point, followed by the pixels to classify.
  const HostArray raster = HostArray::of<float>({0,  0,  10, 0, 0, 10, 10, 10, 6,  0,  20, 0,  6,  10, 20, 10, 30,  30,
                                                 34, 34, 50, 0, 7, 5,  9,  5,  32, 32, 32, 33, 50, 0,  21, 5,  NAN, 5},
                                                {1, 18, 2});
  const HostArray labels = HostArray::of<int>({1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 300, 0, 0, 0, 0, 0, 0, 0}, {1, 18});
  const auto last = [](const std::vector<double>& all) { return std::vector(all.end() - 7, all.end()); };
  CHECK(last(classes_of(raster, labels)) == std::vector<double>{1, 2, 3, 0, 300, 0, 0});
  CHECK(last(classes_of(raster, labels, {.margin = 1.5})) == std::vector<double>{1, 2, 3, 3, 300, 2, 0});
  const HostArray cloud = random_array(DType::float32, {10, 10, 3}),
                  ones = HostArray::of(std::vector(100, 1), {10, 10});
  cloud.values<float>()[0] = 50;
  const auto trimmed = classes_of(cloud, ones, {.trim = 0.01});
  CHECK((trimmed[0] == 0 && std::ranges::count(trimmed, 1) == 99));
  CHECK(refusal([&] { classes_of(random_array(DType::uint8, {10, 10, 7}), ones); }).has("--bands"));
}

TEST_CASE("named polygons in longitude and latitude train a projected raster") {
  if (!OPTICL_WITH_GDAL) return skip("this build has no GDAL");
  const Scratch folder;
  REQUIRE(shell(folder,
                "opticl simulate land --size 100 -o land.tif && opticl hull land.tif --where 'b4 < 40' -o lake.geojson")
              .status == 0);
  auto lake = nlohmann::json::parse(contents(folder / "lake.geojson"));
  lake["features"][0]["properties"] = {{"cover", "<lake>"}, {"id", 0}};
  put(folder / "lake.geojson", lake.dump());
  CHECK(shell(folder, "opticl classify land.tif --training lake.geojson").err.has("chooses among: cover, id"));
  const Outcome run =
      shell(folder, "opticl classify land.tif --training lake.geojson --class-field cover -o classes.tif --json");
  REQUIRE(run.status == 0);
  const auto result = nlohmann::json::parse(run.out);
  CHECK(result["names"][0] == "<lake>");
  const io::Dataset classes = io::read_raster(folder / "classes.tif");
  CHECK(doubles(classes.array)[55 * 100 + 60] == 1);
  CHECK(std::ranges::count(doubles(classes.array), 1) == result["counts"][0]);
  CHECK(classes.metadata.place->transform[0] == 290'000);
  CHECK(classes.metadata.legend);
}
