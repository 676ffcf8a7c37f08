#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <opencv2/imgproc.hpp>
#include <opticl/hull.hpp>
#include <opticl/io.hpp>
#include <random>
#include <set>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;
using nlohmann::json;

namespace {

using Corners = std::set<std::array<int, 2>>;

Corners corners_of(const Polygon& polygon) { return {polygon.vertices.begin(), polygon.vertices.end()}; }

Corners opencv_hull(const std::vector<cv::Point>& points) {
  std::vector<cv::Point> hull;
  if (!points.empty()) cv::convexHull(points, hull);
  Corners corners;
  for (const cv::Point& point : hull) corners.insert({point.x, point.y});
  return corners;
}

std::vector<Polygon> hulls(const HostArray& raster, const HullOptions& options, const Device& on = device()) {
  return polygons_of(Hull(on, raster.spec(), options).run({raster})[0]);
}

}  // namespace

TEST_CASE("hulls agree with OpenCV, from no pixel to many, whole or in strips") {
  std::mt19937 random(1);
  const Device small =
      device_with({.max_buffer_bytes = 9000, .tuning = {{"hull.group", 16}, {"hull.chains", 32}, {"hull.block", 64}}});
  for (int trial = 0; trial < 200; ++trial) {
    const int height = 1 + random() % (trial % 5 == 0  ? 3
                                       : trial % 4 > 0 ? 150
                                                       : 1500),
              width = 1 + random() % (trial % 7 ? 200 : 3);
    const HostArray mask(DType::uint8, {height, width});
    std::vector<cv::Point> points;
    for (int i = 0; i < height * width; ++i) {
      const int x = i % width, y = i / width;
      const bool shape = trial % 3 == 0
                             ? std::hypot(1.0 * x / width - 0.5, 1.0 * y / height - 0.5) < 0.4 + trial % 5 * 0.04
                         : trial % 3 == 1 ? 2 * x == 3 * y
                                          : random() % mask.bytes().size() < trial % 8U;
      if (shape) mask.values<std::uint8_t>()[i] = 9, points.emplace_back(x, y);
    }
    const HostArrays found =
        Hull(trial % 2 ? small : device(), mask.spec(), {.save_mask = true, .filled = true}).run({mask});
    const Polygon polygon = polygons_of(found[0]).at(0);
    CAPTURE(trial);
    CHECK(corners_of(polygon) == opencv_hull(points));
    CHECK(polygon.vertices.size() == corners_of(polygon).size());
    CHECK(polygon.count == std::ssize(points));
    CHECK(std::ranges::count(found[1].values<std::uint8_t>(), 255) == polygon.count);
    // Pick's theorem gives the pixels within it.
    int rim = 0;
    for (std::size_t i = 0; i < polygon.vertices.size(); ++i) {
      const auto &a = polygon.vertices[i], &b = polygon.vertices[(i + 1) % polygon.vertices.size()];
      rim += std::gcd(a[0] - b[0], a[1] - b[1]);
    }
    CHECK(std::ranges::count(found[2].values<std::uint8_t>(), 255) ==
          (points.empty() ? 0 : polygon.area() + rim / 2.0 + 1));
  }
}

TEST_CASE("each label, or each listed colour, gets its own hull") {
  const HostArray labels = random_array(DType::int16, {60, 70}), picture(DType::uint8, {60, 70, 3});
  std::map<int, std::vector<cv::Point>> points;
  for (int i = 0; i < 60 * 70; ++i) {
    auto& label = labels.values<std::int16_t>()[i];
    label = label % 50 == 0 ? label / 50 % 4 * 256 : 7;
    points[label].emplace_back(i % 70, i / 70);
    picture.values<std::uint8_t>()[3 * i + 1] = label == 256 ? 201 : label == 512 ? 99 : 0;
  }
  const auto found = hulls(labels, {.per_class = true, .metadata = {.bands = {{.nodata = 7.0}}}});
  REQUIRE(found.size() == points.size() - 1);
  for (const Polygon& polygon : found) CHECK(corners_of(polygon) == opencv_hull(points[polygon.label]));
  const auto coloured = hulls(
      picture,
      {.colours = HostArray::of<int>({1, 200, 0, 90, 9, 9, 0, 100, 0}, {3, 3}), .tolerance = 1, .per_class = true});
  REQUIRE(coloured.size() == 2);
  CHECK((coloured[1].label == 3 && corners_of(coloured[1]) == opencv_hull(points[512])));
  Hull crowded(device(), labels.spec(), {.per_class = true, .max_classes = 3});
  CHECK(refusal([&] { crowded.run({labels}); }).has("raise --max-classes"));
}

TEST_CASE("conditions do not wrap, and never select nodata") {
  const HostArray pixels = HostArray::of<std::uint16_t>({65535, 65535, 1, 65535, 0, 7, 3, 4, 0, 0}, {1, 5, 2});
  const auto count = [&](const std::string& where) {
    return hulls(pixels, {.where = where, .metadata = {.bands = {{.nodata = 0.0}}}})[0].count;
  };
  CHECK(count("b1 * b2 == 4294836225 or b1 - b2 < -65000") == 2);
  CHECK(count("!(b1 > 2) || b2 == 7") == 2);
  CHECK(count("0.7 < B1 / b2 <= 0.75 && abs(b1 - b2) = 1") == 1);
  const HostArray floats = HostArray::of<float>({NAN, -3e38F, 2}, {1, 3});
  CHECK(hulls(floats, {.where = "b1 != 5", .metadata = {.bands = {{.nodata = -3e38}}}})[0].count == 1);
  for (const auto& [text, complaint] :
       std::map<std::string, std::string>{{"b1 > b3", "column 6: the bands are b1 to b2"},
                                          {"b1 > 1); evil(", "column 7"},
                                          {"(b1 > 1", "closing bracket"},
                                          {"", "column 1"},
                                          {"(b1 > 1) + 2", "used as a number"},
                                          {std::string(99, '(') + "b1", "32 deep"},
                                          {std::string(5000, ' '), "4096"}}) {
    CHECK(refusal([&, where = text] { count(where); }).has(complaint));
  }
}

