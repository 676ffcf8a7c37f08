#include <doctest/doctest.h>

#include <opticl/io.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

Lens colmap_lens(const std::string& camera) {
  const Scratch folder;
  put(folder / "cameras.txt", "1 " + camera + "\n");
  put(folder / "images.txt", "1 1 0 0 0 0 0 0 1 a.png\n\n");
  return io::read_scene({folder / "cameras.txt"}).lenses.at(1);
}

}  // namespace

TEST_CASE("COLMAP's lenses put a ray where pycolmap 4.2 does") {
  const std::vector<std::pair<std::string, Xy>> pixels{
      {"FOV 800 600 500 510 395 305 0.9", {673.682020, 91.808255}},
      {"THIN_PRISM_FISHEYE 800 600 500 510 395 305 -0.04 0.01 0.002 -0.003 0.004 -0.001 0.005 -0.006",
       {647.865345, 111.030042}},
      {"RAD_TAN_THIN_PRISM_FISHEYE 800 600 500 510 395 305 -0.04 0.01 0.004 -0.002 0.001 -0.0005 0.002 -0.003 0.005 "
       "-0.001 -0.006 0.002",
       {651.058855, 108.449063}},
      {"SIMPLE_DIVISION 800 600 500 395 305 -0.2", {667.212611, 100.840542}},
      {"DIVISION 800 600 500 510 395 305 -0.15", {673.228179, 92.155443}},
      {"SIMPLE_FISHEYE 800 600 500 395 305", {652.400444, 111.949667}},
      {"FISHEYE 800 600 500 510 395 305", {652.400444, 108.088661}},
      {"EUCM 800 600 500 510 395 305 0.6 1.1", {652.869170, 107.730085}},
      {"SIMPLE_RADIAL_FISHEYE 800 600 500 395 305 -0.05", {647.071049, 115.946713}},
      {"RADIAL_FISHEYE 800 600 500 395 305 -0.05 0.01", {647.512422, 115.615683}},
      {"FULL_OPENCV 800 600 500 510 395 305 -0.1 0.02 0.002 -0.003 0.004 0.01 -0.002 0.001", {676.306124, 89.729096}},
      {"RADIAL 800 600 500 395 305 -0.1 0.02", {680.023438, 91.232422}}};
  for (const auto& each : pixels) {
    CAPTURE(each.first);
    const Lens lens = colmap_lens(each.first);
    const Xy pixel = lens.pixel_of({0.6, 0.45});
    // COLMAP counts from a pixel's corner.
    CHECK(std::hypot(pixel[0] + 0.5 - each.second[0], pixel[1] + 0.5 - each.second[1]) < 1e-5);
    CHECK(std::hypot(lens.tangents_of(pixel)[0] - 0.6, lens.tangents_of(pixel)[1] - 0.45) < 1e-7);
  }
  CHECK(refusal([] { colmap_lens("EQUIRECTANGULAR 800 400 800 400"); }).has("panoramas"));
}
