#include <atomic>
#include <nlohmann/json.hpp>
#include <opticl/batch.hpp>
#include <opticl/format.hpp>
#include <opticl/timeline.hpp>
#include <thread>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;
using nlohmann::json;

namespace {

const job::Processor& processor() {
  static const job::Processor shared(device().info(), {});
  return shared;
}

job::Result simulated(const std::string& kind, job::Request request) {
  return job::run({simulators().find(kind), std::move(request)}, {}, processor());
}

/// `--per-class` must merge these, which is a warning.
HostArray fractions() { return HostArray::of(std::vector<float>{0, 0.5, 1, 1.5}, {2, 2}); }

}  // namespace

TEST_CASE("a job gives the same named outputs from a path, an array and the command") {
  const Scratch folder;
  const job::Result scene = simulated("lightfield", {.parameters = {{"views", "3"}, {"size", "24"}}});
  io::write(folder / "views.npy", scene.outputs[0]);
  const job::Job depth("depth", {.outputs = {"confidence"}});
  const job::Result from_array = job::run(depth, {scene.outputs[0].array}, processor()),
                    from_path = job::run(depth, {folder / "views.npy"}, processor());
  const Outcome command = shell(folder, "opticl depth views.npy --save confidence=c.npy --json");
  CHECK(identical(from_array["confidence"].array, from_path["confidence"].array));
  CHECK(identical(from_array["confidence"].array, io::read(folder / "c.npy").array));
  CHECK(json::parse(command.out)["warnings"] == json::array());
  CHECK(json::parse(from_path.json())["planes"] == json::parse(command.out)["planes"]);
  CHECK(refusal([&] { from_path["confidance"]; }).has("confidence"));
}

