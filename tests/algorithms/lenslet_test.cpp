#include <doctest/doctest.h>

#include <numbers>
#include <opticl/io.hpp>
#include <opticl/lightfield.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

using Point = std::complex<double>;

/// What the lenslet at `centre` shows at `offset` from it, in one colour.
double scene_at(Point centre, Point offset, int colour) {
  return 900 + 300 * std::sin(centre.real() / 70 + colour) + 200 * std::cos(centre.imag() / 90) + 25 * offset.real() -
         15 * offset.imag();
}

}  // namespace

TEST_CASE("an aligned lattice is only rearranged") {
  const HostArray raw = random_array(DType::uint8, {35, 42, 3});
  const HostArray views = Lenslet(device(), raw.spec(), {.pitch = Numbers{7}}).run({raw})[0];
  CHECK(identical(views, raw.reshaped({5, 7, 6, 7, 3}).transposed({1, 3, 0, 2, 4}).converted(DType::float32)));
  CHECK(refusal([&] { Lenslet(device(), raw.spec()); }).has("needs --white or --like"));
}

TEST_CASE("a turned square or hexagonal lattice is found, and its dark, vignetting and mosaic undone") {
  constexpr int side = 300;
  for (const bool hexagonal : {false, true}) {
    const Point a = std::polar(11.37, 0.02), b = a * std::polar(1.0, std::numbers::pi / (hexagonal ? 3 : 2)),
                along = a / std::abs(a);
    const HostArray raw(DType::float32, {side, side}), white(raw.spec()), dark(raw.spec());
    for (int i = 0; i < side * side; ++i) {
      const int x = i % side, y = i / side, colour = hexagonal ? 2 - x % 2 - y % 2 : 0;
      const Point place(x, y), lattice = (place - Point(3.3, 4.1)) / a;
      const double row = lattice.imag() / (b / a).imag(), column = lattice.real() - row * (b / a).real();
      Point offset(99);
      for (int k = 0; k < 4; ++k) {
        const Point tried =
            place - Point(3.3, 4.1) - (std::floor(column) + (k & 1)) * a - (std::floor(row) + (k >> 1)) * b;
        if (std::abs(tried) < std::abs(offset)) offset = tried;
      }
      const double gain = std::exp(-std::norm(offset) / 40) * (1 - x / 1500.0), bias = 100 + x % 5;
      dark.values<float>()[i] = bias, white.values<float>()[i] = bias + 1000 * gain;
      raw.values<float>()[i] = bias + gain * scene_at(place - offset, offset / along, colour);
    }
    Lenslet lenslet(device(), raw.spec(),
                    {.white = white,
                     .dark = dark,
                     .bayer = hexagonal ? std::optional(Bayer::bggr) : std::nullopt,
                     .fft = FftBackend::pease});
    const HostArray views = lenslet.run({raw})[0];
    CHECK(figure<std::string>(lenslet, "lattice") == (hexagonal ? "hexagonal" : "square"));
    CHECK(largest_difference(figure<Numbers>(lenslet, "pitch_px"), {11.37, 11.37}) < 0.005);
    REQUIRE(views.shape()[0] == 11);
    CHECK(views.shape()[2] >= 24);
    const Numbers origin = figure<Numbers>(lenslet, "origin_px");
    const int channels = hexagonal ? 3 : 1, width = views.shape()[3];
    const auto found = doubles(views.slice(4).slice(7));
    std::vector<double> ratios;
    for (int i = 0; i < std::ssize(found); ++i) {
      const auto [y, x] = std::div(i / channels, width);
      ratios.push_back(found[i] / scene_at(Point(origin[0], origin[1]) + a * Point(x, y), {2, -1}, i % channels));
    }
    CHECK(std::ranges::max(ratios) / std::ranges::min(ratios) < 1.03);
  }
}

SAMPLE_CASE("a real microscope's lattice is found") {
  const Path folder = sample("lightfield/microscope_guv");
  if (folder.empty()) return;
  const HostArray raw = io::read(folder / "raw.png").array;
  const Lenslet lenslet(device(), raw.spec(),
                        {.white = io::read(folder / "white.png").array,
                         .dark = io::read(folder / "dark.png").array,
                         .fft = FftBackend::pease});
  CHECK(largest_difference(figure<Numbers>(lenslet, "pitch_px"), {15.387, 15.409}) < 0.02);
  CHECK(lenslet.outputs()[0].shape == Shape{15, 15, 28, 28});
}
