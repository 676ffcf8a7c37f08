#include <clocale>
#include <locale>
#include <opticl/timeline.hpp>
#include <thread>

#include "runtime/disk_cache.hpp"
#include "runtime/source.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;

namespace {

float three_times(const Device& where, double factor) {
  const DeviceArray out = where.allocate(DType::float32, {1});
  const Kernel kernel = where.program("test/scale.cl", {{"FACTOR", factor}}).kernel("scale");
  where.compute().launch(kernel, {1}, where.put(HostArray::of<float>({3})), out, 1);
  return where.compute().fetch(out).values<float>()[0];
}

/// How many programs a new context had to compile to get the right answer.
int compilations() {
  const auto timeline = std::make_shared<Timeline>();
  CHECK(three_times(device_with({timeline}), 0.5) == 1.5);
  const auto spans = timeline->spans();
  return static_cast<int>(
      std::count_if(spans.begin(), spans.end(), [](const auto& span) { return span.category == "compile"; }));
}

}  // namespace

TEST_CASE("each set of macros gets its own build") {
  CHECK(three_times(device(), 0.5) == 1.5);
  CHECK(three_times(device(), -2) == -6);
}

TEST_CASE("compiler errors give the true file and line") {
  const auto log = [](const char* macro) {
    return failure([&] { device().program("test/scale.cl", {{"FACTOR", 1}, {macro, 1}}); });
  };
  CHECK(log("BREAK_MAIN").has("test/scale.cl:10:"));
  CHECK(log("BREAK_INCLUDED").has("test/factor.cl:3:"));
  CHECK(three_times(device(), 0.5) == 1.5);
}

TEST_CASE("the log of a compiler that ignores #line is corrected") {
  const std::string source = assemble_source("test/scale.cl", {{"A", 1}, {"B", 1}});
  CHECK(with_true_lines("<kernel>:23:29: a\n<kernel>:7:12: b", source) ==
        "test/scale.cl:10:29: a\ntest/factor.cl:3:12: b");
}

TEST_CASE("a locale with a decimal comma does not reach the kernels") {
  const Scratch folder;
  put(folder / "comma", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
  shell(folder, "localedef -c -i ./comma ./built");
  const Variable path("LOCPATH", folder.path());
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const std::locale old = std::locale::global(std::locale(std::locale(), new Comma));
  if (!std::setlocale(LC_NUMERIC, "built")) MESSAGE("skipped for C's locale: localedef cannot build one here");
  CHECK(Macro(0.25).text == "(2.500000000e-01f)");
  CHECK(three_times(device(), 0.25) == 0.75);
  std::locale::global(old);
}

TEST_CASE("a second run hits the cache, and a damaged entry is rebuilt") {
  const Scratch folder;
  const Variable cache("OPTICL_CACHE_DIR", folder.path());
  CHECK(compilations() == 1);
  CHECK(compilations() == 0);
  REQUIRE(folder.names().size() == 1);
  const Path entry = folder / folder.names()[0];
  const std::string whole = contents(entry);
  std::string flipped = whole;
  flipped[whole.size() - 20] ^= 1;
  for (const std::string& damaged : {flipped, whole.substr(0, whole.size() / 2), std::string()}) {
    put(entry, damaged);
    CHECK(compilations() == 1);
    CHECK(compilations() == 0);
  }
}

TEST_CASE("another driver version misses the cache") {
  const Scratch folder;
  const Variable cache("OPTICL_CACHE_DIR", folder.path());
  DeviceInfo updated = device().info();
  updated.driver_version += ".1";
  CHECK(three_times(device_with({}), 0.5) == three_times(Device(updated), 0.5));
  CHECK(folder.names().size() == 2);
}

TEST_CASE("a cache that is off or cannot be written only costs time") {
  for (const char* place : {"off", "/dev/null/cache"}) {
    const Variable cache("OPTICL_CACHE_DIR", place);
    CHECK(compilations() + compilations() == 2);
  }
}

TEST_CASE("readers never see a half-written entry") {
  const Scratch folder;
  const DiskCache cache(folder.path());
  cache.store("key", std::string(100'000, 'a'));
  std::atomic<int> bad = 0;
  {
    std::vector<std::jthread> writers;
    for (const char letter : {'b', 'c', 'd'}) {
      writers.emplace_back([&, letter] {
        for (int i = 0; i < 30; ++i) {
          cache.store("key", std::string(100'000, letter));
          const std::string value = cache.load("key").value_or("?");
          bad += value != std::string(100'000, value[0]);
        }
      });
    }
  }
  CHECK(bad == 0);
  CHECK(folder.names().size() == 1);
  CHECK(!cache.load("other key"));
}

TEST_CASE("work-groups shrink to what the device allows") {
  const Device small = device_with({.max_group_size = 32});
  const Extent group = small.program("test/scale.cl", {{"FACTOR", 0.5}}).kernel("scale", {16, 16, 4}).group();
  CHECK(std::tuple(group.x, group.y, group.z) == std::tuple(16, 2, 1));
  CHECK(small.group_size("none") == 32);
}

TEST_CASE("programs that compile together give the same results, and their errors come by the end of the plan") {
  const Device parallel = device_with({.tuning = {{"compile.threads", 2}}});
  const std::array factors{0.5, -2.0, 0.25, 0.5};
  compile_together([&] {
    for (const double factor : factors) parallel.program("test/scale.cl", {{"FACTOR", factor}});
    for (const double factor : factors) CHECK(three_times(parallel, factor) == 3 * factor);
  });
  const auto error_of = [&](const Macros& macros, const char* name) {
    bool went_on = false;
    auto error = failure([&] {
      compile_together([&] {
        parallel.program("test/scale.cl", macros).kernel(name);
        went_on = true;
      });
    });
    CHECK(went_on);
    return error;
  };
  CHECK(error_of({{"FACTOR", 1}, {"BREAK_MAIN", 1}}, "scale").has("test/scale.cl:10:"));
  CHECK(error_of({{"FACTOR", 0.5}}, "missing").has("missing"));
}

TEST_CASE("an understudy compiles for its device, and neither speaks nor launches") {
  const Variable cache("OPTICL_CACHE_DIR", "off");
  int notes = 0;
  const auto timeline = std::make_shared<Timeline>();
  const Device whole = device_with({.timeline = timeline, .on_note = [&](const std::string&) { ++notes; }});
  CHECK_THROWS_AS(three_times(whole.understudy(), 0.5), Cancelled);
  CHECK(three_times(whole, 0.5) == 1.5);
  CHECK(std::ranges::count(timeline->spans(), "compile", &Timeline::Span::category) == 1);
  CHECK(notes == 0);
}
