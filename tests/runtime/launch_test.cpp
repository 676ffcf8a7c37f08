#include <opticl/hull.hpp>
#include <opticl/lightfield.hpp>
#include <opticl/registry.hpp>
#include <opticl/saliency.hpp>
#include <opticl/stereo.hpp>
#include <opticl/timeline.hpp>
#include <opticl/wavefront.hpp>

#include "runtime/source.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

/// A tenth of a second of a UHD 620.
constexpr double small_gpu_bound = 2.1e10;

/// With all of its outputs.
std::unique_ptr<Algorithm> planned_on(const Device& on, const Registry& registry, const std::string& name,
                                      const std::vector<ArraySpec>& inputs, const Settings& settings) {
  const Registry::Entry& entry = registry.find(name);
  std::vector<std::string> outputs;
  for (const Port& port : entry.info.outputs) {
    if (port.name == "orientation" && settings.contains("model")) continue;
    if (port.name != "depth" && (!port.on_request || port.name == "psf") && port.name != "flux" && port.name != "width")
      outputs.push_back(port.name);
  }
  return entry.configure(settings, outputs)(on, inputs, {});
}

/// Checks every launch against the bound, and returns their whole work in bounds.
double rehearsed(const std::string& name, const std::vector<ArraySpec>& inputs, const Settings& settings = {},
                 const Registry& registry = algorithms()) {
  const Device on =
      device_with({.tuning = {{"depth.columns", 1}, {"depth.levels", 4}}, .max_launch_operations = small_gpu_bound});
  const auto algorithm = planned_on(on, registry, name, inputs, settings);
  DeviceArrays arrays;
  for (const ArraySpec& spec : inputs) arrays.push_back(on.allocate(spec));
  const DeviceArrays outputs = algorithm->allocate_outputs();
  const auto launches = on.compute().rehearse([&] { algorithm->enqueue(arrays, outputs); });
  REQUIRE(!launches.empty());
  const Launch longest = std::ranges::max(launches, {}, &Launch::operations);
  CHECK_MESSAGE(longest.operations <= small_gpu_bound, name, ": ", longest.kernel);
  double total = 0;
  for (const Launch& launch : launches) total += launch.operations;
  return total / small_gpu_bound;
}

ArraySpec bytes_of(const Shape& shape) { return {DType::uint8, shape}; }
ArraySpec floats_of(const Shape& shape) { return {DType::float32, shape}; }
Settings::value_type set(const char* name, const char* text) { return {name, std::string(text)}; }

/// The largest cases fill the 2 GiB buffers of such a GPU.
bool has_room() {
  if (device().info().max_buffer_bytes >= 1LL << 31 && device().info().memory_bytes >= 14LL << 30) return true;
  return skip("the device has too little memory to plan the largest cases"), false;
}

}  // namespace

TEST_CASE("the bound on a launch follows the device's size") {
  const DeviceInfo uhd_620{.type = DeviceType::gpu, .compute_units = 3, .clock_mhz = 1100};
  CHECK(operations_per_second(uhd_620) / 10 == doctest::Approx(small_gpu_bound).epsilon(0.01));
  CHECK(device().info().max_launch_operations == doctest::Approx(operations_per_second(device().info()) / 10));
}

TEST_CASE("no launch of the largest light fields passes the bound") {
  if (!has_room()) return;
  const ArraySpec gantry = bytes_of({17, 17, 768, 1024, 3});
  CHECK(rehearsed("depth", {gantry}, {set("disparities", "-5:5")}) > 100);
  rehearsed("depth", {bytes_of({256, 256, 32, 32})});
  rehearsed("depth", {bytes_of({64, 2048, 2048})}, {set("method", "contrast"), set("half-width", "64")});
  rehearsed("depth", {bytes_of({64, 2048, 2048})}, {set("method", "differences"), set("half-width", "64")});
  CHECK(rehearsed("focal-stack", {bytes_of({251, 251, 128, 128})}) > 100);
  rehearsed("focal-stack", {bytes_of({16, 16, 1024, 1024, 3})});
  rehearsed("focal-stack", {gantry}, {set("disparities", "-2:2:200")});
  rehearsed("focal-stack", {bytes_of({8, 8, 500, 500})}, {set("method", "fourier-slice"), set("fft", "pease")});
  rehearsed("lenslet", {bytes_of({12'000, 12'000})}, {set("pitch", "14"), set("bayer", "rggb")});
  rehearsed("radon", {bytes_of({8191, 8191})});
  rehearsed("radon", {floats_of({4, 4095, 2048})}, {set("inverse", "on"), set("fft", "pease")});
  rehearsed("deconvolve", {floats_of({15, 15, 300, 300})},
            {set("na", "1"), set("magnification", "40"), set("pitch", "100")});
  rehearsed("lightfield", {}, {set("views", "17"), set("size", "1024")}, simulators());
}

