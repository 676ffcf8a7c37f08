#include <fmt/format.h>

#include <opticl/io.hpp>
#include <random>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

Path fixture(const std::string& name) { return project_file("data/formats") / name; }

void check_ramp(const Path& path, DType dtype, const Shape& shape, double step = 1, double tolerance = 0) {
  INFO(path.string());
  const HostArray array = io::read(path).array;
  CHECK(to_string(array.spec()) == to_string({dtype, shape}));
  std::vector<double> ramp(array.spec().count());
  for (std::size_t i = 0; i < ramp.size(); ++i) ramp[i] = step * static_cast<double>(i);
  CHECK(largest_difference(doubles(array), ramp) <= tolerance);
}

Text refusal_of(const std::string& bytes) {
  const Scratch folder;
  put(folder / "bad file", bytes);
  Text message = refusal([&] { io::read(folder / "bad file"); });
  CHECK(message.has("bad file: "));
  return message;
}

std::string npy_with(const std::string& dictionary) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary +
         std::string(64, 0);
}

}  // namespace

TEST_CASE(".npy of every type, byte order and axis order") {
  for (const auto& [code, dtype] : {std::pair("u1", DType::uint8),
                                    {"i1", DType::int8},
                                    {"u2", DType::uint16},
                                    {"i2", DType::int16},
                                    {"u4", DType::uint32},
                                    {"i4", DType::int32},
                                    {"u8", DType::uint64},
                                    {"i8", DType::int64},
                                    {"f2", DType::float32},
                                    {"f4", DType::float32},
                                    {"f8", DType::float64}}) {
    check_ramp(fixture(fmt::format("big_fortran_{}.npy", code)), dtype, {2, 3, 4});
  }
  CHECK(io::read(fixture("big_fortran_c8.npy")).array.values<Complex>()[7] == Complex(7));
  CHECK(io::read(fixture("big_fortran_c16.npy")).array.values<std::complex<double>>()[7] == 7.0);
  check_ramp(fixture("version2.npy"), DType::float32, {2, 3, 4});
  check_ramp(fixture("bool.npy"), DType::uint8, {2});
  CHECK(refusal([] { io::read(fixture("records.npy")); }).has("records"));
}

TEST_CASE("pictures come as RGB or grey, without alpha") {
  for (const char* name : {"rgb.png", "rgb.bmp", "rgb.ppm", "rgba.png", "rgba.tif", "palette.png", "palette.tif"}) {
    check_ramp(fixture(name), DType::uint8, {4, 5, 3});
  }
  check_ramp(fixture("rgb.jpg"), DType::uint8, {4, 5, 3}, 1, 1);
  check_ramp(fixture("grey_alpha.png"), DType::uint8, {4, 5});
  check_ramp(fixture("grey_3000.png"), DType::uint16, {4, 5}, 3000);
}

TEST_CASE("TIFF with pages, tiles, planes and a stated shape") {
  check_ramp(fixture("pages_1000.tif"), DType::uint16, {2, 4, 5}, 1000);
  check_ramp(fixture("tiled.tif"), DType::float32, {20, 18, 3});
  check_ramp(fixture("planar.tif"), DType::uint16, {4, 5, 3});
  check_ramp(fixture("shaped.tif"), DType::int16, {2, 3, 4, 5});
}

TEST_CASE("PFM in either byte order, with CR LF or comments; content counts, not the name") {
  const Scratch folder;
  const std::string one_above_zero_big("\x3f\x80\0\0\0\0\0\0", 8), one_above_zero_little("\0\0\x80\x3f\0\0\0\0", 8);
  for (const std::string& bytes :
       {"Pf\n1 2\n1.0\n" + one_above_zero_big, "Pf\r\n# note\r\n1 2\r\n-1\r\n" + one_above_zero_little}) {
    put(folder / "map.PNG", bytes);
    check_ramp(folder / "map.PNG", DType::float32, {2, 1});
  }
  put(folder / "text.pgm", "P2\r\n# note\r\n3 1\r\n255\r\n0 1 2\r\n");
  check_ramp(folder / "text.pgm", DType::uint8, {1, 3});
}

