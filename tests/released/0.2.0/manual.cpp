// The C++ that the manual of 0.2.0 shows or names, and nothing else. It runs beside a light field in views/.
#include <cstdio>
#include <opticl/batch.hpp>
#include <opticl/conveyor.hpp>
#include <opticl/lightfield.hpp>
#include <opticl/pipeline.hpp>
#include <opticl/stream.hpp>
#include <opticl/strips.hpp>

using namespace opticl;

namespace {

void expect(bool holds, const char* what) {
  if (!holds) throw Error(what);
}

void run_jobs() {
  const job::Job depth("depth", {.parameters = {{"disparities", "-2:2"}}, .outputs = {"confidence"}});
  const job::Result result = job::run(depth, {"views/"});
  io::write("confidence.tif", result["confidence"]);
  expect(std::filesystem::exists("confidence.tif"), "a job");

  job::Runner runner(job::Job("blur"), job::Processor());
  expect(runner.run({"confidence.tif"}).warnings.empty(), "a runner");

  const job::Job blur_each("blur", {.targets = {{"", io::Path("blurred/{name}.npy")}}});
  expect(job::run_batch(blur_each, {"views"}).items.size() == 9, "a batch");

  io::Writer writer;
  job::Stream stream(runner, {"views"}, {}, writer);
  int frames = 0;
  while (stream.next()) ++frames;
  expect(frames == 9, "a stream");
}

void run_classes() {
  const HostArray views = io::read_light_field({"views"}).array;
  FocalStack refocus(Device::open(), views.spec(), {.disparities = Sweep{-1, 1, 9}});
  io::write("stack.npy", {refocus.run({views})[0], Kind::planes});

  const Device& device = refocus.device();
  const HostArray stack = device.pinned(refocus.outputs()[0]);
  refocus.run({views}, {stack});
  expect(stack.shape()[0] == 9 && refocus.warnings().empty() && !refocus.report().empty(), "a class");

  const DeviceArray on_device = device.put(views);
  const DeviceArray planes = device.allocate(stack.spec());
  refocus.enqueue({on_device}, {planes});
  device.finish();
  refocus.check();

  Conveyor conveyor(refocus, 2);
  conveyor.push({views});
  expect(!conveyor.pop().empty(), "the conveyor");
  expect(algorithms().find("focal-stack").info.name == "focal-stack", "the registry");
}

void meet_a_refusal() {
  try {
    job::run(job::Job("blur", {.parameters = {{"sigma", "-1"}}}), {"confidence.tif"});
  } catch (const InputError& error) {
    return expect(error.parameter() == "sigma", "the parameter of a refusal");
  }
  expect(false, "a refusal");
}

}  // namespace

int main() try {
  run_jobs();
  run_classes();
  meet_a_refusal();
} catch (const std::exception& error) {
  std::fprintf(stderr, "What the manual of 0.2.0 shows has broken: %s\n", error.what());
  return 1;
}
