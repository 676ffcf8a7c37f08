// Runs an algorithm tile by tile, on several devices and ranks, into files that are written as the tiles come.
#include <fmt/format.h>

#include <future>
#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "job/ranks.hpp"
#include "job/state.hpp"
#include "job/tile_store.hpp"
#include "algorithms/interface/tile_crew.hpp"

namespace opticl::job {
namespace {

/// All that the tiles depend on: the plan, the parameters, the outputs, and the files as they are now.
std::string key_of(const Job& job, const Loaded& loaded, const Algorithm& algorithm, const Tiled& tiled) {
  std::string key = job.info().name + tiled.signature();
  for (const auto& [name, value] : job.request().parameters) key += fmt::format("|{}={}", name, value.name());
  for (const ArraySpec& spec : algorithm.outputs()) key += "|" + to_string(spec);
  for (const auto* files : {&job.files(), &loaded.files}) {
    for (const io::Path& file : *files) {
      std::error_code ignored;
      if (is_regular_file(file, ignored))
        key += fmt::format("|{} {}", file_size(file), last_write_time(file).time_since_epoch().count());
    }
  }
  return key;
}

/// Puts the pieces of each output into its GeoTIFFs, and into an array if anything else needs that.
class Assembly {
 public:
  Assembly(const Job& job, const Algorithm& algorithm, io::Writer& writer)
      : job_(job), arrays_(algorithm.outputs().size()), lists_(arrays_.size()) {
    for (const Target& target : job.request().targets) {
      const std::vector<std::string> parts = job.state().parts_of(target);
      const Kind kind = job.state().kind_of(target);
      const bool in_pieces = OPTICL_WITH_GDAL && parts.size() == 1 && !target.destination.is_numbered() &&
                             (kind == Kind::map || kind == Kind::image) &&
                             io::exact_writer(io::extension_of(target.destination.path())) == io::write_tiff;
      if (!in_pieces) others_.push_back(target);
      for (const std::string& part : parts) {
        const int output = job.info().output_index(part);
        const ArraySpec& spec = algorithm.outputs()[output];
        if (in_pieces)
          files_.emplace_back(output,
                              writer.add_in_pieces(target.destination.path(), spec, algorithm.header(output, {})));
        if (!in_pieces && !is_list(output) && arrays_[output].empty()) arrays_[output] = HostArray(spec);
      }
    }
    // The others keep their shapes, for the result to tell.
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (arrays_[i].empty()) arrays_[i] = HostArray(algorithm.outputs()[i], nullptr);
    }
  }

  void add(const TileResult& tile) {
    std::vector<std::future<void>> writing;
    for (const auto& [output, file] : files_)
      writing.push_back(
          std::async(std::launch::async, file, tile.pieces[output], tile.corners[output], std::vector<std::string>()));
    for (int i = 0; i < std::ssize(arrays_); ++i) {
      if (tile.pieces[i].empty()) continue;
      if (is_list(i)) std::ranges::copy(tile.pieces[i].values<float>(), std::back_inserter(lists_[i]));
      if (arrays_[i].bytes().data()) paste(tile.pieces[i], tile.corners[i], arrays_[i]);
    }
    for (std::future<void>& each : writing) each.get();
  }

  const HostArrays& arrays() {
    for (int i = 0; i < std::ssize(arrays_); ++i) {
      if (is_list(i) && !arrays_[i].empty())
        arrays_[i] = HostArray::of(lists_[i], {static_cast<int>(lists_[i].size() / 3), 3}), lists_[i] = {};
    }
    return arrays_;
  }

  void finish(const Result& result, io::Writer& writer) {
    std::vector<std::future<void>> closing;
    for (const auto& [output, file] : files_)
      closing.push_back(std::async(std::launch::async, file, HostArray(), std::array<int, 2>(), result.warnings));
    save(job_, others_, result, writer);
    for (std::future<void>& each : closing) each.get();
  }

 private:
  bool is_list(int output) const { return job_.info().outputs[output].kind == Kind::points; }

  const Job& job_;
  HostArrays arrays_;
  std::vector<std::vector<float>> lists_;
  std::vector<std::pair<int, io::TiffSink>> files_;
  std::vector<Target> others_;
};

/// Rank 0 waits until all the others have done their shares, or failed to.
void meet_ranks(const io::MpiModule::Place& place) {
  if (place.ranks == 1) return;
  if (place.rank > 0) io::mpi().send(0, "done");
  for (int others = place.rank == 0 ? place.ranks - 1 : 0; others > 0; --others) io::mpi().receive();
  io::mpi().stop();
}

}  // namespace