TEST_CASE("no launch of the largest wavefronts and bursts passes the bound") {
  if (!has_room()) return;
  rehearsed("wavefront", {floats_of({2, 4096, 4096})}, {set("fft", "pease")});
  rehearsed("wavefront", {floats_of({65'535, 2, 16, 16})}, {set("fft", "pease")});
  rehearsed("wavefront", {floats_of({2, 1024, 1024})}, {set("fft", "pease"), set("zernike", "200")});
  rehearsed("fft", {{DType::complex64, {16'384, 16'384}}}, {set("fft", "pease")});
  const HostArray flat =
      WavefrontScene(device(), {.size = 6, .pitch = 128, .spot_width = 20, .spots = true, .fft = pease}).run({})[3];
  for (const char* method : {"gravity", "correlation", "window"}) {
    rehearsed("centroids", {bytes_of({2000, flat.shape()[0], flat.shape()[1]})},
              {{"reference", flat}, set("method", method), set("fft", "pease")});
  }
  rehearsed("loop", {bytes_of({2, 480, 480})}, {set("pitch", "8")});
  const Settings optics{set("diameter", "1"), set("wavelength", "706"), set("pixel-scale", "0.051"),
                        set("fft", "pease"),  set("tile", "64"),        set("depth", "10")};
  rehearsed("speckle", {bytes_of({8192, 500, 500})}, optics);
  rehearsed("speckle", {bytes_of({100, 4096, 4096})}, optics);
}

TEST_CASE("no launch of the largest pairs, pictures and rasters passes the bound") {
  if (!has_room()) return;
  const ArraySpec wide = bytes_of({2500, 32'768});
  CHECK(rehearsed("match", {wide, wide}, {set("disparities", "0:4095"), set("fill", "on")}) > 100);
  rehearsed("match", {wide, wide},
            {set("method", "grow"), set("window", "150"), set("step", "8"), set("least-squares", "on")});
  rehearsed("saliency", {bytes_of({12'000, 12'000, 3})}, {set("iterations", "50"), set("fixations", "256")});
  rehearsed("saliency", {bytes_of({12'000, 12'000, 3})}, {set("model", "bms"), set("motion", "1")});
  rehearsed("hull", {bytes_of({40'000, 40'000})}, {set("per-class", "on")});
  rehearsed("blur", {bytes_of({20'000, 20'000})}, {set("sigma", "256")});
  rehearsed("scale", {bytes_of({40'000, 40'000})}, {set("factor", "0.0001")});
  const Training training = [](const ArraySpec& spec, const auto&...) {
    return Labels{{bytes_of({spec.shape[0], spec.shape[1], 1}), {}, [](int first_row, const HostArray& rows) {
                     std::ranges::fill(rows.bytes(), std::byte{0});
                     if (first_row == 0) visit(rows.dtype(), [&]<class T>(T) { rows.values<T>()[0] = 1; });
                   }}};
  };
  rehearsed("classify", {bytes_of({8000, 8000, 6})}, {{"training", training}});
}

// Each of dem's steps depends on what the last found, and so it cannot be rehearsed. Its largest launches are those of
// one tile, of up to 2900 pixels a side when turned, and the bound shrinks here in the same proportion.
TEST_CASE("no launch of a tile of terrain passes the bound") {
  constexpr int side = 256;
  const double bound = small_gpu_bound * std::pow(side / 2900.0, 2);
  const auto timeline = std::make_shared<Timeline>();
  const Device on = device_with({.timeline = timeline, .max_launch_operations = bound});
  AerialScene scene(device(), {.size = side, .photographs = 2});
  const HostArray photographs = scene.run({})[0];
  auto survey = std::get<Scene>(scene.value(0));
  for (Photograph& photograph : survey.photographs)
    photograph.picture = [picture = photographs.slice(photograph.key - 1)] { return picture; };
  planned_on(on, algorithms(), "dem", {}, {{"project", survey}, set("fill", "on")})->run({});
  on.compute().finish();
  const auto longest = std::ranges::max(timeline->spans(), {}, &Timeline::Span::operations);
  CHECK_MESSAGE(longest.operations <= bound, longest.name);
  CHECK(longest.operations > bound / 2);
}

TEST_CASE("divided launches give the same bits") {
  const Device divided = device_with({.max_launch_operations = 3e5});
  const auto same = [&](const std::string& name, const HostArrays& inputs, const Settings& settings = {}) {
    std::vector<ArraySpec> specs;
    for (const HostArray& input : inputs) specs.push_back(input.spec());
    const auto results = [&](const Device& on) {
      return planned_on(on, algorithms(), name, specs, settings)->run(inputs);
    };
    CHECK_MESSAGE(std::ranges::equal(results(device()), results(divided), identical), name);
  };
  same("depth", {LightFieldScene(device(), {.views = {3, 3}, .size = {40, 50}}).run({})[0]});
  const HostArrays pair = StereoScene(device(), {.size = {60, 300}}).run({});
  same("match", {pair[0], pair[1]}, {set("fill", "on")});
  same("match", {pair[0], pair[1]}, {set("method", "grow")});
  same("saliency", {PopOutScene(device(), {.size = {700, 900}}).run({})[0]});
  same("wavefront", {WavefrontScene(device(), {.frames = 2, .fft = pease}).run({})[0]}, {set("fft", "pease")});
}

TEST_CASE("a program that asks for its launch's size is never divided") {
  CHECK(is_divisible(assemble_source("hull/chains.cl", {})));
  CHECK(!is_divisible("kernel void k(global int* a) { a[get_group_id(0)] = 1; }"));
  CHECK(!is_divisible(assemble_source("hull/chains.cl", {{"ALL", "get_global_size(0)"}})));
}