#if OPTICL_WITH_FITS
TEST_CASE("FITS cubes, extensions, scaling and compression") {
  check_ramp(fixture("cube_1500.fits"), DType::uint16, {2, 4, 5}, 1500);
  check_ramp(fixture("cube_1500.fits.gz"), DType::uint16, {2, 4, 5}, 1500);
  check_ramp(fixture("rice.fits"), DType::int16, {2, 4, 5});
  check_ramp(fixture("extensions.fits"), DType::float32, {4, 5});
  check_ramp(fixture("extensions.fits[3]"), DType::float64, {3, 2});
  check_ramp(fixture("extensions.fits[second]"), DType::float64, {3, 2});
  CHECK(refusal([] { io::read(fixture("extensions.fits[1]")); }).has("no image"));
  CHECK(largest_difference(doubles(io::read(fixture("scaled_blank.fits")).array), {0, 1, NAN, 3}) == 0);

  const Scratch folder;
  put(folder / "unpadded [1].fits", contents(fixture("cube_1500.fits")).substr(0, 2880 + 80));
  check_ramp(folder / "unpadded [1].fits", DType::uint16, {2, 4, 5}, 1500);
  const Header header = io::read(fixture("cube_1500.fits")).metadata.cards;
  REQUIRE(header.size() == 2);
  CHECK(std::get<double>(header[0].value) == 706.5);
  CHECK(std::get<std::string>(header[1].value) == "Sun's disc");
}

TEST_CASE("a FITS file that is cut short or claims too much is refused") {
  std::string cube = contents(fixture("cube_1500.fits"));
  CHECK(refusal_of(cube.substr(0, 2880 + 79)).has("truncated"));
  CHECK(refusal_of(cube.substr(0, 500)).has("truncated"));
  CHECK(refusal_of(contents(fixture("rice.fits")).substr(0, 2 * 2880 + 70)).has("truncated"));
  for (const char* axis : {"NAXIS1", "NAXIS2"}) cube.replace(cube.find(axis) + 23, 7, "1000000");
  CHECK(refusal_of(cube).has("3.6 TiB"));
}
#endif

TEST_CASE("missing, empty and foreign files are named") {
  CHECK(refusal([] { io::read("no such.npy"); }).has("no such.npy: there is no such file"));
  CHECK(refusal([] { io::read("/dev/zero"); }).has("not a regular file"));
  CHECK(refusal_of("").has("empty"));
  CHECK(refusal_of("hello").has("its content is not"));
}

TEST_CASE("a header that claims terabytes is refused") {
  const auto with_shape = [](const char* shape) {
    return refusal_of(npy_with(fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': {}}}", shape)));
  };
  CHECK(with_shape("(1000000, 1000000)").has("3.6 TiB"));
  CHECK(with_shape("(2000000000, 2000000000, 2000000000)").has("no array can have"));
  CHECK(with_shape("(99999999999999999999999,)").has("impossible shape"));
  CHECK(with_shape("(-1, 4)").has("axis of length -1"));
  CHECK(with_shape("(0, 4)").has("no values"));
  CHECK(refusal_of("Pf\n1000000 1000000\n-1\n1234").has("3.6 TiB"));
  CHECK(refusal_of("P6\n30000 30000\n255\n1234").has("claims 30000 x 30000"));
  const std::string header_and_checksum("\x00\x10\x00\x00\x00\x10\x00\x00\x08\x02\x00\x00\x00\xc4\x4a\x37\x92", 17);
  CHECK(refusal_of(contents(fixture("rgb.png")).replace(16, 17, header_and_checksum)).has("claims 1048576 x 1048576"));
}

TEST_CASE("no truncation of any format passes for the whole file") {
  const Scratch folder;
  for (const char* name : {"plain.npy", "rgb.png", "rgb.jpg", "rgb.bmp", "rgb.ppm", "pages_1000.tif", "shaped.tif",
                           "planar.tif", "rgba.tif"}) {
    const std::string whole = contents(fixture(name));
    const HostArray expected = io::read(fixture(name)).array;
    for (std::size_t length = 0; length < whole.size(); ++length) {
      INFO(std::string(name), " cut to ", length);
      put(folder / name, whole.substr(0, length));
      HostArray array;
      const bool accepted = refusal([&] { array = io::read(folder / name).array; }) == "(accepted)";
      REQUIRE((!accepted || identical(array, expected)));
    }
  }
}

TEST_CASE("damaged headers are read or refused, and never crash") {
  const Scratch folder;
  std::mt19937 random(5);
  int refused = 0;
  for (const std::string& whole : {contents(fixture("plain.npy")), contents(fixture("rgb.png")),
                                   contents(fixture("planar.tif")), "PF\n2 2\n-1.0\n" + std::string(48, 'a')}) {
    for (int trial = 0; trial < 300; ++trial) {
      std::string bytes = whole;
      for (int i = 0; i < 2; ++i)
        bytes[random() % std::min<std::size_t>(bytes.size(), 160)] = static_cast<char>(random());
      put(folder / "mutant", bytes);
      refused += refusal([&] { io::read(folder / "mutant"); }) != "(accepted)";
    }
  }
  CHECK(refused > 400);
}
