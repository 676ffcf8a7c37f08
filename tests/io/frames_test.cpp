#include <cmath>
#include <opticl/io.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

/// Smooth with some noise, like a camera's; `step` of 16 is 12 bits at the top of 16.
HostArray burst(int level, int step = 1) {
  HostArray frames = random_array(DType::uint16, {5, 24, 32});
  int i = 0;
  for (auto& value : frames.values<std::uint16_t>()) {
    value = step * static_cast<int>(level * (1 + 0.3 * std::sin(i % 32 / 5.0 + i / 150.0)) + value % 8);
    ++i;
  }
  return frames;
}

std::string bytes_of(const HostArray& frames, bool big) {
  std::string bytes(reinterpret_cast<const char*>(frames.bytes().data()), frames.bytes().size());
  for (std::size_t i = 0; big && i < bytes.size(); i += 2) std::swap(bytes[i], bytes[i + 1]);
  return bytes;
}

std::string ser_header(int colour, int flag, int width, int height, int bits, int count) {
  const std::array numbers{0, colour, flag, width, height, bits, count};
  std::string header = "LUCAM-RECORDER" + std::string(reinterpret_cast<const char*>(numbers.data()), sizeof numbers);
  header.resize(122);
  header += "Vacuum tower";
  header.resize(178);
  return header;
}

}  // namespace

TEST_CASE("SER's byte order comes from the values, whatever its flag says") {
  const Scratch folder;
  for (const HostArray& frames : {burst(30'000), burst(2000), burst(2000, 16), burst(300)}) {
    for (const int variant : {0, 1, 2, 3}) {
      put(folder / "a.ser",
          ser_header(0, variant / 2, 32, 24, 16, 5) + bytes_of(frames, variant % 2) + std::string(40, 't'));
      const io::Dataset data = io::read_frames({folder / "a.ser"});
      CHECK(identical(data.array, frames));
      CHECK(std::get<std::string>(find_card(data.metadata.cards, "TELESCOP")->value) == "Vacuum tower");
    }
    CHECK_FALSE(identical(io::read_frames({folder / "a.ser"}, {.byte_order = std::endian::little}).array, frames));
  }
}

TEST_CASE("a SER capture that was cut off gives its whole frames, and bad headers are refused") {
  const Scratch folder;
  const auto read = [&](const std::string& bytes) {
    put(folder / "a.ser", bytes);
    return io::read_frames({folder / "a.ser"});
  };
  const std::string values = bytes_of(burst(2000), false);
  const io::Dataset cut = read(ser_header(0, 0, 32, 24, 12, 9) + values + "rest");
  CHECK(identical(cut.array, burst(2000)));
  CHECK(Text{cut.notes.at(0)}.has("cut off after 5 of its 9 frames"));
  CHECK(read(ser_header(0, 0, 32, 24, 12, 0) + values).array.shape()[0] == 5);
  CHECK(doubles(read(ser_header(101, 0, 2, 1, 8, 1) + "\1\2\6\3\3\3").array) == std::vector<double>{3, 3});
  CHECK(refusal([&] { read(ser_header(0, 0, 1 << 30, 1 << 30, 16, 9) + values); }).has("a.ser"));
  CHECK(refusal([&] { read(ser_header(0, 0, 32, 24, 40, 5) + values); }).has("40 bits"));
  CHECK(refusal([&] { read("LUCAM-RECORDER"); }).has("truncated"));
}

TEST_CASE("raw frames need a shape that fits the file") {
  const Scratch folder;
  put(folder / "a.bin", "head" + bytes_of(burst(2000), true));
  const auto read = [&](const Shape& shape) {
    return io::read_frames({folder / "a.bin"}, {.raw = {{shape, DType::uint16, 4}}}).array;
  };
  CHECK(identical(read({24, 32}), burst(2000)));
  CHECK(identical(read({5, 24, 32}), burst(2000)));
  CHECK(refusal([&] { read({6, 24, 32}); }).has("are 5 frames"));
  CHECK(refusal([&] { read({24, 33}); }).has("4.84848 frames"));
}

TEST_CASE("a folder of frames is read in natural order, and a damaged one may count as blank") {
  const Scratch folder;
  const HostArray frames = burst(2000);
  for (int i = 0; i < 5; ++i) io::write(folder / ("frame" + std::to_string(8 + i) + ".tif"), {frames.slice(i)});
  CHECK(identical(io::read_frames({folder.path()}).array, frames));
  put(folder / "frame12.tif", contents(folder / "frame12.tif").substr(0, 100));
  CHECK(refusal([&] { io::read_frames({folder.path()}); }).has("frame12.tif"));
  const io::Dataset lenient = io::read_frames({folder.path()}, {.blank_damaged_frames = true});
  CHECK(identical(lenient.array.slice(4), HostArray(DType::uint16, {24, 32})));
  CHECK(Text{lenient.notes.at(0)}.has("frame12.tif"));
}
