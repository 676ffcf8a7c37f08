#include <atomic>
#include <nlohmann/json.hpp>
#include <opticl/stream.hpp>
#include <sstream>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;
using nlohmann::json;

namespace {

struct Frames : Scratch {
  /// Its standard output.
  Text run(const std::string& line) const {
    const Outcome outcome = shell(*this, "set -e; " + line);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    return outcome.out;
  }
  HostArray array(const std::string& name) const { return io::read(*this / name).array; }
  void put_raw(const std::string& name, const HostArray& values) const {
    put(*this / name, {reinterpret_cast<const char*>(values.bytes().data()), values.bytes().size()});
  }
};

std::vector<json> lines_of(const std::string& text) {
  std::vector<json> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(json::parse(line));
  return lines;
}

}  // namespace

TEST_CASE("each frame of a plenoptic stream has the depth that it has alone") {
  const Frames folder;
  folder.run(
      "for i in 0 1 2; do opticl simulate lightfield --views 3 --size 24 --seed $i --save raw=in/$i.png; done;"
      "opticl run 'lenslet pitch=3 ! depth' in -o all.npy; opticl run 'lenslet pitch=3 ! depth' in/2.png -o last.npy");
  CHECK(folder.array("all.npy").shape()[0] == 3);
  CHECK(identical(folder.array("all.npy").slice(2), folder.array("last.npy")));
}

TEST_CASE("raw spots on standard input give a wavefront and a line of JSON for each frame") {
  const Frames folder;
  folder.run(
      "opticl simulate wavefront --size 8 --d-over-r0 4 --frames 3 --fft pease --save spots=spots.npy "
      "--save reference=flat.npy");
  const HostArray spots = folder.array("spots.npy");
  folder.put_raw("spots.raw", spots);
  const std::string pipeline = "opticl run 'centroids reference=flat.npy fft=pease ! wavefront fft=pease' ",
                    side = std::to_string(spots.shape()[1]);
  folder.run(pipeline + "spots.npy -o cube.npy");
  const auto reports =
      lines_of(folder.run(pipeline + "- --shape " + side + "x" + side + " --dtype " +
                          std::string(name_of(spots.dtype())) + " -o frames.npy --reports - <spots.raw"));
  REQUIRE(reports.size() == 3);
  CHECK((reports[2]["frame"] == 2 && reports[2]["time"] >= reports[1]["time"] && reports[2]["warnings"].empty()));
  CHECK(relative_rms(doubles(folder.array("frames.npy")), doubles(folder.array("cube.npy"))) < 1e-3);
}

TEST_CASE("two videos are matched frame by frame, and a map lies beside its picture on a fixed scale") {
  const Frames folder;
  if (!exists(build_folder() / "libopticl-video.so")) return skip("the video module is not built");
  folder.run(
      "for i in 0 1 2; do opticl simulate stereo --size 48x64 --disparities 0:15 --seed $i -o l/$i.png "
      "--save right=r/$i.png; done; opticl crop l -o l.mkv; opticl crop r -o r.mkv;"
      "opticl crop l.mkv -o l%d.npy; opticl crop r.mkv -o r%d.npy;"
      "opticl match l.mkv r.mkv -o all.npy --save input+disparity=both%d.png --range 0:51 --colour-map grey;"
      "opticl match l1.npy r1.npy -o one.npy");
  const HostArray disparity = folder.array("one.npy"), both = folder.array("both1.png");
  CHECK(identical(folder.array("all.npy").slice(1), disparity));
  REQUIRE(both.shape()[1] == 128);
  for (int x = 0; x < 64; ++x) {
    const float value = disparity.slice(20).values<float>()[x];
    const std::vector<double> row = doubles(both.slice(20));
    if (!std::isnan(value)) CHECK(std::abs(row[(64 + x) * row.size() / 128] - 5 * value) <= 0.51);
  }
}

TEST_CASE("16-bit frames pass from standard input to standard output unchanged") {
  const Frames folder;
  folder.put_raw("in.raw", random_array(DType::uint16, {5, 12, 20}));
  folder.run("cat in.raw | opticl crop - --shape 12x20 -o - | cmp - in.raw");
}

TEST_CASE("a live pipe drops frames rather than fall behind, and counts them") {
  const Frames folder;
  const std::string line = "head -c 26214400 /dev/zero | opticl blur --sigma 40 - --shape 256x256 --dtype uint8 --json";
  const json live = json::parse(folder.run(line + " --drop-frames"));
  CHECK(live["dropped"] > 0);
  CHECK(live["frames"].get<int>() + live["dropped"].get<int>() == 400);
  const json patient = json::parse(folder.run(line + " --frames 20"));
  CHECK((patient["frames"] == 20 && patient["dropped"] == 0));
}

TEST_CASE("a stream holds few frames at once, however many there are") {
  const auto alive = std::make_shared<std::atomic<int>>(0);
  int most = 0, made = 0;
  io::Video video{.next_frame = [&] {
    if (++made > 500) return io::Frame();
    const HostArray pixels = random_array(DType::uint8, {16, 16}, made);
    most = std::max(most, ++*alive);
    return io::Frame{{HostArray(pixels.spec(), {pixels.bytes().data(), [pixels, alive](std::byte*) { --*alive; }})}};
  }};
  const Scratch folder;
  job::Runner runner(job::Job("blur", {.targets = {{"", folder / "all.npy"}}}), job::Processor(device().info(), {}));
  io::Writer writer;
  job::Stream stream(runner, {video}, {}, writer);
  while (stream.next()) continue;
  stream.finish();
  writer.commit();
  CHECK(io::read(folder / "all.npy").array.shape() == Shape{500, 16, 16});
  CHECK(most < 100);
}
