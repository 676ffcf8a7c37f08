#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <opticl/io.hpp>
#include <opticl/speckle.hpp>

#include "reference/likeness.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;
using reference::square_of;

namespace {

constexpr double cutoff = 0.35;
const SpeckleOptions plain{.diameter = 1, .wavelength = 706, .pixel_scale = 0.051, .fft = pease};

struct Burst {
  HostArray frames, truth;
};

Burst simulated(SpeckleSceneOptions options) {
  options.fft = pease;
  const HostArrays made = SpeckleScene(device(), options).run({});
  return {made[0], made[1]};
}

const Burst& small_burst() {
  static const Burst burst = simulated({.size = {170, 203}, .frames = 60, .d_over_r0 = 7});
  return burst;
}

HostArray restored(const HostArray& frames, const SpeckleOptions& options = plain) {
  return Speckle(device(), frames.spec(), options).run({frames})[0];
}

reference::Quality quality_at(const HostArray& image, const HostArray& truth, int x, int y, int side = 128) {
  return reference::quality(square_of(image, x, y, side), square_of(truth, x, y, side), cutoff);
}

/// Float frames, with `change(frame, x, y, value)` in place of each value.
template <class Change>
HostArray changed(const HostArray& frames, Change change) {
  HostArray copy = frames.converted(DType::float32);
  const int height = copy.shape()[1], width = copy.shape()[2];
  int i = 0;
  for (float& value : copy.values<float>()) {
    value = change(i / width / height, i % width, i / width % height, value);
    ++i;
  }
  return copy;
}

bool all_finite(const HostArray& image) {
  return std::ranges::all_of(image.values<float>(), [](float value) { return std::isfinite(value); });
}

void check_tiles_of(int tile) {
  CAPTURE(tile);
  const Burst& burst = small_burst();
  SpeckleOptions options = plain;
  options.tile = tile, options.mean = options.best = options.r0_map = true;
  const HostArrays out = Speckle(device(), burst.frames.spec(), options).run({burst.frames});
  CHECK(std::ranges::all_of(out, all_finite));
  const auto quality = quality_at(out[0], burst.truth, 37, 21);
  CHECK(quality.correlation > 0.97);
  CHECK(quality.fine > quality_at(out[2], burst.truth, 37, 21).fine + 0.1);
  CHECK(quality.fine > quality_at(out[3], burst.truth, 37, 21).fine + 0.1);
  CHECK(quality_at(out[0], burst.truth, 139, 106, 64).correlation > 0.9);
}

}  // namespace

SAMPLE_CASE("real granulation at D/r0 = 10 comes back with its fine detail, contrast and r0") {
  const Path path = sample("speckle/granulation_wide.fits");
  if (path.empty() || !OPTICL_WITH_FITS) return;
  for (const int seed : {1, 2, 3}) {
    const Burst burst = simulated({.truth = square_of(io::read(path).array, 60 * seed, 100, 256), .seed = seed});
    Speckle speckle(device(), burst.frames.spec(), plain);
    const auto quality = quality_at(speckle.run({burst.frames})[0], burst.truth, 0, 0, 256);
    const double r0 = figure<double>(speckle, "r0_m");
    MESSAGE("correlation ", quality.correlation, ", fine ", quality.fine, ", contrast ", quality.contrast, ", r0 ", r0);
    CHECK(quality.correlation > 0.98);
    CHECK(quality.fine > 0.85);
    CHECK(std::abs(quality.contrast - 1) < 0.15);
    CHECK(std::abs(r0 / 0.1 - 1) < 0.12);
  }
}

TEST_CASE("tiles cover an odd frame to its corners, and beat the mean and the best frame") {
  for (const int tile : {64, 128}) check_tiles_of(tile);
}

SLOW_CASE("the largest tiles do so too") { check_tiles_of(256); }