TEST_CASE("a raster that is very wide, has many bands, or is masked") {
  const HostArray wide(DType::uint8, {3, 70'001}), many = random_array(DType::float32, {9, 11, 20});
  for (const int i : {70'000, 70'001, 3 * 70'001 - 1}) wide.values<std::uint8_t>()[i] = 1;
  CHECK(hulls(wide, {})[0].area() == 70'000);
  const HostArray mask(DType::int16, {9, 11});
  std::int64_t expected = 0;
  for (int i = 0; i < 50; ++i)
    mask.values<std::int16_t>()[i] = -1,
    expected += many.values<float>()[20 * i + 19] > many.values<float>()[std::size_t{20} * i];
  CHECK(hulls(many, {.where = "b20 > b1", .mask = Raster::of(mask)})[0].count == expected);
}

TEST_CASE("colours are read however they were typed") {
  const Scratch folder;
  put(folder / "c.txt",
      "\xef\xbb\xbfRed, Green, Blue\r\n# lakes\r\n[10, 200, 30],\r\n\r\n10;200;30\r\n#0AC81E\r\nrgb(10 200 30) # "
      "reeds\r\n\"10\",\"200\",\"30\"");
  CHECK(doubles(io::read_colours(folder / "c.txt").array) ==
        std::vector<double>{10, 200, 30, 10, 200, 30, 10, 200, 30, 10, 200, 30, 10, 200, 30});
  for (const char* text : {"B,G,R\n30,200,10", "# B G R\n30 200 10", "name,blue,green,red\nreeds,30,200,10"}) {
    put(folder / "c.txt", text);
    CHECK(doubles(io::read_colours(folder / "c.txt").array) == std::vector<double>{10, 200, 30});
  }
  put(folder / "c.txt", "n/a,2,3\n4,5,6");
  CHECK(refusal([&] { io::read_colours(folder / "c.txt"); }).has("line 1: 'n/a'"));
  put(folder / "c.txt", "1,2,3\n#0ac81\n");
  CHECK(refusal([&] { io::read_colours(folder / "c.txt"); }).has("line 2"));
}

SAMPLE_CASE("the command gives the five reference hulls of Landsat scenes") {
  const Path data = sample("raster");
  if (data.empty() || !OPTICL_WITH_GDAL) return;
  const Scratch folder;
  put(folder / "white.txt", "#ffffff");
  for (const auto& [arguments, count, vertices, area] :
       {std::tuple("L7_ETMs.tif --where 'b4 > 2 * b3'", 14424, 11, 100755.0),
        {"L7_ETMs.tif --where 'b2 > 2 * b4'", 19793, 5, 101287},
        {"L7_ETMs.tif --where 'b5 >= 200'", 77, 9, 77270.5},
        {"RGB.byte.tif --where 'b1 > 0 || b2 > 0 || b3 > 0'", 383115, 28, 383746.5},
        {"RGB.byte.tif --colours white.txt", 14840, 26, 319659}}) {
    const json result = json::parse(shell(folder, "opticl hull '" + data.string() + "'/" + arguments + " --json").out);
    CHECK(std::tuple(result["count"].get<int>(), std::ssize(result["vertices"]), result["area_px"].get<double>()) ==
          std::tuple(count, vertices, area));
  }
}

TEST_CASE("hulls of a turned raster in several files land on the ground") {
  if (!OPTICL_WITH_GDAL) return skip("this build has no GDAL");
  const Scratch folder;
  const HostArray band(DType::uint8, {8, 9});
  for (const int i : {0, 4, 27}) band.values<std::uint8_t>()[i] = 1;
  // The first pixel's centre is where the zone's meridian, 33 W, meets the equator.
  const Georeference place{{500'000 - 7, 8, 6, 10'000'000 + 1, 6, -8}, "EPSG:32725"};
  io::write(folder / "a.tif", {.array = band, .metadata = {.place = place}});
  io::write(folder / "b.tif", {.array = band.converted(DType::uint16), .metadata = {.place = place}});
  REQUIRE(shell(folder,
                "opticl hull a.tif b.tif --where 'b1 + b2 == 2' -o h.geojson --save hull=h.csv --save hull=h.gpkg "
                "--save overlay=o.png --save mask=m.tif")
              .status == 0);
  const json feature = json::parse(contents(folder / "h.geojson"))["features"][0];
  CHECK(feature["properties"]["area"] == 600);
  CHECK(std::ranges::count(feature["geometry"]["coordinates"][0], json{-33, 0}) > 0);
  CHECK(Text{contents(folder / "h.csv")}.has("4,0,500032,10000024,1,3,6"));
  CHECK(contents(folder / "h.gpkg").starts_with("SQLite"));
  CHECK(io::read_raster(folder / "m.tif").metadata.place->transform == place.transform);
}
