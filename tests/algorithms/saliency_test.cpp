#include "reference/saliency.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <opticl/conveyor.hpp>
#include <opticl/saliency.hpp>
#include <opticl/video.hpp>
#include <set>

using namespace opticl;
using namespace opticl::test;

namespace {

using Points = std::vector<Numbers>;

HostArray bars(const PopOutSceneOptions& options) { return PopOutScene(device(), options).run({})[0]; }
HostArray map_of(const HostArray& picture, const SaliencyOptions& options = {}) {
  return Saliency(device(), picture.spec(), options).run({picture})[0];
}

/// NSS and AUC-Judd.
std::pair<double, double> scores(const HostArray& map, const std::set<int>& fixated) {
  const auto values = doubles(map);
  const auto count = static_cast<double>(values.size()), hits = static_cast<double>(fixated.size());
  double mean = 0, squares = 0, nss = 0, auc = 0;
  for (const double value : values) mean += value / count, squares += value * value / count;
  auto sorted = values;
  std::ranges::sort(sorted);
  for (const int i : fixated) {
    nss += (values[i] - mean) / std::sqrt(squares - mean * mean) / hits;
    const auto [first, end] = std::equal_range(sorted.begin(), sorted.end(), values[i]);
    auc += static_cast<double>((first - sorted.begin()) + (end - sorted.begin())) / 2 / count / hits;
  }
  return {nss, auc};
}

long resident_pages() {
  long size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident;
}

}  // namespace

TEST_CASE("the map equals the slow reference, at odd sizes, by the kernels for small pictures and for large") {
  for (const HostArray& picture : {bars({PopOut::colour, {203, 291}}), random_array(DType::uint16, {33, 70, 3})}) {
    const auto expected = reference::saliency(picture, 3);
    // With these at 1, a small picture goes the way of a large one.
    for (const int small : {1, 320}) {
      Saliency saliency(device_with({.tuning = {{"saliency.local_pixels", small}, {"saliency.small_level", small}}}),
                        picture.spec(), {.border = 0});
      CHECK(largest_difference(doubles(saliency.run({picture})[0]), expected) < 1e-3);
    }
  }
}

TEST_CASE("the first fixation is on the odd item") {
  for (const PopOut feature : {PopOut::colour, PopOut::intensity, PopOut::orientation}) {
    for (const Normalisation normalisation : {Normalisation::iterative, Normalisation::peaks}) {
      Saliency saliency(device(), {DType::uint8, {480, 640, 3}}, {.fixations = 4, .normalisation = normalisation});
      for (int seed = 1; seed <= 8; ++seed) {
        PopOutScene scene(device(), {.feature = feature, .seed = seed});
        saliency.run(scene.run({}));
        const Numbers target = figure<Numbers>(scene, "target");
        const Points path = figure<Points>(saliency, "fixations");
        CAPTURE(static_cast<int>(feature));
        CAPTURE(static_cast<int>(normalisation));
        CHECK(largest_difference(path[0], target) < 40);
        CHECK(std::hypot(path[1][0] - path[0][0], path[1][1] - path[0][1]) > 80);
      }
    }
  }
}

TEST_CASE("a flat picture gives zeros and the centre, and a tiny one is refused") {
  for (const float level : {0.0F, 0.37F, 1e20F, NAN}) {
    const HostArray flat = HostArray::of(std::vector(std::size_t{61} * 81, level), {61, 81});
    Saliency saliency(device(), flat.spec());
    const std::vector<double> expected(std::size_t{61} * 81, std::isnan(level) ? level : 0);
    CHECK(largest_difference(doubles(saliency.run({flat})[0]), expected) == 0);
    CHECK(figure<Points>(saliency, "fixations") == Points{{40, 30}});
  }
  CHECK(refusal([] { map_of(random_array(DType::uint8, {8, 100})); }).has("this is 100 x 8"));
}

SAMPLE_CASE("the maps predict where people looked") {
  const Path folder = sample("saliency");
  if (folder.empty()) return;
  double nss = 0, auc = 0, centred = 0, count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".jpg") continue;
    const HostArray picture = io::read(entry.path()).array;
    const auto rows = doubles(io::read_table(Path(entry.path()).replace_extension(".csv")).array);
    std::set<int> fixated;
    for (std::size_t i = 0; i < rows.size(); i += 5) fixated.insert(static_cast<int>(rows[i + 3] * 800 + rows[i + 2]));
    const auto plain = scores(map_of(picture), fixated);
    nss += plain.first, auc += plain.second, centred += scores(map_of(picture, {.centre_bias = 1}), fixated).first,
        ++count;
  }
  MESSAGE("NSS ", nss / count, ", AUC ", auc / count, ", NSS with the prior ", centred / count);
  CHECK(nss / count >= 1.18);
  CHECK(auc / count >= 0.77);
  CHECK(centred / count >= 1.5);
}