TEST_CASE("transforms inside the kernels give what a back end gives, at the frame's edges and for an odd frame too") {
  const Burst burst = simulated({.size = {150, 171}, .frames = 21, .d_over_r0 = 6});
  for (const int tile : {64, 128}) {
    SpeckleOptions options = plain;
    options.tile = tile;
    Speckle outside(device_with({.tuning = {{"speckle.held", 1}}}), burst.frames.spec(), options);
    Speckle inside(device_with({.tuning = {{"speckle.held", 2}}}), burst.frames.spec(), options);
    const auto expected = doubles(outside.run({burst.frames})[0]);
    CHECK(largest_difference(doubles(inside.run({burst.frames})[0]), expected) < 1e-3 * std::ranges::max(expected));
    for (const char* name : {"r0_m", "noise"})
      CHECK(figure<double>(inside, name) == doctest::Approx(figure<double>(outside, name)).epsilon(1e-3).scale(0));
  }
}

TEST_CASE("the true r0 gives the true contrast, behind a central obscuration too") {
  const Burst burst = simulated({.size = {160, 160}, .obscuration = 0.4, .d_over_r0 = 8});
  SpeckleOptions options = plain;
  options.obscuration = 0.4, options.r0 = 0.125;
  const auto quality = quality_at(restored(burst.frames, options), burst.truth, 16, 16);
  CHECK(quality.correlation > 0.98);
  CHECK(std::abs(quality.contrast - 1) < 0.1);
}

TEST_CASE("dark and flat correction undo the camera, and dead pixels leave no mark") {
  const Burst& burst = small_burst();
  const auto gain = [](int x, int y) { return x == 90 && y == 70 ? 0 : 1 + 0.2F * std::sin(0.9F * x * y); };
  const auto bias = [](int x) { return 500.0F + 300 * (x % 3); };
  const HostArray one = burst.frames.slice(0).reshaped({1, 170, 203});
  SpeckleOptions options = plain;
  options.dark = changed(one, [&](int, int x, int, float) { return bias(x); });
  options.flat = changed(one, [&](int, int x, int y, float) { return bias(x) + 9000 * gain(x, y); });
  const HostArray raw = changed(burst.frames, [&](int, int x, int y, float v) { return bias(x) + v * gain(x, y); });
  const auto quality = quality_at(restored(raw, options), restored(burst.frames), 30, 10);
  CHECK(quality.fine > 0.99);
  CHECK(std::abs(quality.contrast - 1) < 0.02);
}

TEST_CASE("blank and cut-off frames are dropped and named, and too few are refused") {
  const Burst& burst = small_burst();
  const HostArray damaged = changed(burst.frames, [](int t, int, int y, float v) {
    return t == 3 || (t == 17 && y > 120) ? 0 : t == 40 ? NAN : v;
  });
  Speckle speckle(device(), damaged.spec(), plain);
  CHECK(quality_at(speckle.run({damaged})[0], burst.truth, 37, 21).correlation > 0.98);
  CHECK(figure<std::vector<double>>(speckle, "dropped_frames") == std::vector<double>{3, 17, 40});
  const HostArray mostly_blank = changed(burst.frames, [](int t, int, int, float v) { return t < 5 ? v : 0; });
  CHECK(refusal([&] { speckle.run({mostly_blank}); }).has("55 of its 60 frames are blank"));
  CHECK(refusal([&] { restored(random_array(DType::uint16, {5, 64, 64})); }).has("this has 5"));
  CHECK(refusal([&] {
          restored(burst.frames, {.diameter = 1, .method = SpeckleMethod::masking});
        }).has("--wavelength (nm), --pixel-scale"));

  SpeckleOptions options = plain;
  options.keep = 0.5;
  Speckle choosy(device(), burst.frames.spec(), options);
  choosy.run({burst.frames});
  CHECK(figure<std::int64_t>(choosy, "frames_used") == 30);
}

