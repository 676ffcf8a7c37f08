#include <nlohmann/json.hpp>

#include <opticl/tuning.hpp>

#include "platform/system.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;
namespace fs = std::filesystem;

namespace {

const std::string small_job = "opticl simulate lightfield --views 2 --size 8 -o ";
const std::string own_drivers =
    "mkdir -p vendors; unset OCL_ICD_FILENAMES OPTICL_DEVICE; export OCL_ICD_VENDORS=$PWD/vendors; ";

}  // namespace

TEST_CASE("devices lists the limits") {
  const Outcome run = shell(Scratch(), "opticl devices --json");
  REQUIRE(run.status == 0);
  const auto listed = nlohmann::json::parse(run.out)["devices"][device().info().index];
  CHECK(listed["name"] == device().info().name);
  CHECK(listed["max_group_size"] == device().info().max_group_size);
}

TEST_CASE("with no platform there is advice") {
  const Scratch folder;
  for (const std::string& command : {std::string("opticl devices"), small_job + "a.npy"}) {
    const Outcome run = shell(folder, own_drivers + command);
    CHECK(run.status == 1);
    CHECK(run.err.has("pocl-opencl-icd"));
  }
  CHECK(nlohmann::json::parse(shell(folder, own_drivers + "opticl devices --json").out)["devices"].empty());
}

TEST_CASE("an empty platform, broken devices and an unregistered NVIDIA library are explained") {
  const Path driver = faulty_driver();
  if (driver.empty()) return;
  const Scratch folder;
  fs::create_symlink(driver, folder / "libnvidia-opencl.so.1");
  CHECK(shell(folder, own_drivers + "LD_LIBRARY_PATH=.:$LD_LIBRARY_PATH opticl devices")
            .err.has("echo libnvidia-opencl.so.1 >"));

  put(folder / "vendors/faulty.icd", driver.string());
  CHECK(shell(folder, own_drivers + "FAULTY_DRIVER_EMPTY=1 opticl devices").err.has("no OpenCL device was found"));
  CHECK(shell(folder, own_drivers + "opticl devices").out.has("Left out a device of Faulty"));
  const Outcome alone = shell(folder, own_drivers + small_job + "a.npy");
  CHECK(alone.status == 1);
  CHECK(alone.err.has("Locked GPU: opening it: the device is not available"));
  const Outcome beside =
      shell(folder, "cp ${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}/*.icd vendors; " + own_drivers + small_job + "a.npy");
  CHECK(beside.status == 0);
  CHECK(fs::exists(folder / "a.npy"));
}

TEST_CASE("without a writable home, runs share a temporary cache, even at the same time") {
  const Scratch folder;
  const std::string homeless =
      "unset OPTICL_CACHE_DIR XDG_CACHE_HOME POCL_CACHE_DIR; export HOME=/dev/null/home TMPDIR=$PWD; ";
  const Outcome together =
      shell(folder, homeless + small_job + "a.npy & " + small_job + "b.npy & " + small_job + "c.npy; wait");
  CHECK(together.err.has("compiling"));
  const Outcome later = shell(folder, homeless + small_job + "d.npy");
  CHECK(later.status == 0);
  CHECK(later.err.find("compiling") == std::string::npos);
  for (const char* name : {"a.npy", "b.npy", "c.npy"}) CHECK(contents(folder / name) == contents(folder / "d.npy"));
}

TEST_CASE("copies of the command compile for it, and it compiles by itself where they fail") {
  if (usable_cores() < 2 || device().info().memory_bytes < std::int64_t{4} << 30) {
    MESSAGE("skipped: no copy is started with one core or under 4 GiB");
    return;
  }
  const Scratch folder;
  put(folder / "t.json", R"({"format": "opticl-tuning", "version": 1,
                             "devices": [{"values": {"compile.threads": 2, "compile.processes": 2}}]})");
  const std::string match = " match l.npy r.npy --disparities 0:15 --profile -o ";
  REQUIRE(shell(folder, "opticl simulate stereo --size 48 --disparities 0:15 -o l.npy --save right=r.npy; opticl" +
                            match + "plain.npy")
              .status == 0);
  const std::string cold = "export OPTICL_CACHE_DIR=off OPTICL_TUNING=t.json; ";
  CHECK(shell(folder, cold + "opticl" + match + "helped.npy").err.has("in a copy"));
  CHECK(contents(folder / "helped.npy") == contents(folder / "plain.npy"));
  // Started in this way, the program's copy is the bare loader.
  CHECK(shell(folder, cold + "ld.so $(command -v opticl)" + match + "alone.npy").err.has("in a copy"));
  CHECK(contents(folder / "alone.npy") == contents(folder / "plain.npy"));
}

