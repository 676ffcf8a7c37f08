#include <opticl/io.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

TEST_CASE(".npy is written byte for byte as NumPy does") {
  const Scratch folder;
  const Path original = project_file("data/formats/plain.npy");
  io::write(folder / "copy.npy", {io::read(original).array});
  CHECK(contents(folder / "copy.npy") == contents(original));
}

TEST_CASE("exact formats keep every value and axis") {
  const Scratch folder;
  for (const std::string extension : {".npy", ".TIF", OPTICL_WITH_FITS ? ".fits" : ".tiff"}) {
    for (const DType dtype :
         {DType::uint8, DType::int16, DType::uint16, DType::uint32, DType::float32, DType::float64}) {
      for (const auto& [kind, shape] : {std::pair(Kind::planes, Shape{4, 5, 6, 3}),
                                        {Kind::planes, {1, 5, 3}},
                                        {Kind::planes, {2, 5, 6, 2}},
                                        {Kind::light_field, {2, 3, 4, 5}},
                                        {Kind::image, {5, 6}}}) {
        const HostArray array = random_array(dtype, shape);
        INFO(extension, " ", to_string(array.spec()));
        io::write(folder / ("!a [b]" + extension), {array, kind});
        CHECK(identical(io::read(folder / ("!a [b]" + extension)).array, array));
      }
    }
  }
  const HostArray picture = random_array(DType::float32, {3, 4, 3});
  io::write(folder / "a.pfm", {picture, Kind::image});
  CHECK(identical(io::read(folder / "a.pfm").array, picture));
}

TEST_CASE("numbered pictures keep an integer input's scale, and share one stretch otherwise") {
  const Scratch folder;
  const auto planes = HostArray::of<float>({10, 20.4F, 30, 50}, {2, 1, 2});
  const auto second = [&](std::optional<DType> scale) {
    io::write(folder / "plane_%02d.png", {planes, Kind::planes, scale});
    return io::read(folder / "plane_01.png").array;
  };
  CHECK(identical(second(DType::uint8), HostArray::of<std::uint8_t>({30, 50}, {1, 2})));
  CHECK(identical(second(DType::uint16), HostArray::of<std::uint16_t>({30, 50}, {1, 2})));
  CHECK(identical(second({}), HostArray::of<std::uint8_t>({128, 255}, {1, 2})));
  CHECK(folder.names() == std::vector<std::string>{"plane_00.png", "plane_01.png"});
}

TEST_CASE("a contact sheet holds every plane, in rows") {
  const Scratch folder;
  const HostArray planes = random_array(DType::uint8, {5, 1, 1, 3});
  io::write(folder / "sheet.png", {planes, Kind::planes});
  const HostArray sheet = io::read(folder / "sheet.png").array;
  REQUIRE(sheet.shape() == Shape{14, 19, 3});
  for (int i = 0; i < 5; ++i)
    CHECK(doubles(sheet.slice(4 + i / 3 * 5).slice(4 + i % 3 * 5)) == doubles(planes.slice(i)));
}

TEST_CASE("a map is shown in false colour, with missing values black") {
  const Scratch folder;
  io::write(folder / "map.png", {HostArray::of<float>({-1, NAN, 7}, {1, 3}), Kind::map});
  CHECK(doubles(io::read(folder / "map.png").array) == std::vector<double>{68, 1, 84, 0, 0, 0, 253, 231, 37});
}

TEST_CASE("nothing changes until all outputs are written") {
  const Scratch folder;
  put(folder / "a.npy", "earlier");
  const io::Output stack{random_array(DType::float32, {2, 3, 4}), Kind::planes};
  {
    io::Writer writer;
    writer.protect({folder / "input.npy"});
    writer.add(folder / "a.npy", stack);
    CHECK(refusal([&] { writer.add(folder / "b.pfm", stack); }).has("b.pfm: PFM holds one"));
    CHECK(refusal([&] { writer.add(folder / "./a.npy", stack); }).has("would be replaced"));
    CHECK(refusal([&] { writer.add(folder / "input.npy", stack); }).has("would be replaced"));
    CHECK(refusal([&] { writer.add(folder / "c.xyz", stack); }).has("extension picks the format"));
    CHECK(refusal([&] { writer.add(folder / "a.npy/d.npy", stack); }).has("is not a folder"));
  }
  CHECK(contents(folder / "a.npy") == "earlier");
  CHECK(folder.names() == std::vector<std::string>{"a.npy"});
}
