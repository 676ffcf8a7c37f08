#include <doctest/doctest.h>

#include <cmath>
#include <opticl/io.hpp>

#include <opticl/timeline.hpp>

#include "algorithms/common/semi_global.hpp"
#include "algorithms/stereo/matcher.hpp"
#include "algorithms/stereo/speckles.hpp"
#include "reference/sgm.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

constexpr MatchMethod grow = MatchMethod::grow;

HostArrays scene(const StereoSceneOptions& options) { return StereoScene(device(), options).run({}); }

HostArrays matched(const HostArrays& pair, const MatchOptions& options, const Device& on = device()) {
  return Match(on, {pair[0].spec(), pair[1].spec()}, options).run({pair[0], pair[1]});
}

struct Score {
  /// The share of the pixels with truth that are missing or beyond the tolerance, and the rms error of the others.
  double bad, rms;
};

Score score(const HostArray& result, const std::vector<double>& truth, double tolerance = 1) {
  const auto values = result.values<float>();
  double known = 0, good = 0, squares = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    known += !std::isnan(truth[i]);
    if (std::abs(values[i] - truth[i]) <= tolerance) ++good, squares += std::pow(values[i] - truth[i], 2);
  }
  return {1 - good / known, std::sqrt(squares / good)};
}

}  // namespace

TEST_CASE("aggregation equals its recurrence, however the levels are shared out") {
  constexpr int width = 37, height = 23;
  const HostArray guide = random_array(DType::uint8, {height, width}, 2);
  for (const auto& [levels, lanes, paths, per_word, ahead] : {std::tuple(48, 1, 8, 1, 1),
                                                              {48, 32, 8, 1, 1},
                                                              {176, 32, 8, 2, 2},
                                                              {304, 32, 4, 1, 2},
                                                              {96, 2, 4, 1, 2},
                                                              {96, 2, 8, 2, 3},
                                                              {128, 32, 8, 2, 4}}) {
    const Device on = device_with({.tuning = {{"sgm.lanes", lanes},
                                              {"sgm.group", 32},
                                              {"sgm.levels_per_word", per_word},
                                              {"sgm.ahead", ahead},
                                              {"sgm.crowd", ahead == 4 ? 1 : 300}}});
    const SemiGlobal volume(on, width, height, levels, paths);
    const HostArray costs = random_array(DType::uint8, volume.costs().shape());
    for (auto& cost : costs.values<std::uint8_t>()) cost %= 65;
    on.compute().upload(costs, volume.costs());
    const PathVolumes& volumes =
        volume.enqueue(on.compute(), volume.tiles()[0].whole, on.put(guide), {32, 190, 40, paths == 8});
    const auto bytes = costs.values<std::uint8_t>(), grey = guide.values<std::uint8_t>();
    std::vector<int> sums(bytes.size());
    for (int path = 0; path < paths; ++path)
      std::ranges::transform(doubles(on.compute().fetch(volumes.at(path))), sums, sums.begin(), std::plus<int>());
    CHECK(sums == reference::semi_global(
                      {bytes.begin(), bytes.end()}, width, height, levels, paths,
                      [upright = paths == 8](int dy, int rise) {
                        return !upright ? 32 : dy == 0 ? 96 : dy == rise ? 2 : 32;
                      },
                      [&](int a, int b) { return 32 + 158 * 40 / (40 + std::abs(grey[a] - grey[b])); }));
  }
}

TEST_CASE("a new range of disparities compiles nothing") {
  const HostArrays pair = scene({.size = {40, 200}, .disparities = {0, 30}});
  for (const int lanes : {1, 32}) {
    const auto timeline = std::make_shared<Timeline>();
    const Device on = device_with({.timeline = timeline, .tuning = {{"sgm.lanes", lanes}, {"sgm.ahead", 1}}});
    const auto programs = [&](double highest) {
      const Match planned(on, std::vector{pair[0].spec(), pair[1].spec()}, {{}, Interval{0, highest}});
      return std::ranges::count_if(timeline->spans(), [](const Timeline::Span& span) {
        return span.category == "compile" || span.category == "cache";
      });
    };
    const auto first = programs(63);
    CHECK(first > 0);
    for (const double highest : {7, 79, 127}) CHECK(programs(highest) == first);
  }
}

