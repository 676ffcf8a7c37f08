#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <opticl/io.hpp>

#include "pipeline/dispatcher.hpp"
#include "support/support.hpp"

using namespace opticl;
using namespace opticl::test;
using nlohmann::json;

namespace {

struct Batch : Scratch {
  static constexpr int count = 12;
  Batch() {
    for (int i = 0; i < count; ++i)
      io::write(*this / ("in/frame " + std::to_string(i) + ".npy"),
                {random_array(DType::uint8, {i == 7 ? 20 : 30, 40}, i + 1)});
  }
  json run(const std::string& line, int status = 0) const {
    const Outcome outcome = shell(*this, line + " --json");
    REQUIRE_MESSAGE(outcome.status == status, outcome.err);
    return json::parse(outcome.out);
  }
};

}  // namespace

TEST_CASE("a batch equals single runs, goes on past a bad item, and resumes") {
  const Batch batch;
  put(batch / "in/frame 3.npy", "broken");
  const json first = batch.run("opticl blur --each in -o 'out/{name}.npy'", 1);
  CHECK((first["done"] == 11 && first["failed"] == 1 && first["items"][3]["status"] == "failed"));
  CHECK(shell(batch,
              "for i in 2 7 8 11; do opticl blur \"in/frame $i.npy\" -o one.npy && cmp one.npy \"out/frame $i.npy\" || "
              "exit 1; done")
            .status == 0);
  put(batch / "list.txt", "\xef\xbb\xbf# frames\r\nin/frame 1.npy\r\n\r\n\"in/frame 2.npy\"\r\n");
  const json second = batch.run("rm 'out/frame 2.npy'; opticl blur --each list.txt --resume -o 'out/{name}.npy'");
  CHECK((second["done"] == 1 && second["skipped"] == 1));
}

TEST_CASE("outputs that collide or replace an input are refused, and a full disk leaves no partial file") {
  const Batch batch;
  CHECK(shell(batch, "opticl blur --each in -o out.npy").err.has("would both be saved as out.npy"));
  CHECK(shell(batch, "opticl blur --each in -o 'in/{name}.npy'").err.has("is an input"));
  batch.run("opticl blur --each in");
  CHECK(
      shell(
          batch,
          "ulimit -f 2; opticl blur --each in -o 'out/{name}.npy' -q 2>&1 | grep -c 'could not be written'; ls -A out")
          .out == "12\n");
}

TEST_CASE("devices share a batch, and one that cannot open leaves it to the others") {
  const Batch batch;
  const Path driver = faulty_driver();
  if (driver.empty()) return;
  const json result = batch.run(with_driver(driver) +
                                "POCL_DEVICES='basic pthread' opticl blur --each in --device all -o 'out/{name}.npy'");
  CHECK(result["done"] == Batch::count);
}

TEST_CASE("an item that a device fails at goes to another, and fails only when all have") {
  using Verdict = WorkSource::Verdict;
  std::map<int, Verdict> settled;
  Dispatcher dispatcher({0, 1}, 2, [&](int item, Verdict verdict, const std::string&) { settled[item] = verdict; });
  CHECK((dispatcher.take(0) == 0 && dispatcher.take(0) == 1 && dispatcher.take(1) == WorkSource::later));
  for (const int item : {0, 1}) dispatcher.finish(0, item, Verdict::device_failed, "lost");
  CHECK((settled.empty() && dispatcher.take(0) == WorkSource::later));
  dispatcher.finish(1, dispatcher.take(1), Verdict::done, "");
  dispatcher.finish(1, dispatcher.take(1), Verdict::device_failed, "too large");
  CHECK(settled == std::map<int, Verdict>{{0, Verdict::done}, {1, Verdict::device_failed}});
  CHECK(dispatcher.take(0) == WorkSource::never);
}

TEST_CASE("two MPI ranks give the outputs of one process, and one summary") {
  const Batch batch;
  if (!std::filesystem::exists(build_folder() / "libopticl-mpi.so")) return skip("this build has no MPI");
  batch.run("opticl blur --each in -o 'one/{name}.npy'");
  const json result = batch.run(
      "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader -n 2 opticl blur --each in -o 'two/{name}.npy'");
  CHECK((result["ranks"] == 2 && result["done"] == Batch::count));
  CHECK(shell(batch, "diff -r -x .made-by-opticl one two").status == 0);
}
