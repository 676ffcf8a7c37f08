#include <nlohmann/json.hpp>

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