TEST_CASE("a job's programs are made while its large input is still being read") {
  static const auto timeline = std::make_shared<Timeline>();
  static const auto programs = [] {
    return std::ranges::count_if(timeline->spans(), [](const Timeline::Span& span) {
      return span.category == "compile" || span.category == "cache";
    });
  };
  static std::int64_t programs_while_reading = 0;
  const auto read = [](int /*first*/, const HostArray& rows) {
    for (int tries = 0; programs() == 0 && tries < 6000; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    programs_while_reading = programs();
    std::ranges::fill(rows.values<float>(), 7);
  };
  io::add_format({.name = "slow",
                  .extensions = {".slow"},
                  .recognises = [](const io::Source& source) { return source.starts_with("a slow file"); },
                  .open =
                      [=](const io::Source&, const io::ReadOptions&) {
                        return io::Stored{.spec = {DType::float32, {3000, 3000}}, .read = read};
                      }});
  const Scratch folder;
  put(folder / "in.slow", "a slow file");
  const job::Result result = job::run({"grey"}, {folder / "in.slow"}, job::Processor(device().info(), {timeline}));
  CHECK(programs_while_reading == 1);
  CHECK(programs() == 1);
  CHECK(result.outputs[0].array.values<float>().back() == 7);
}

TEST_CASE("an error carries the parameter's name, which each client spells") {
  try {
    const job::Job job("depth", {.parameters = {{"half-width", "-3"}}});
    FAIL("accepted");
  } catch (const InputError& error) {
    CHECK(error.parameter() == "half-width");
    CHECK(std::string(error.what()).starts_with("--half-width"));
  }
}

TEST_CASE("a warning reaches the result, FITS and TIFF, and with strict nothing is saved") {
  const Scratch folder;
  const job::Request request{.parameters = {{"per-class", "on"}}};
  CHECK(job::run({"hull", request}, {fractions()}, processor()).warnings.size() == 1);

  io::write(folder / "in/exact.npy", {HostArray::of(std::vector<std::int64_t>{1, 2, 3, 4}, {2, 2})});
  io::write(folder / "in/large.npy", {HostArray::of(std::vector<std::int64_t>{1, 2, 3, (1 << 24) + 1}, {2, 2})});
  const Outcome lenient = shell(folder, "opticl blur in/large.npy -o a.fits --save result=a.tif -q");
  CHECK((lenient.status == 0 && lenient.err.has("warning") && lenient.err.has("float32")));
  for (const char* name : {"a.fits", "a.tif"}) CHECK(Text{contents(folder / name)}.has("float32"));
  CHECK(shell(folder, "opticl blur in/large.npy -o b.fits --strict").status == 2);
  CHECK(!exists(folder / "b.fits"));

  const Outcome batch = shell(folder, "opticl blur --each in -o 'out/{name}.npy' --strict --json");
  CHECK((batch.status == 2 && exists(folder / "out/exact.npy") && !exists(folder / "out/large.npy")));
  const json items = json::parse(shell(folder, "opticl blur --each in --json").out)["items"];
  CHECK((items[0]["warnings"].empty() && items[1]["warnings"].size() == 1));
}

TEST_CASE("a pipeline gives what its steps give, and iterates only until the wavefront converges") {
  const job::Result scene = simulated(
      "wavefront",
      {.parameters = {{"size", "12"}, {"d-over-r0", "4"}, {"fft", "pease"}}, .outputs = {"spots", "reference"}});
  const job::Input spots = scene["spots"].array, reference = scene["reference"].array;
  const job::Result slopes =
      job::run({"centroids", {.parameters = {{"reference", reference}, {"fft", "pease"}}}}, {spots}, processor());
  const job::Result apart =
      job::run({"wavefront", {.parameters = {{"fft", "pease"}}}}, {slopes.outputs[0].array}, processor());
  const job::Result piped = job::run(job::Job::pipeline("centroids fft=pease ! wavefront fft=pease",
                                                        {.parameters = {{"centroids.reference", reference}}}),
                                     {spots}, processor());
  CHECK(identical(apart.outputs[0].array, piped.outputs[0].array));

  const Scratch folder;
  io::write(folder / "spots.npy", scene["spots"]), io::write(folder / "flat.npy", scene["reference"]);
  REQUIRE(shell(folder,
                "opticl run 'centroids reference=flat.npy fft=pease ! wavefront fft=pease' spots.npy --trace t.json")
              .status == 0);
  const json events = json::parse(contents(folder / "t.json"))["traceEvents"];
  const auto iterations =
      std::ranges::count_if(events, [](const json& event) { return event.value("name", "") == "probe"; });
  CHECK(iterations > 2);
  CHECK(iterations < 20);
}

TEST_CASE("a batch tells of each item, and stops when it is cancelled") {
  const Scratch folder;
  for (int i = 0; i < 40; ++i)
    io::write(folder / ("in/" + std::to_string(i) + ".npy"), {random_array(DType::uint8, {8, 8})});
  const job::Job blur("blur", {.targets = {{"", folder / "out/{name}.npy"}}});
  std::atomic<int> heard = 0;
  job::BatchOptions options{.device_options = {.cancelled = [&] { return heard >= 1; }},
                            .on_item = [&](const job::ItemOutcome&) { ++heard; }};
  CHECK_THROWS_AS(job::run_batch(blur, {folder / "in"}, options), Cancelled);
  CHECK(heard < 40);
  options.device_options = {}, options.resume = true;
  const job::BatchResult rest = job::run_batch(blur, {folder / "in"}, options);
  CHECK(rest.count(job::ItemOutcome::Status::skipped) >= 1);
  CHECK(rest.count(job::ItemOutcome::Status::skipped) + rest.count(job::ItemOutcome::Status::done) == 40);
}

TEST_CASE("the tasks of srun and of MPICH's mpiexec share a batch") {
  const Scratch folder;
  for (const char* name : {"in/a.npy", "in/b.npy", "in/c.npy"}) io::write(folder / name, {fractions()});
  for (const std::string launcher : {"SLURM_STEP_ID=0 SLURM_NTASKS=2 SLURM_PROCID=", "PMI_SIZE=2 PMI_RANK="}) {
    const std::string tasks = "for i in 0 1; do " + launcher + "$i opticl crop --each in -o 'out/{name}.npy' >$i.txt &";
    CHECK(shell(folder, tasks + " done; wait; cut -c1-6 0.txt 1.txt; ls out; rm -r out").out ==
          "2 done\n1 done\na.npy\nb.npy\nc.npy\n");
  }
}

TEST_CASE("results do not depend on the scale of the data") {
  const auto at_any_scale = [](const std::string& pipeline, const HostArrays& inputs, bool linear) {
    const job::Job job = job::Job::pipeline(pipeline);
    const auto scaled = [&](double factor) {
      job::Inputs arrays;
      for (const HostArray& input : inputs) {
        std::vector<double> values = doubles(input);
        for (double& value : values) value *= factor;
        arrays.emplace_back(HostArray::of(values, input.shape()));
      }
      const job::Result result = job::run(job, arrays, processor());
      CHECK_MESSAGE(result.warnings.empty(), pipeline);
      std::vector<double> values = doubles(result.outputs[0].array);
      for (double& value : values) value /= linear ? factor : 1;
      return values;
    };
    const std::vector<double> plain = scaled(1);
    // Powers of two near 1e-20 and 1e20 round no input.
    for (const double factor : {0x1p-67, 0x1p67})
      CHECK_MESSAGE(relative_rms(scaled(factor), plain) < 1e-4, pipeline, " at ", factor);
  };
  const HostArray views = simulated("lightfield", {.parameters = {{"views", "3"}, {"size", "32"}}}).outputs[0].array;
  for (const std::string method : {"sweep", "contrast", "differences"})
    at_any_scale("depth method=" + method, {views}, false);
  at_any_scale("focal-stack", {views}, true);
  at_any_scale("saliency", {simulated("pop-out", {.parameters = {{"size", "96"}}}).outputs[0].array}, false);
  const job::Result pair =
      simulated("stereo", {.parameters = {{"size", "96x128"}, {"disparities", "0:15"}}, .outputs = {"right"}});
  at_any_scale("match", {pair.outputs[0].array, pair["right"].array}, false);
  at_any_scale("match method=grow", {pair.outputs[0].array, pair["right"].array}, false);
  at_any_scale("wavefront fft=pease",
               {simulated("wavefront", {.parameters = {{"size", "12"}, {"fft", "pease"}}}).outputs[0].array}, true);
  const HostArray burst =
      simulated("speckle", {.parameters = {{"size", "64"}, {"frames", "12"}, {"d-over-r0", "4"}, {"fft", "pease"}}})
          .outputs[0]
          .array;
  at_any_scale("speckle tile=64 fft=pease diameter=1 wavelength=706 pixel-scale=0.051", {burst}, true);
}