TEST_CASE("a clip, and frames in flight, equal frame after frame, and flicker finds what changes") {
  const HostArray clip = random_array(DType::uint8, {4, 96, 128, 3});
  for (int i = 0; i < 4 * 96 * 384; ++i)
    clip.values<std::uint8_t>()[i] =
        std::hypot(i % 384 / 3 - 96, i / 384 % 96 - 32) < 8 ? clip.values<std::uint8_t>()[i / (96 * 384)] : i % 7;
  const SaliencyOptions options{.weights = {0, 0, 0}, .flicker = 1, .model = SaliencyModel::itti};
  const HostArray whole = map_of(clip, options);
  CHECK(std::ranges::max(whole.slice(0).values<float>()) == 0);
  CHECK(whole.slice(3).values<float>()[32 * 128 + 96] == 1);
  Saliency saliency(device(), clip.slice(0).spec(), options);
  Conveyor conveyor(saliency);
  for (int frame = 0; frame < 6; ++frame) {
    const HostArrays done = frame < 4 ? conveyor.push({clip.slice(frame)}) : conveyor.pop();
    CHECK((frame < 2 ? done.empty() : identical(done[0], whole.slice(frame - 2))));
  }
}

TEST_CASE("memory stays flat over 10,000 frames") {
  const HostArray frame = random_array(DType::uint8, {32, 32, 3});
  Saliency saliency(device(), frame.spec(), {.iterations = 1});
  Conveyor conveyor(saliency);
  for (int i = 0; i < 500; ++i) conveyor.push({frame});
  const long pages = resident_pages(), allocations = device().memory_use().allocations;
  for (int i = 0; i < 10'000; ++i) conveyor.push({frame});
  CHECK(resident_pages() - pages < 256);
  CHECK(device().memory_use().allocations == allocations);
}

TEST_CASE("the command takes a folder or a video to videos, pictures and a table") {
  const Scratch folder;
  for (const int seed : {1, 2, 10})
    io::write(folder / ("in/frame " + std::to_string(seed) + ".png"),
              {bars({PopOut::colour, {240, 320}, seed}), Kind::image});
  REQUIRE(
      shell(folder, "opticl saliency in --fixations 2 -o maps.npy --save fixations=path.csv --save overlay=o/%02d.png")
          .status == 0);
  CHECK(identical(io::read(folder / "maps.npy").array.slice(2), map_of(io::read(folder / "in/frame 10.png").array)));
  CHECK(io::read_table(folder / "path.csv").array.shape() == Shape{6, 4});
  CHECK(io::read(folder / "o/02.png").array.shape() == Shape{240, 320, 3});
  CHECK(shell(folder, "opticl saliency in -o 'each/{name}.png' && test -f 'each/frame 10.png'").status == 0);
  CHECK(shell(folder, "opticl saliency in -o map.png").err.has("there are many frames"));
  CHECK(shell(folder, "env -u DISPLAY -u WAYLAND_DISPLAY opticl saliency in --show").err.has("needs a display"));
  if (!std::filesystem::exists(build_folder() / "libopticl-video.so")) return skip("this build has no video");
  REQUIRE(shell(folder, "opticl saliency in --save overlay=clip.mp4").status == 0);
  CHECK(nlohmann::json::parse(shell(folder, "opticl saliency clip.mp4 --flicker 1 -o maps.avi --json").out)["frames"] ==
        3);
  CHECK(shell(folder,
              "mkdir clips; cp clip.mp4 clips/a.mp4; cp clip.mp4 clips/b.mp4; opticl saliency clip.mp4 --flicker 1 -o "
              "one.npy && "
              "opticl saliency --each clips --flicker 1 -o 'two/{name}.npy' --save 'overlay=two/{name}.avi' && "
              "cmp one.npy two/a.npy && cmp one.npy two/b.npy && test -s two/b.avi")
            .status == 0);
  CHECK(shell(folder, "opticl saliency camera:x").err.has("'x' is not a whole number"));
  CHECK(shell(folder, "head -c 999 clip.mp4 > cut.mp4; opticl saliency cut.mp4").status == 2);
  CHECK(std::ranges::count(shell(folder, "opticl-camera-example clip.mp4").out, '\n') == 3);
}