TEST_CASE("speckle removal agrees with a flood fill") {
  constexpr int width = 101, height = 67, least = 12;
  for (const unsigned seed : {1, 2, 3}) {
    const HostArray map = random_array(DType::float32, {height, width}, seed);
    const auto values = map.values<float>();
    std::vector<double> expected(values.begin(), values.end());
    std::vector<bool> seen(values.size());
    for (int start = 0; start < width * height; ++start) {
      if (seen[start]) continue;
      std::vector<int> region{start};
      seen[start] = true;
      for (std::size_t i = 0; i < region.size(); ++i) {
        const int at = region[i];
        for (const int next : {at % width ? at - 1 : -1, (at + 1) % width ? at + 1 : -1, at - width, at + width}) {
          if (next >= 0 && next < width * height && !seen[next] && std::abs(values[at] - values[next]) <= 0.6F)
            seen[next] = true, region.push_back(next);
        }
      }
      for (const int at : region) expected[at] = region.size() < least ? NAN : expected[at];
    }
    const Device on = device_with({.tuning = {{"vendor.loads", 1 + static_cast<int>(seed % 2)}}});
    const DeviceArray result = on.put(map);
    stereo::SpeckleFilter(on, width, height, least, 0.6F).enqueue(on.compute(), result);
    CHECK(largest_difference(doubles(on.compute().fetch(result)), expected) == 0);
  }
}

TEST_CASE("sgm finds negative and wide ranges below a pixel, out to the left edge") {
  for (const Interval range : {Interval{0, 63}, {-40, 9}, {-20, 280}}) {
    const HostArrays pair = scene({.size = {120, 600}, .disparities = range});
    const Score found = score(matched(pair, {.disparities = range})[0], doubles(pair[2]));
    MESSAGE(to_string(range), ": bad ", found.bad, ", rms ", found.rms);
    CHECK(found.bad < 0.05);
    CHECK(found.rms < 0.2);
  }
}

TEST_CASE("sgm gives one result for any type and work-group shape, and --fill leaves no hole") {
  const HostArrays pair = scene({.size = {90, 201}});
  const MatchOptions options{{.fill = true}, Interval{0, 63}, true};
  const HostArrays plain = matched(pair, options);
  CHECK(std::ranges::none_of(plain[0].values<float>(), [](float d) { return std::isnan(d); }));
  CHECK(std::ranges::all_of(plain[1].values<float>(), [](float trust) { return trust >= 0 && trust <= 1; }));
  HostArrays deep{pair[0].converted(DType::uint16), pair[1].converted(DType::uint16)};
  for (const HostArray& picture : deep) {
    for (auto& value : picture.values<std::uint16_t>()) value = value * 64 + 3000;
  }
  CHECK(identical(matched(deep, options)[0], plain[0]));
  for (const int lanes : {1, 32})
    CHECK(identical(
        matched(pair, options, device_with({.tuning = {{"sgm.lanes", lanes}, {"sgm.group", 2 * lanes - 1}}}))[0],
        plain[0]));
}

TEST_CASE("a wide range gives one result for any work-group shape, and nearly that of a full search") {
  const Interval range{-10, 560};
  const HostArrays pair = scene({.size = {130, 1100}, .disparities = range});
  const MatchOptions options{.disparities = range};
  const HostArray plain = matched(pair, options)[0];
  for (const auto& [lanes, per_word] : {std::pair(2, 1), {32, 1}, {32, 2}}) {
    const Device on = device_with(
        {.tuning = {{"sgm.lanes", lanes}, {"sgm.group", 32}, {"sgm.levels_per_word", per_word}, {"sgm.ahead", 2}}});
    CHECK(identical(matched(pair, options, on)[0], plain));
  }
  const double full = score(matched(pair, {{.exhaustive = true}, range})[0], doubles(pair[2])).bad;
  CHECK(score(plain, doubles(pair[2])).bad < full + 0.01);
  CHECK(score(matched(pair, options, device_with({.memory_limit = 60 << 20}))[0], doubles(plain), 0.25).bad < 0.005);
}

