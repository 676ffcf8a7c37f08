#include <doctest/doctest.h>

#include <opticl/basic.hpp>
#include <opticl/io.hpp>
#include <opticl/pipeline.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

HostArray through(const std::string& chain, const HostArray& input) {
  return Pipeline::from_chain(chain).entry().configure({}, {})(device(), {input.spec()}, {})->run({input})[0];
}

std::string example(const std::string& name) {
  return "'" + project_file("examples/pipelines/" + name + ".json").string() + "'";
}

}  // namespace

TEST_CASE("the basic stages do what they say") {
  std::vector<float> values;
  for (int i = 0; i < 2 * 6 * 8; ++i) values.push_back(static_cast<float>(i));
  const HostArray ramp = HostArray::of(values, {2, 6, 8});
  CHECK(doubles(through("pick plane=-1 ! crop x=5 y=1 height=2", ramp)) == std::vector<double>{61, 62, 63, 69, 70, 71});
  CHECK(doubles(through("scale factor=0.5", ramp))[5] == doctest::Approx(2.5 * 8 + 2.5));
  CHECK(doubles(through("scale size=6x16", ramp))[3] == doctest::Approx(1.25));
  CHECK(doubles(through("grey", HostArray::of<std::uint8_t>({100, 200, 50}, {1, 1, 3})))[0] == doctest::Approx(153));
  const HostArray point(DType::float32, {21, 21});
  point.values<float>()[220] = 1;
  CHECK(doubles(through("blur sigma=1.2", point))[221] ==
        doctest::Approx(std::exp(-1 / 2.88) / (2.88 * 3.14159265)).epsilon(1e-4));
  const HostArray frame = HostArray::of<float>({30, 70}, {1, 2});
  CHECK(doubles(Calibrate(device(), frame.spec(),
                          {HostArray::of<float>({10, 10}, {1, 2}), HostArray::of<float>({110, 310}, {1, 2})})
                    .run({frame})[0]) == std::vector<double>{40, 40});
}

TEST_CASE("names, parameters and shapes are checked before any work") {
  const HostArray picture = random_array(DType::uint8, {20, 30});
  for (const auto& [chain, complaint] :
       std::map<std::string, std::string>{{"blur ! focal-stak", "Did you mean 'focal-stack'?"},
                                          {"blur sigam=2", "Did you mean 'sigma'?"},
                                          {"grey ! blur sigma=-1", "blur: --sigma"},
                                          {"blur ! ! grey", "step 2 is empty"},
                                          {"blur ! match", "takes 2 input(s)"},
                                          {"blur ! blur ! depth", "depth: "},
                                          {"blur sigma='2", "never closed"}}) {
    CHECK(refusal([&, text = chain] { through(text, picture); }).has(complaint));
  }
  const auto refused = [](const std::string& rest) {
    return refusal([&] { Pipeline::from_json(R"({"format": "opticl-pipeline", )" + rest + "}").entry(); });
  };
  CHECK(refused(R"("version": 2)").has("upgrade opticl"));
  CHECK(refused(R"("version": 1, "stpes": [])").has("Did you mean 'steps'?"));
  CHECK(refused(R"("version": 1, "inputs": ["left"], "steps": [{"algorithm": "blur", "inputs": ["lefy"]}])")
            .has("Did you mean 'left'?"));
  CHECK(refused(R"("version": 1, "steps": [{"algorithm": "blur", "inputs": ["grey"]}, {"algorithm": "grey"}])")
            .has("nor an earlier step"));
}

TEST_CASE("a step is planned after speckle whatever the device's memory held before") {
  const Device poisoned(device().info(), {.poison = true});
  const auto planner = Pipeline::from_chain("speckle fft=pease ! blur").entry().configure({}, {});
  CHECK(planner(poisoned, {{DType::float32, {10, 64, 64}}}, {})->outputs()[0].shape == Shape{64, 64});
}

TEST_CASE("a graph with two inputs and branches gives several outputs") {
  const Pipeline pipeline{{"a", "b"},
                          {{"one", "crop", {"a"}, {{"x", "1"}}}, {"two", "blur", {"b"}}, {"three", "blur", {"one"}}},
                          {{"first", "three"}, {"second", "two.result"}}};
  const HostArray a = random_array(DType::uint16, {9, 12}), b = random_array(DType::float32, {7, 7});
  const HostArrays outputs =
      pipeline.entry().configure({}, {"second"})(device(), {a.spec(), b.spec()}, {})->run({a, b});
  CHECK(identical(outputs[0], through("blur", through("crop x=1", a))));
  CHECK(identical(outputs[1], through("blur", b)));
}

TEST_CASE("chains and the example files give exactly what their steps give one by one") {
  if (!OPTICL_WITH_FITS) return skip("this build has no FITS");
  const Scratch folder;
  const auto run = [&](const std::string& line) {
    const Outcome outcome = shell(folder, "set -e; " + line);
    CHECK_MESSAGE(outcome.status == 0, outcome.err);
  };
  const auto same = [&](const char* a, const char* b) {
    return identical(io::read(folder / a).array, io::read(folder / b).array);
  };
  run("opticl simulate lightfield --views 5 --size 40 --save raw=raw.png --save white=white.png; cp white.png 'my "
      "w.png';"
      "opticl lenslet raw.png --white white.png --pitch 5 -o views.npy; opticl focal-stack views.npy -o a.npy; opticl "
      "depth views.npy --save all-in-focus=c.npy;"
      "opticl run 'lenslet white=\"my w.png\" pitch=5 ! focal-stack' raw.png -o b.npy --save lenslet.views=v.npy;"
      "opticl run " +
      example("all-in-focus") + " raw.png --set lenslet.pitch=5 -o d.npy --save stack=e.npy");
  CHECK((same("a.npy", "b.npy") && same("views.npy", "v.npy") && same("c.npy", "d.npy") && same("a.npy", "e.npy")));
  run("opticl simulate wavefront --size 16 --save spots=spots.fits --save reference=reference.fits; opticl centroids "
      "spots.fits --reference reference.fits --fft pease -o slopes.fits;"
      "opticl wavefront slopes.fits --fft pease -o a.npy; opticl run " +
      example("spots-to-wavefront") + " spots.fits --set centroids.fft=pease --set wavefront.fft=pease -o b.npy");
  CHECK(same("a.npy", "b.npy"));
  io::write(folder / "dark.fits", {random_array(DType::uint8, {64, 64})});
  io::write(folder / "flat.fits", {HostArray::of(std::vector(4096, 9000.0F), {64, 64})});
  run("opticl simulate speckle --size 64 --frames 12 --fft pease -o burst.fits; opticl calibrate burst.fits --dark "
      "dark.fits --flat flat.fits -o clean.fits;"
      "opticl speckle clean.fits --tile 64 --fft pease -o a.npy; opticl run " +
      example("burst-to-image") + " burst.fits --set speckle.tile=64 --set speckle.fft=pease -o b.npy");
  CHECK(same("a.npy", "b.npy"));
}
