// Runs an algorithm tile by tile, on several devices and ranks, into files that are written as the tiles come.
#include <fmt/format.h>

#include <future>
#include <opticl/fail.hpp>

#include "algorithms/interface/tile_crew.hpp"
#include "data/digest.hpp"
#include "job/assembly.hpp"
#include "job/fingerprint.hpp"
#include "job/ranks.hpp"
#include "job/tile_store.hpp"

namespace opticl::job {
namespace {

/// Rank 0 waits until all the others have done their shares, or failed to.
void meet_ranks(const io::MpiModule::Place& place) {
  if (place.ranks == 1) return;
  if (place.rank > 0) io::mpi().send(0, "done");
  for (int others = place.rank == 0 ? place.ranks - 1 : 0; others > 0; --others) io::mpi().receive();
  io::mpi().stop();
}

std::vector<Processor> processors_for(const Execution& how, const Team& team) {
  if (how.processor) return {*how.processor};
  DeviceOptions quiet = how.sharing.device_options;
  quiet.on_progress = nullptr;
  std::vector<Processor> all;
  for (const DeviceInfo& device : devices_for(how.sharing, team.launched()))
    all.emplace_back(device, all.empty() ? how.sharing.device_options : quiet);
  return all;
}

class TiledRun {
 public:
  /// `work` is the fingerprint of the job and its inputs.
  TiledRun(const Job& job, const Loaded& loaded, std::vector<Processor> processors, const std::string& work)
      : job_(job),
        loaded_(loaded),
        processors_(std::move(processors)),
        algorithm_(concerning(loaded.name, [&] { return plan_algorithm(job, loaded, device()); })),
        tiled_(dynamic_cast<Tiled&>(*algorithm_)),
        store_(first_target().string() + ".tiles", work + tiled_.signature()) {}

  const Device& device() const { return processors_[0].device(); }
  bool stores() const { return tiled_.tile_count() > 1 && first_target() != "-"; }

  /// Of every `step`th tile from `first` on. A damaged one is missing too.
  std::vector<int> missing(bool finds_stored, int first = 0, int step = 1) const {
    std::vector<int> tiles;
    for (int tile = first; tile < tiled_.tile_count(); tile += step) {
      if (!finds_stored || !stores() || !store_.load(tile)) tiles.push_back(tile);
    }
    return tiles;
  }

  void store(const std::vector<int>& tiles) const {
    TileCrew crew(tiled_, devices(), tiles);
    for (const int tile : tiles) store_.save(tile, crew.next());
  }

  /// Makes the tiles that are wanted, and takes the others from the store.
  Result assemble(const std::vector<int>& wanted, bool keeps_values) const {
    io::Writer writer;
    writer.protect(job_.files());
    writer.protect(loaded_.files);
    std::optional<TileCrew> crew(std::in_place, tiled_, devices(), wanted);
    Assembly assembly(job_, *algorithm_, keeps_values, writer);
    for (int tile = 0; tile < tiled_.tile_count(); ++tile) {
      const bool is_new = std::ranges::binary_search(wanted, tile);
      const std::optional<TileResult> result = is_new ? crew->next() : store_.load(tile);
      if (!result) fail("a stored tile changed during the run; `resume` makes it again");
      add(tile, *result, is_new && stores(), assembly);
    }
    for (int tile = 0; tile < tiled_.tile_count(); ++tile) {
      if (const TileResult late = tiled_.late_pieces(tile); !late.pieces.empty()) assembly.add(late);
    }
    // The workers give their memory back while the files are closed.
    const auto leaving = std::async(std::launch::async, [&] { crew.reset(); });
    Result result = checked_result(assembly.arrays());
    const Timeline::Scope scope(device().timeline(), "write", "files");
    assembly.finish(result, writer);
    writer.commit();
    store_.clear();
    leaving.wait();
    for (const Device& each : devices()) each.finish();
    return result;
  }

  int tile_count() const { return tiled_.tile_count(); }

 private:
  io::Path first_target() const { return job_.request().targets[0].destination.pattern(); }

  std::vector<Device> devices() const {
    std::vector<Device> all;
    for (const Processor& processor : processors_) all.push_back(processor.device());
    return all;
  }

  void add(int tile, const TileResult& result, bool to_store, Assembly& assembly) const {
    const Timeline::Scope scope(device().timeline(), "write", "files");
    auto saving = std::async(std::launch::async, [&] {
      if (to_store) store_.save(tile, result);
    });
    tiled_.absorb(tile, result);
    assembly.add(result);
    saving.get();
    device().progress("tiles", tile + 1, tile_count());
  }

  Result checked_result(const HostArrays& arrays) const try {
    std::vector<std::string> doubts;
    for (const Processor& processor : processors_)
      std::ranges::copy(verification_warnings(job_.info(), processor), std::back_inserter(doubts));
    concerning(loaded_.name, [&] { algorithm_->check(); });
    std::ranges::copy(algorithm_->warnings(), std::back_inserter(doubts));
    return result_of(job_, loaded_, *algorithm_, arrays, algorithm_->report(), doubts);
  } catch (const InputError&) {
    store_.clear();
    throw;
  }

  const Job& job_;
  const Loaded& loaded_;
  std::vector<Processor> processors_;
  std::unique_ptr<Algorithm> algorithm_;
  Tiled& tiled_;
  TileStore store_;
};

}  // namespace

std::optional<Result> run_tiles(const Job& job, const Inputs& inputs, const Execution& how) {
  job.check_targets();
  Timeline* const timeline = (how.processor ? how.processor->options() : how.sharing.device_options).timeline.get();
  // Made first so that it ends last, and covers giving the devices back.
  std::optional<Timeline::Scope> closing;
  Team team;
  auto opening = std::async(std::launch::async, processors_for, std::cref(how), team);
  const Loaded loaded = load(job, inputs, {}, timeline);
  const std::string work = fingerprint(job, inputs, loaded.files);
  const io::Path first_target = io::resolved(job.request().targets[0].destination.pattern());
  team.agree_on(Digest().add_field(work).add_field(first_target.string()).text(), first_target.parent_path());
  if (!team.takes(0)) return {};
  const io::MpiModule::Place place = team.sharing();
  std::shared_ptr<void> meeting(nullptr, [&](void*) { meet_ranks(place); });

  const std::vector<Processor> processors = opening.get();
  processors[0].device();
  // GDAL loads while the device plans. A driver that is still loading would wait for it.
  const auto gdal = std::async(std::launch::async, [] { io::resolve_crs("EPSG:32631"); });
  const TiledRun run(job, loaded, processors, work);
  const bool resume = how.sharing.resume;
  const bool shared = place.ranks > 1 && run.stores();
  if (shared) run.store(run.missing(resume, place.rank, place.ranks));
  meeting.reset();
  if (place.rank > 0) return {};

  const std::vector<int> wanted = run.missing(shared || resume);
  if (resume && !shared)
    run.device().note(
        fmt::format("{} of {} tiles are done already", run.tile_count() - std::ssize(wanted), run.tile_count()));
  Result result = run.assemble(wanted, how.keeps_values);
  closing.emplace(timeline, "close devices", "setup");
  return result;
}

}  // namespace opticl::job