TEST_CASE("tiles and strips leave no seams") {
  const HostArrays pair = scene({.size = {500, 420}});
  const MatchOptions options{.disparities = Interval{0, 63}};
  const auto whole = doubles(matched(pair, options)[0]);
  for (const int mebibytes : {60, 24})
    CHECK(score(matched(pair, options, device_with({.memory_limit = mebibytes << 20}))[0], whole, 0.25).bad < 0.002);
}

SAMPLE_CASE("sgm beats OpenCV's SGBM by a tenth on the Middlebury pairs") {
  for (const auto& [name, type, scale, most, sgbm] : {std::tuple("cones", ".png", 4, 63, 9.86),
                                                      {"motorcycle", ".png", 256, 63, 8.34},
                                                      {"aloe", ".jpg", 1, 223, 6.67}}) {
    const Path folder = sample(Path("stereo") / name);
    if (folder.empty()) continue;
    auto truth = doubles(io::read(folder / ("disp_left_x" + std::to_string(scale) + ".png")).array);
    for (double& d : truth) d = d == 0 ? NAN : d / scale;
    const HostArrays pair{io::read(folder / (std::string("left") + type)).array,
                          io::read(folder / (std::string("right") + type)).array};
    const double bad = 100 * score(matched(pair, {{.fill = true}, Interval{0, 1.0 * most}})[0], truth, 2).bad;
    MESSAGE(std::string(name), ": bad-2.0 ", bad);
    CHECK(bad < 0.9 * sgbm);
  }
}

TEST_CASE("grow finds its own seeds in a pair that is not rectified, and repeats itself exactly") {
  const HostArrays pair = scene({.size = {200, 260}, .smooth = true, .rise = 6.4});
  MatchOptions options{.confidence = true, .parallax = true};
  options.method = grow;
  const HostArrays found = matched(pair, options);
  const Score plain = score(found[0], doubles(pair[2]));
  CHECK(plain.bad < 0.07);
  CHECK(found[2].values<float>()[100 * 260 + 150] == doctest::Approx(6.4).epsilon(0.04));
  for (const int run : {4, 16}) {
    const Device other = device_with(
        {.tuning = {{"grow.run", run}, {"grow.group", 64}, {"grow.groups_per_unit", 3}, {"vendor.dp4a", 1}}});
    CHECK(identical(matched(pair, options, other)[0], found[0]));
  }
  options.least_squares = true;
  const Score fitted = score(matched(pair, options)[0], doubles(pair[2]));
  MESSAGE("rms ", plain.rms, ", with least squares ", fitted.rms);
  CHECK(fitted.rms < 0.7 * plain.rms);
}

TEST_CASE("one good seed outgrows a false one, at any template, window and scale") {
  const HostArrays pair = scene({.size = {240, 300}, .smooth = true});
  const double d = pair[2].values<float>()[120 * 300 + 200];
  const HostArray seeds = HostArray::of<double>({200, 120, 200 - d + 2, 121, 90, 60, 170, 150}, {2, 4});
  for (const auto& [side, window, downsample] : {std::tuple(11, 25, 1), {8, 7, 1}, {7, 9, 2}, {20, 40, 1}}) {
    const MatchOptions options{
        {.method = grow, .template_size = side, .window = window, .downsample = downsample, .seeds = seeds}};
    CHECK(score(matched(pair, options)[0], doubles(pair[2])).bad < 0.1);
  }
}

TEST_CASE("what cannot be matched is refused") {
  const HostArray flat(DType::uint8, {64, 80}), other(DType::uint8, {64, 81});
  CHECK(refusal([&] { matched({flat, other}, {}); }).has("80 x 64 and 81 x 64"));
  CHECK(refusal([&] { matched({flat, flat}, {{.paths = 6}}); }).has("4 or 8"));
  CHECK(refusal([&] { matched({flat, flat}, {{.method = grow, .border = 30}}); }).has("leave nothing"));
  Match match(device(), {flat.spec(), flat.spec()}, {{.method = grow}});
  CHECK(refusal([&] { match.run({flat, flat}); }).has("nothing matched"));
}