TEST_CASE("the limb, dark sky, saturation and NaN pixels spoil nothing far from them") {
  const HostArray disc = simulated({.size = {128, 448}, .frames = 1}).truth.reshaped({1, 128, 448});
  const Burst burst = simulated({.truth = changed(disc, [](int, int x, int, float v) { return x < 280 ? v : 0; }),
                                 .frames = 60,
                                 .d_over_r0 = 7,
                                 .photons = 12'000});
  const HostArray frames = changed(burst.frames, [](int t, int x, int y, float v) {
    return std::hypot(x - 200, y - 30) < 5 || (x * 7 + y * 131 + t) % 5003 == 0 ? NAN
           : std::hypot(x - 200, y - 100) < 6                                   ? 65535
                                                                                : v;
  });
  const HostArray image = restored(frames);
  REQUIRE(all_finite(image));
  CHECK(quality_at(image, burst.truth, 0, 0).correlation > 0.97);
  const auto sky = doubles(square_of(image, 320, 0, 128));
  CHECK(largest_difference(sky, doubles(square_of(burst.truth, 320, 0, 128))) < 0.03 * 19'000);
}

SLOW_CASE("coarse pixels work, with the noise taken from flat frames") {
  const SpeckleSceneOptions scene{.size = {128, 128}, .frames = 60, .pixel_scale = 0.1, .d_over_r0 = 7};
  const Burst burst = simulated(scene);
  SpeckleSceneOptions flat = scene;
  flat.truth = HostArray::of(std::vector<float>(std::size_t{128} * 128, 1), {128, 128}), flat.seed = 2;
  SpeckleOptions options = plain;
  options.pixel_scale = 0.1, options.tile = 64;
  CHECK(quality_at(restored(burst.frames, options), burst.truth, 0, 0).correlation > 0.96);
  options.flat = simulated(flat).frames;
  CHECK(quality_at(restored(burst.frames, options), burst.truth, 0, 0).correlation > 0.96);
}

TEST_CASE("the r0 map follows seeing that varies over the field") {
  const Burst burst = simulated({.size = {128, 384}, .gradient = 0.8, .anisoplanatism = 0.1});
  SpeckleOptions options = plain;
  options.r0_map = true;
  const HostArrays out = Speckle(device(), burst.frames.spec(), options).run({burst.frames});
  for (const int x : {64, 192, 320}) {
    const auto quality = quality_at(out[0], burst.truth, x - 64, 0);
    const double ratio = out[1].values<float>()[64 * 384 + x] * 10 * (1 + 0.8 * (x / 384.0 - 0.5));
    MESSAGE("x ", x, ": ", quality.correlation, " ", quality.fine, " ", quality.contrast, ", r0 over truth ", ratio);
    CHECK(quality.correlation > 0.9);
    CHECK(std::abs(ratio - 1) < 0.25);
  }
}

TEST_CASE("a burst beyond the device's memory runs in bands, with the same result") {
  const Burst burst = simulated({.size = {900, 128}, .frames = 20, .d_over_r0 = 5});
  SpeckleOptions options = plain;
  options.tile = 64;
  const HostArray whole = restored(burst.frames, options);
  const Device small = device_with({.max_buffer_bytes = burst.frames.spec().bytes() / 2});
  const HostArray banded = Speckle(small, burst.frames.spec(), options).run({burst.frames})[0];
  CHECK(relative_rms(doubles(banded), doubles(whole)) < 1e-5);
}

TEST_CASE("the command takes the optics from the header, and carries that to the output") {
  if (!OPTICL_WITH_FITS) return skip("this build has no FITS");
  const Scratch folder;
  const Header header{{"WAVELNTH", 7060.0, "[Angstrom]"}, {"CDELT1", 0.051}, {"OBSERVER", std::string("test")}};
  io::write(folder / "burst.fits", {.array = small_burst().frames, .metadata = {.cards = header}});
  const Outcome missing = shell(folder, "opticl speckle burst.fits --method masking -o sun.fits");
  CHECK((missing.status == 2 && missing.err.has("needs --diameter (m), which")));
  const Outcome run = shell(folder, "opticl speckle burst.fits --diameter 1 --fft pease -o sun.fits --json");
  REQUIRE(run.status == 0);
  const io::Dataset sun = io::read(folder / "sun.fits");
  CHECK(relative_rms(doubles(sun.array), doubles(restored(small_burst().frames))) < 1e-6);
  CHECK(find_card(sun.metadata.cards, "OBSERVER"));
  CHECK(std::get<double>(find_card(sun.metadata.cards, "R0")->value) ==
        doctest::Approx(nlohmann::json::parse(run.out)["r0_m"]));
}
