// Uses the C++ interface of 0.1.0 as its callers may have: by position, by number and by overriding.
#include <cstdio>
#include <opticl/basic.hpp>
#include <opticl/conveyor.hpp>
#include <opticl/hull.hpp>
#include <opticl/lightfield.hpp>
#include <opticl/pipeline.hpp>
#include <opticl/radon.hpp>
#include <opticl/saliency.hpp>
#include <opticl/speckle.hpp>
#include <opticl/stereo.hpp>
#include <opticl/timeline.hpp>
#include <opticl/video.hpp>
#include <opticl/wavefront.hpp>

using namespace opticl;

namespace {

class Twice : public Algorithm {
 public:
  struct Options {
    bool second = false;
    int count = 1;
  };

  static const Declaration<Options>& declaration() {
    static const Declaration<Options> declaration(
        {"twice",
         "Copy",
         "",
         {{"in", Kind::pictures, "", {DType::uint8}}},
         {{"first", Kind::pictures, "", {}, true}, {"second", Kind::map, ""}}},
        {parameter(&Options::count, {"count", "", "", {1, 2}, nullptr})}, {{"second", &Options::second}});
    return declaration;
  }

  Twice(const Device& device, const ArraySpec& spec, const Options& options)
      : Algorithm(device, declaration().info(), {spec}) {
    set_outputs({spec, if_wanted(options.second, spec)});
  }

  Report report() const override { return {{"copies", std::int64_t{2}}}; }
  std::vector<std::string> labels(int /*output*/) const override { return {"label"}; }
  Header header(int /*output*/, const Header& input) const override { return input; }
  Attachment attachment(int /*output*/) const override { return {}; }
  void restart() override {}
  void run_raster(const Raster& raster, const HostArrays& outputs) override { Algorithm::run_raster(raster, outputs); }

 private:
  void stream(const HostArrays& inputs, const HostArrays& outputs) override {
    device().compute().wait(enqueue_from_host(inputs, outputs));
  }
  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override {
    for (const DeviceArray& output : outputs) {
      if (!output.empty()) queue.copy(inputs[0], output);
    }
  }
};

void expect(bool holds, const char* what) {
  if (!holds) throw Error(what);
}

void check_options() {
  expect(FocalStackOptions{FocalMethod::shift_add, Sweep{-1, 1, 3}, 2.0, FftBackend::pease}.aperture == 2,
         "focal stack");
  expect(DepthOptions{DepthMethod::contrast, Interval{0, 1}, 2, 1.0, 1.0, false, false, true}.depth, "depth");
  expect(LensletOptions{{}, {}, Numbers{5}, {}, Bayer::bggr}.bayer == Bayer::bggr, "lenslet");
  expect(CentroidsOptions{{}, {}, CentroidMethod::gravity, 0.1, 0.1, 2, false, false, true}.overlay, "centroids");
  expect(WavefrontOptions{3, {}, {}, {}, {}, {}, {}, 1e-3, true}.psf, "wavefront");
  expect(SpeckleOptions{1.0, 706.0, 0.05, 0, {}, 64, 4, 1, {}, {}, false, false, true}.best, "speckle");
  expect(MatchOptions{{MatchMethod::grow, true}, Interval{0, 9}, false, true}.parallax, "match");
  expect(DemOptions{{}, Survey{}, 2.0, {}, {}, {}, {}, {}, {}, 0.1, true}.points, "dem");
  expect(SaliencyOptions{{1, 1, 1}, 0, 1, 0, Normalisation::peaks, 3, 0.1, true}.intensity, "saliency");
  expect(HullOptions{{}, "b1", {}, 0, true, 9, {}, true}.save_mask, "hull");
  expect(ClassifyOptions{{}, {}, {}, 0.1, 2}.margin == 2, "classify");
  expect(RadonOptions{true}.adjoint && FftOptions{2, true}.inverse && Crop::Options{1, 2}.y == 2, "others");
}

void check_running(const Device& device, const HostArray& picture) {
  Registry registry;
  registry.add<Twice>();
  const auto& [info, configure] = registry.find("twice");
  const auto twice = configure({{"count", std::string("2")}}, {info.outputs[1].name})(device, {picture.spec()}, {});
  expect(twice->run({picture})[1].values<std::uint8_t>()[5] == 6 && twice->labels(0)[0] == "label", "an algorithm");
  Conveyor conveyor(*twice, 2);
  expect(conveyor.push({picture}).empty() && !conveyor.pop().empty(), "the conveyor");
  const Planner planner = Pipeline::from_chain("crop x=1").entry().configure({}, {});
  expect(planner(device, {picture.spec()}, {})->run({picture})[0].shape() == Shape{2, 2}, "a pipeline");
  Hull hull(device, Raster::of(picture).spec);
  const HostArray packed(hull.outputs()[0]);
  hull.run_raster(Raster::of(picture), {packed, {}, {}, {}});
  expect(polygons_of(packed)[0].area() == 2 && hull.header(0, Georeference().cards()).size() == 6, "a raster");
  try {
    const Blur refused(device, picture.spec(), {-1});
    expect(false, "a refusal");
  } catch (const InputError& error) {
    expect(std::string(error.what()).starts_with("--sigma: "), "its message");
  }
}

void check_files(const HostArray& picture) {
  io::write("interface.png", {picture, Kind::image, DType::uint8, {}, {}, {}});
  const io::Dataset data = io::read("interface.png", {nullptr, {}, false});
  expect(data.array.spec() == picture.spec() && !data.colour && data.notes.empty() && data.files.size() == 1, "read");
  expect(io::open_raster({"interface.png"}, false).spec.shape == Shape{2, 3, 1}, "open_raster");
  io::Video video = io::open_video({"interface.png", "interface.png"});
  io::Writer writer;
  io::Recorder::check("interface.npy", Kind::image);
  io::Recorder recorder(writer, "interface.npy", video.frames_per_second);
  for (HostArray frame; !(frame = video.next()).empty();) recorder.add({frame, Kind::image});
  recorder.finish();
  writer.commit();
  expect(io::read("interface.npy").array.shape() == Shape{2, 2, 3} && !io::is_video("a.png"), "frames");
  [[maybe_unused]] bool (*show)(const io::Output&, bool) = io::show;
}

}  // namespace

int main() try {
  const HostArray picture = HostArray::of<std::uint8_t>({1, 2, 3, 4, 5, 6}, {2, 3});
  check_options();
  check_running(Device::open("", {std::make_shared<Timeline>(), 1 << 28, {}, {}, {}, nullptr, nullptr}), picture);
  check_files(picture);
} catch (const std::exception& error) {
  std::fprintf(stderr, "0.1.0's interface broke: %s\n", error.what());
  return 1;
}
