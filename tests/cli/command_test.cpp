#include <nlohmann/json.hpp>
#include <opticl/io.hpp>
#include <opticl/registry.hpp>

#include "reference/focal_stack.hpp"

using namespace opticl;
using namespace opticl::test;
using nlohmann::json;

namespace {

struct Job : Scratch {
  HostArray views = random_array(DType::uint8, {3, 3, 40, 16, 3});
  Job() { io::write(*this / "my views", {views, Kind::light_field}); }
};

}  // namespace

TEST_CASE("focal-stack goes from a folder to files, with JSON, a profile and a trace") {
  const Job job;
  const Outcome run = shell(
      job, "opticl focal-stack 'my views' -o stack.npy --save stack=planes/p_%02d.png --json --profile --trace t.json");
  REQUIRE(run.status == 0);
  CHECK(json::parse(run.out)["disparities"] == json{-1, -0.5, 0, 0.5, 1});
  CHECK(largest_difference(doubles(io::read(job / "stack.npy").array), reference::afst(job.views)) < 1e-4);
  CHECK(io::read(job / "planes/p_04.png").array.shape() == Shape{40, 16, 3});
  CHECK(run.err.has("merge_blocks"));
  const json events = json::parse(contents(job / "t.json"))["traceEvents"];
  CHECK(std::count_if(events.begin(), events.end(),
                      [](const json& event) { return event["name"] == "merge_blocks" && event["ph"] == "X"; }) == 1);
}

TEST_CASE("other types, negative ranges and a memory limit work from the command line") {
  const Job job;
  io::write(job / "wide.npy", {job.views.converted(DType::float64)});
  const Outcome run =
      shell(job, "opticl focal-stack wide.npy --disparities -1.5:0.5:3 --memory 48K -o stack.tif --json");
  REQUIRE(run.status == 0);
  CHECK(json::parse(run.out)["strips"] > 1);
  CHECK(largest_difference(doubles(io::read(job / "stack.tif").array),
                           reference::shift_add(job.views, {-1.5, -0.5, 0.5})) < 2e-4);
}

TEST_CASE("bad usage and bad input exit 2 with one line, and leave the earlier output whole") {
  const Job job;
  put(job / "out.npy", "earlier");
  put(job / "cut.png", contents(job / "my views/view_0_0.png").substr(0, 200));
  for (const auto& [arguments, cause] :
       {std::pair("missing.npy", "missing.npy: there is no such file"),
        {"cut.png", "cut.png: the file is truncated"},
        {"'my views/view_0_0.png'", "view_0_0.png: it holds (40, 16, 3)"},
        {"", "INPUT is required"},
        {"'my views' --methd afst", "Did you mean '--method'?"},
        {"'my views' --disparities 0:1", "--disparities: '0:1' is not"},
        {"'my views' --disparities 0:1:0", "--disparities: the count: 0 is out of range"},
        {"'my views' --save stak=a.npy", "Did you mean 'stack'?"},
        {"'my views' --save 'stack=my views/view_%d_0.png'", "would be replaced"},
        {"'my views' --device abacus", "error: --device: no device matches 'abacus'"}}) {
    const Outcome run = shell(job, std::string("opticl focal-stack -q --json -o out.npy ") + arguments);
    CHECK(run.status == 2);
    CHECK(run.err.has(cause));
    CHECK(std::count(run.err.begin(), run.err.end(), '\n') == 1);
    CHECK(run.out.empty());
  }
  CHECK(shell(job, "opticl focalstack").err.has("Did you mean 'focal-stack'?"));
  CHECK(contents(job / "out.npy") == "earlier");
  CHECK(job.names() == std::vector<std::string>{"cut.png", "my views", "out.npy"});
}

TEST_CASE("a write that fails exits 1 and leaves no partial file") {
  const Job job;
  io::write(job / "large.npy", {HostArray(DType::uint8, {3, 3, 1024, 1024})});
  for (const std::string name : {"out.npy", "out.tif", OPTICL_WITH_FITS ? "out.fits" : "out.tiff"}) {
    put(job / name, "earlier");
    const Outcome run = shell(job, "ulimit -f 16000 && opticl focal-stack large.npy -o " + name);
    CHECK(run.status == 1);
    CHECK(run.err.has(name + ": it could not be written"));
    CHECK(contents(job / name) == "earlier");
  }
  CHECK(job.names().size() == 5);
}

TEST_CASE("a stream that is stopped saves its frames and nothing else, and dies of its signal") {
  const Scratch folder;
  io::write(folder / "a.npy", {random_array(DType::uint8, {48, 64, 3})});
  for (const auto& [name, number] : {std::pair("INT", 2), {"TERM", 15}, {"HUP", 1}}) {
    const Outcome run = shell(
        folder, std::string("rm -rf out; mkdir out; env --default-signal opticl saliency $(yes a.npy | head -50000) "
                            "-q -o out/%05d.npy & while ! ls out/.[!.]*/00001.npy >/dev/null 2>&1 && kill -0 $!; do "
                            "sleep 0.05; done; kill -") +
                    name + " $!; wait $!; echo $?; ls -A out | head -2");
    CHECK(run.out == std::to_string(128 + number) + "\n00000.npy\n00001.npy\n");
  }
}

TEST_CASE("list and help come from the declarations") {
  const Scratch folder;
  const Outcome list = shell(folder, "opticl list");
  CHECK(json::parse(shell(folder, "opticl list --json").out)["algorithms"].size() == algorithms().entries().size());
  for (const auto& [prefix, registry] : {std::pair("opticl ", &algorithms()), {"opticl simulate ", &simulators()}}) {
    for (const auto& entry : registry->entries()) {
      CHECK(list.out.has(entry.info.summary));
      const Outcome help = shell(folder, prefix + entry.info.name + " --help");
      CHECK(help.status == 0);
      CHECK(help.out.has("Example:\n  " + (prefix + entry.info.name) + " " + entry.info.example));
      for (const ParameterInfo& parameter : entry.info.parameters)
        CHECK((parameter.kind == Kind::scene || help.out.has("--" + parameter.name)));
    }
  }
}

TEST_CASE("every case of verify passes") {
  const Outcome run = shell(Scratch(), "opticl verify");
  CHECK_MESSAGE(run.status == 0, run.out);
}