std::optional<Result> run_tiles(const Job& job, const Inputs& inputs, const BatchOptions& options) {
  const std::vector<Target>& targets = job.request().targets;
  if (!job.info().works_in_tiles || targets.empty()) refuse("{} is not being saved tile by tile", job.info().name);
  job.check_targets();
  const io::MpiModule::Place place = join_ranks();
  std::shared_ptr<void> meeting(nullptr, [&](void*) { meet_ranks(place); });
  if (place.ranks == 1 && launched_place().rank > 0) return {};
  // Made first so that it ends last, and covers giving the devices back.
  std::optional<Timeline::Scope> closing;
  DeviceOptions quiet = options.device_options;
  quiet.on_progress = nullptr;
  auto opening = std::async(std::launch::async, [&] {
    std::vector<Processor> all;
    for (const DeviceInfo& device : devices_for(options, place))
      all.emplace_back(device, all.empty() ? options.device_options : quiet);
    return all;
  });
  const Loaded loaded = load(job, inputs, {}, options.device_options.timeline.get());
  const std::vector<Processor> processors = opening.get();
  const Device& device = processors[0].device();
  // GDAL loads while the device plans. A driver that is still loading would wait for it.
  const auto gdal = std::async(std::launch::async, [] { io::resolve_crs("EPSG:32631"); });
  const std::unique_ptr<Algorithm> algorithm =
      concerning(loaded.name, [&] { return plan_algorithm(job, loaded, device); });
  Tiled& tiled = dynamic_cast<Tiled&>(*algorithm);
  const int count = tiled.tile_count();
  const TileStore store(targets[0].destination.pattern().string() + ".tiles", key_of(job, loaded, *algorithm, tiled));
  const bool stores = count > 1 && targets[0].destination.path() != "-";

  const auto missing = [&](bool finds_stored, int first, int step) {
    std::vector<int> tiles;
    for (int tile = first; tile < count; tile += step) {
      if (!finds_stored || !store.has(tile)) tiles.push_back(tile);
    }
    return tiles;
  };
  std::vector<Device> devices(processors.size(), device);
  std::ranges::transform(processors, devices.begin(), &Processor::device);
  const bool shared = place.ranks > 1 && stores;
  if (shared) {
    const std::vector<int> own = missing(options.resume, place.rank, place.ranks);
    TileCrew crew(tiled, devices, own);
    for (const int tile : own) store.save(tile, crew.next());
  }
  meeting.reset();
  if (place.rank > 0) return {};

  io::Writer writer;
  for (const auto* files : {&job.files(), &loaded.files})
    std::ranges::for_each(*files, std::bind_front(&io::Writer::protect, &writer));
  const std::vector<int> wanted = missing(stores && (shared || options.resume), 0, 1);
  if (options.resume && !shared)
    device.note(fmt::format("{} of {} tiles are done already", count - std::ssize(wanted), count));
  std::optional<TileCrew> crew(std::in_place, tiled, devices, wanted);
  Assembly assembly(job, *algorithm, writer);
  for (int tile = 0; tile < count; ++tile) {
    const bool is_new = std::ranges::binary_search(wanted, tile);
    const std::optional<TileResult> result = is_new ? crew->next() : store.load(tile);
    if (!result) store.clear(), fail("a stored tile was damaged, so all were removed; run it again");
    const Timeline::Scope scope(device.timeline(), "write", "files");
    auto saving = std::async(std::launch::async, [&] { is_new&& stores ? store.save(tile, *result) : void(); });
    tiled.absorb(tile, *result), assembly.add(*result), saving.get();
    device.progress("tiles", tile + 1, count);
  }
  // The workers give their memory back while the files are closed.
  const auto leaving = std::async(std::launch::async, [&] { crew.reset(); });

  std::vector<std::string> doubts;
  for (const Processor& processor : processors)
    std::ranges::copy(verification_warnings(job.info(), processor), std::back_inserter(doubts));
  Result result;
  try {
    concerning(loaded.name, [&] { algorithm->check(); });
    std::ranges::copy(algorithm->warnings(), std::back_inserter(doubts));
    result = result_of(job, loaded, *algorithm, assembly.arrays(), algorithm->report(), doubts);
  } catch (const InputError&) {
    store.clear();
    throw;
  }
  const Timeline::Scope scope(device.timeline(), "write", "files");
  assembly.finish(result, writer);
  writer.commit();
  store.clear();
  leaving.wait();
  for (const Device& each : devices) each.finish();
  closing.emplace(device.timeline(), "close devices", "setup");
  return result;
}

}  // namespace opticl::job
