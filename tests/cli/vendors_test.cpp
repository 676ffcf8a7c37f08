#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;
using nlohmann::json;

namespace {

/// Puts a changed copy of a kernel where OPTICL_KERNEL_DIR=k finds it.
void spoil(const Scratch& folder, const std::string& file, const std::string& right, const std::string& wrong) {
  std::string source = contents(project_file("kernels_cl/" + file));
  REQUIRE(source.find(right) != source.npos);
  std::filesystem::create_directories((folder / "k" / file).parent_path());
  put(folder / "k" / file, source.replace(source.find(right), right.size(), wrong));
}

void put_results(const Path& path, const std::string& device, const std::vector<double>& times,
                 const std::string& work = "w") {
  json results{{"format", "opticl-bench"}, {"version", 1}, {"device", {{"name", device}}}};
  for (const double time : times)
    results["cases"].push_back({{"name", "case" + std::to_string(results["cases"].size())},
                                {"work", work},
                                {"passed", time > 0},
                                {"device_ms", time},
                                {"device_spread_ms", 0.1}});
  put(path, results.dump());
}

}  // namespace

TEST_CASE("a report holds checks and times, and compare says that the checks passed") {
  const Scratch folder;
  REQUIRE(shell(folder, "opticl report hull --size tiny").status == 0);
  const Outcome run = shell(folder, "opticl compare opticl-report.json opticl-report.json -o both.md");
  CHECK(run.status == 0);
  CHECK(contents(folder / "both.md").find("verify passed") != std::string::npos);
}

TEST_CASE("verify fails when a kernel is wrong, and names it") {
  const Scratch folder;
  spoil(folder, "radon/lines.cl", "x < width &&", "x + 1 < width &&");
  const Outcome run = shell(folder, "OPTICL_CACHE_DIR=c OPTICL_KERNEL_DIR=k opticl verify radon lenslet");
  CHECK(run.status == 1);
  CHECK((run.out.has("radon                  FAIL") && run.out.has("lenslet                pass")));
  put(folder / "a.pgm", "P2 2 2 255 1 2 3 4\n");
  const std::string radon = "OPTICL_CACHE_DIR=c opticl radon a.pgm --strict";
  CHECK(shell(folder, radon).err.has("'opticl verify' failed at radon"));
  CHECK(shell(folder, "OPTICL_CACHE_DIR=c opticl verify radon && " + radon).status == 0);
  CHECK(shell(folder, "for i in 1 2; do OPTICL_CACHE_DIR=new opticl crop a.pgm; done 2>&1 | grep -c 'opticl verify'")
            .out == "1\n");
}

TEST_CASE("tune rejects variants that are wrong, keeps other devices' entries, and later runs read its table") {
  const Scratch folder;
  spoil(folder, "hull/chains.cl", "as_int2((long)count)", "as_int2((long)count + (GROUP == 128))");
  put(folder / "t.json",
      R"({"format": "opticl-tuning", "version": 1, "devices": [{"name": "Another", "values": {"hull.group": 8}}]})");
  const Outcome run = shell(folder, "OPTICL_KERNEL_DIR=k opticl tune hull --size tiny -o t.json --json");
  REQUIRE(run.status == 0);
  CHECK(json::parse(run.out)["devices"][0]["cases"][0]["rejected"] == 1);
  json table = json::parse(contents(folder / "t.json"));
  CHECK((table["devices"][0]["name"] == "Another" && table["devices"][1]["name"] == device().info().name));
  CHECK(table["devices"][1]["values"]["hull.chains"] != 128);
  table["devices"][1]["values"]["hull.chains"] = 128;
  std::filesystem::create_directory(folder / "opticl");
  put(folder / "opticl/tuning.json", table.dump());
  CHECK(shell(folder, "XDG_CONFIG_HOME=$PWD OPTICL_CACHE_DIR=c OPTICL_KERNEL_DIR=k opticl verify hull").status == 1);
}

TEST_CASE("bench saves versioned JSON and CSV, which compare reads") {
  const Scratch folder;
  REQUIRE(shell(folder, "opticl bench hull saliency --size tiny --repeats 3 -o a.json -o a.csv").status == 0);
  const json results = json::parse(contents(folder / "a.json")), hull = results["cases"][0];
  CHECK((results["version"] == 1 && results["device"]["name"] == device().info().name &&
         results["device"]["launch_us"] > 0));
  CHECK((hull["passed"] == true && hull["launches"] == 3 && hull["kernel_ms"] > 0 &&
         hull["host_to_host_p99_ms"] >= hull["host_to_host_ms"]));
  CHECK(std::ranges::count(contents(folder / "a.csv"), '\n') == 3);
  CHECK(shell(folder, "opticl compare a.json a.json --metric host --threshold 0").out.has("within the spread"));
}

TEST_CASE("compare ranks like work, flags failures, escapes names and catches regressions") {
  const Scratch folder;
  put_results(folder / "a.json", "A", {10, 10, 10, 10});
  put_results(folder / "b.json", "<script>|B", {5, 10.1, 12, 0});
  put_results(folder / "c.json", "C", {5, 10.1, 12, 10});
  put_results(folder / "d.json", "D", {1, 1}, "less");
  const Outcome run = shell(folder, "opticl compare a.json b.json -o c.md -o c.html");
  for (const Text& page : {run.out, Text{contents(folder / "c.md")}, Text{contents(folder / "c.html")}}) {
    CHECK((page.has("5 ms, 2.00x faster") && page.has("10.1 ms, within the spread") && page.has("1.20x slower") &&
           page.has("FAILED")));
  }
  CHECK(!Text{contents(folder / "c.html") + contents(folder / "c.md")}.has("<script"));
  CHECK(shell(folder, "opticl compare a.json c.json --threshold 25").status == 0);
  CHECK(shell(folder, "opticl compare a.json c.json --threshold 15").err.has("case2"));
  CHECK(shell(folder, "opticl compare a.json b.json --threshold 25").status == 1);
  CHECK(shell(folder, "opticl compare a.json d.json").err.has("timed different work"));
}
