#include <opticl/timeline.hpp>
#include <opticl/tuning.hpp>

#include "runtime/driver_advice.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

TEST_CASE("devices are chosen by index, type or name, the fastest first") {
  const Variable unset("OPTICL_DEVICE", "");
  const Discovery found{
      {{.index = 0, .type = DeviceType::cpu, .name = "Xeon", .compute_units = 256, .clock_mhz = 3000},
       {.index = 1,
        .type = DeviceType::gpu,
        .name = "Iris",
        .compute_units = 96,
        .clock_mhz = 1300,
        .shares_host_memory = true},
       {.index = 2, .type = DeviceType::gpu, .name = "RTX 3060", .compute_units = 28, .clock_mhz = 1700},
       {.index = 3, .type = DeviceType::gpu, .name = "RTX 4090", .compute_units = 128, .clock_mhz = 2500}}};
  const auto chosen = [&](const char* choice) {
    std::string indices;
    for (const DeviceInfo& each : found.select(choice)) indices += std::to_string(each.index);
    return indices;
  };
  CHECK(chosen("") == "3210");
  CHECK(chosen("all") == "3210");
  CHECK(chosen("GPU") == "3");
  CHECK(chosen("3060") == "2");
  CHECK(chosen("cpu, 1, xeon") == "01");
  CHECK(refusal([&] { chosen("7"); }).has("There are: 0 (Xeon), 1 (Iris)"));
  const Variable preferred("OPTICL_DEVICE", "iris");
  CHECK(chosen("") == "1");
}

TEST_CASE("tuning falls back from the device to its vendor to its type") {
  const std::string table = R"({"format": "opticl-tuning", "version": 1, "devices": [
      {"name": "h100", "values": {"a": 1}}, {"vendor": "NVIDIA", "values": {"a": 2, "b": 2}},
      {"type": "gpu", "values": {"a": 3, "b": 3, "c": 3}}, {"vendor": "AMD", "values": {"d": 4}}]})";
  const DeviceInfo card{.type = DeviceType::gpu, .name = "NVIDIA H100", .vendor = "NVIDIA Corporation"};
  CHECK(tuning_from(table, card) == Tuning{{"a", 1}, {"b", 2}, {"c", 3}});
  CHECK(refusal([&] { tuning_from(R"({"format": "opticl-tuning", "version": 99})", card); }).has("upgrade"));
  CHECK(refusal([&] { tuning_from("{", card); }).has("not a valid tuning table"));

  const Scratch folder;
  const Variable file("OPTICL_TUNING", folder / "mine.json");
  put(folder / "mine.json",
      "\xef\xbb\xbf"
      R"({"format": "opticl-tuning", "version": 1, "devices": [{"values": {"a": 5}}]})");
  CHECK(device_with({}).tuned("a", 9) == 5);
  CHECK(device_with({}).tuned("b", 9) == 9);
  put(folder / "mine.json", R"({"format": "opticl-tuning", "version": 1, "devices": [{"values": {"a": 0}}]})");
  CHECK(refusal([] { device_with({}); }).has("mine.json: a is 0"));
}

TEST_CASE("the pool reuses buffers and keeps to the limits") {
  const Device small = device_with({.memory_limit = 1000, .max_buffer_bytes = 800});
  for (int i = 0; i < 5; ++i) small.allocate(DType::float32, {150});
  CHECK(small.memory_use().allocations == 1);
  CHECK(small.memory_use().in_use == 0);
  const DeviceArray held = small.allocate(DType::uint8, {700});
  CHECK(failure([&] {
          small.allocate(DType::uint8, {900});
        }).has("needs 900 bytes, and the largest buffer is 800 bytes"));
  CHECK(failure([&] { small.allocate(DType::uint8, {400}); }).has("700 bytes of 1000 bytes are in use"));
}

TEST_CASE("three queues pass data along by events, and arrays outlive their device") {
  const HostArray input = random_array(DType::float32, {1 << 20});
  HostArray output;
  DeviceArray survivor;
  {
    const Device own = device_with({});
    const DeviceArray first = own.allocate(input.spec());
    survivor = own.allocate(input.spec());
    output = own.pinned(input.spec());
    own.compute().after(own.uploads().upload(input, first));
    own.compute().copy(first, survivor);
    own.downloads().after(own.compute().mark());
    own.downloads().wait(own.downloads().download(survivor, output));
  }
  CHECK(identical(output, input));
}

TEST_CASE("rows move between stacks of different heights") {
  Queue& queue = device().compute();
  const DeviceArray strip = device().allocate(DType::int32, {2, 2, 1});
  queue.upload(HostArray::of<int>({1, 2, 3, 4, 5, 6}, {2, 3, 1}), strip, {.axis = 1, .host_first = 1, .count = 2});
  const HostArray back(DType::int32, {2, 3, 1});
  queue.wait(queue.download(strip, back, {.axis = 1, .device_first = 1, .count = 1}));
  CHECK(doubles(back) == std::vector<double>{3, 0, 0, 6, 0, 0});
  CHECK(failure([&] { queue.download(strip, back, {.axis = 1, .count = 3}); }).has("3 rows cannot move"));
}

TEST_CASE("the timeline gets every command, in order, however many there are") {
  const auto timeline = std::make_shared<Timeline>();
  const Device profiled = device_with({timeline});
  const DeviceArray values = profiled.put(HostArray::of<float>({1}));
  const Kernel kernel = profiled.program("test/scale.cl", {{"FACTOR", -1.0}}).kernel("scale");
  for (int i = 0; i < 3001; ++i) profiled.compute().launch(kernel, {1}, values, values, 1);
  CHECK(profiled.compute().fetch(values).values<float>()[0] == -1);
  const auto totals = timeline->totals();
  const auto scale =
      std::find_if(totals.begin(), totals.end(), [](const auto& total) { return total.name == "scale"; });
  REQUIRE(scale != totals.end());
  CHECK(scale->calls == 3001);
  CHECK(totals.back().name == "download");
  CHECK(totals.back().bytes == 4);
}

TEST_CASE("advice on drivers is for the cards that are there, or for all makers where none is known") {
  const std::string for_amd = joined(driver_advice({0x1002, 0x1234}));
  CHECK(for_amd.find("amd.com") != std::string::npos);
  CHECK(for_amd.find("NVIDIA") == std::string::npos);
  CHECK(driver_advice({0x1234}).size() == 4);
}