TEST_CASE("a file-size limit is a plain error, even under a driver that takes its signal over") {
  const Path driver = faulty_driver();
  if (driver.empty()) return;
  const Scratch folder;
  const std::string job = "opticl simulate lightfield --views 16 --size 128 -o a.npy";
  REQUIRE(shell(folder, job + " && rm a.npy").status == 0);
  const Outcome run = shell(folder, with_driver(driver) + "ulimit -f 8000; " + job);
  CHECK(run.status == 1);
  CHECK(run.err.has("a.npy: it could not be written"));
  CHECK(folder.names() == std::vector<std::string>{"v"});
}

namespace {

/// The start of a command whose devices pose as that card.
std::string posing_as(const std::string& card) {
  return "OPTICL_CACHE_DIR=cache LD_PRELOAD=$(dirname $(command -v opticl))/libopticl-meddler.so MEDDLER_POSE=" + card +
         " opticl ";
}

}  // namespace

TEST_CASE("fast paths follow the compute capability, and give way to their twins where they do not compile") {
  if (device().info().type != DeviceType::cpu) return;
  const Scratch folder;
  const std::string match = "match left.png right.png --disparities 0:15 -o ";
  REQUIRE(shell(folder, "opticl simulate stereo --size 32x48 --disparities 0:15 -o left.png --save right=right.png")
              .status == 0);
  REQUIRE(shell(folder, "opticl " + match + "plain.npy").status == 0);

  const Outcome old_card = shell(folder, posing_as("p100") + match + "old.npy && cmp plain.npy old.npy");
  CHECK((old_card.status == 0 && !old_card.err.has("fast path")));

  // A CPU's compiler cannot build NVIDIA's instructions.
  const std::string on_new_card = posing_as("rtx3060") + match + "new.npy && cmp plain.npy new.npy";
  const Outcome first = shell(folder, on_new_card);
  CHECK((first.status == 0 && first.err.has("cannot compile a fast path")));
  const Outcome second = shell(folder, on_new_card);
  CHECK((second.status == 0 && !second.err.has("fast path")));
}

TEST_CASE("an AMD card is known by its board and by its architecture") {
  const Scratch folder;
  const Outcome listed = shell(folder, posing_as("radeon") + "devices");
  CHECK((listed.out.has("Radeon RX 7900 XTX (gfx1100)") && listed.out.has("96 compute units")));
  for (const char* choice : {"radeon", "7900", "gfx1100"})
    CHECK(shell(folder, posing_as("radeon") + "verify stages --device " + choice).out.has("7900 XTX"));

  const std::string table = R"json({"format": "opticl-tuning", "version": 1, "devices": [
      {"name": "Radeon RX 7900 XTX (gfx1100)", "values": {"a": 2}},
      {"name": "gfx1100", "values": {"a": 1, "b": 1}}]})json";
  CHECK(tuning_from(table, {.name = "Radeon RX 7900 XTX (gfx1100)"}) == Tuning{{"a", 2}, {"b", 1}});
  CHECK(tuning_from(table, {.name = "Radeon RX 7900 GRE (gfx1100)"}) == Tuning{{"a", 1}, {"b", 1}});
}

TEST_CASE("an Arc counts its compute units as others do, and keeps pinned memory on the host") {
  const Scratch folder;
  CHECK(shell(folder, posing_as("arc") + "devices").out.has("64 compute units"));
  put(folder / "a.pgm", "P2 2 2 255 1 2 3 4\n");
  const std::string batch = "crop --each a.pgm -o 'out/{name}.npy' -q && grep pinned log | sort -u && rm log";
  CHECK(shell(folder, "MEDDLER_LOG=log " + posing_as("arc") + batch).out == "pinned on the host\n");
  CHECK(shell(folder, "MEDDLER_LOG=log " + posing_as("radeon") + batch).out == "pinned\n");
}
