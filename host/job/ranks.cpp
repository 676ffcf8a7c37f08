#include "job/ranks.hpp"

#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <opticl/timeline.hpp>
#include <thread>

#include "job/ledger.hpp"
#include "platform/system.hpp"

// A message is a letter, and for `finish` a verdict's digit, the item, a space and the text.
namespace opticl::job {
namespace {

/// How long a task waits to hear from the others before it stands in for them.
constexpr std::int64_t patience_seconds = 5;
/// An older announcement is another launch's.
constexpr std::int64_t longest_start_seconds = 120;

int number_in_variable(const char* name, int otherwise) {
  return environment(name).empty() ? otherwise : concerning(name, [&] { return parsed<int>(environment(name)); });
}

/// Open MPI lets only one process of each rank start it, so the first leaves a mark in the launch's own folder.
bool may_start_mpi() {
  static const bool is_first = [] {
    if (!is_mpi_rank() || environment("OMPI_COMM_WORLD_SIZE") == "1") return false;
    const io::Path folder = environment("PMIX_SERVER_TMPDIR");
    std::error_code error;
    return folder.empty() ||
           create_directory(folder / ("opticl-" + environment("PMIX_NAMESPACE") + "-" + environment("PMIX_RANK")),
                            error) ||
           error;
  }();
  return is_first;
}

io::MpiModule::Place place_in_variables() {
  const auto number = number_in_variable;
  io::MpiModule::Place place{0, 1, 0};
  // A batch script, or a shell in an allocation, has Slurm's counts too, but is no step of several tasks.
  const std::string step = environment("SLURM_STEP_ID");
  if (!step.empty() && step.size() < 10 && environment("SLURM_PTY_PORT").empty())
    place = {number("SLURM_PROCID", 0), number("SLURM_STEP_NUM_TASKS", number("SLURM_NTASKS", 1)),
             number("SLURM_LOCALID", 0)};
  if (!environment("PMI_SIZE").empty())
    place = {number("PMI_RANK", -1), number("PMI_SIZE", 1), number("MPI_LOCALRANKID", place.local_rank)};
  if (!environment("OMPI_COMM_WORLD_SIZE").empty())
    place = {number("OMPI_COMM_WORLD_RANK", 0), number("OMPI_COMM_WORLD_SIZE", 1),
             number("OMPI_COMM_WORLD_LOCAL_RANK", 0)};
  if (place.rank < 0 || place.rank >= place.ranks || place.local_rank < 0)
    refuse("a launcher started {} processes, and does not say which this is; start the batch with mpirun", place.ranks);
  return place;
}

std::int64_t seconds_now() {
  return std::chrono::duration_cast<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

bool is_mpi_rank() { return !environment("OMPI_COMM_WORLD_SIZE").empty() || !environment("PMIX_RANK").empty(); }

Team::Team() {
  if (environment("OPTICL_RANKS") == "off") return;
  if (may_start_mpi()) {
    launched_ = io::mpi().start();
    talks_ = launched_.ranks > 1;
    if (!talks_) io::mpi().stop();
  }
  if (!talks_) launched_ = place_in_variables();
}

void Team::agree_on(const std::string& work, const io::Path& folder) {
  if (talks_ && io::mpi().agree(work)) {
    sharing_ = launched_;
  } else if (talks_) {
    io::mpi().stop();
  } else if (launched_.ranks > 1 && !folder.empty()) {
    meet_in_ledger(work, folder);
  }
}

void Team::meet_in_ledger(const std::string& work, const io::Path& folder) {
  using namespace std::chrono_literals;
  const Task own{fmt::format("{}.{}.{}/{}", environment("SLURM_JOB_ID"), environment("SLURM_STEP_ID"),
                             environment("PMIX_NAMESPACE"), launched_.ranks),
                 work, launched_.rank, seconds_now()};
  announce(folder, own);
  std::set<int> alike{own.rank};
  while (std::ssize(alike) < launched_.ranks && seconds_now() <= own.seconds + patience_seconds) {
    std::this_thread::sleep_for(20ms);
    for (const Task& task : tasks_announced(folder)) {
      const std::int64_t lead = own.seconds - task.seconds;
      if (task.launch != own.launch || task.work != work || task.rank == own.rank || lead > longest_start_seconds)
        continue;
      alike.insert(task.rank);
      late_ |= lead >= patience_seconds;
    }
  }
  const bool stands_in = *alike.begin() == own.rank;
  for (int rank = 0; rank < launched_.ranks; ++rank)
    turns_.push_back(rank == own.rank || (stands_in && !alike.contains(rank)));
}

std::vector<DeviceInfo> devices_for(const BatchOptions& options, const io::MpiModule::Place& place) {
  const Timeline::Scope scope(options.device_options.timeline.get(), "find devices", "setup");
  std::vector<DeviceInfo> devices = discover_devices().select(options.devices);
  const bool named = !options.devices.empty() || !environment("OPTICL_DEVICE").empty();
  if (place.ranks == 1) return named ? devices : std::vector{devices[0]};
  if (!named)
    std::erase_if(devices, [type = devices[0].type](const DeviceInfo& device) { return device.type != type; });
  return {devices[place.local_rank % devices.size()]};
}

int RemoteSource::take(int /*worker*/) {
  io::mpi().send(0, "t");
  return parsed<int>(io::mpi().receive().second);
}

void RemoteSource::finish(int /*worker*/, int item, Verdict verdict, const std::string& text) {
  io::mpi().send(0, fmt::format("f{}{} {}", static_cast<int>(verdict), item, text));
}
void RemoteSource::leave(int /*worker*/, const std::string& reason) { io::mpi().send(0, "l" + reason); }

void RemoteSource::close() {
  io::mpi().send(0, "c");
  io::mpi().stop();
}

void serve_ranks(WorkSource& source, int ranks) {
  for (int open = ranks - 1; open > 0;) {
    const auto [rank, message] = io::mpi().receive();
    const auto space = message.find(' ');
    switch (message.at(0)) {
      case 't': io::mpi().send(rank, std::to_string(source.take(rank))); break;
      case 'f':
        source.finish(rank, parsed<int>(message.substr(2, space - 2)),
                      static_cast<WorkSource::Verdict>(message[1] - '0'), message.substr(space + 1));
        break;
      case 'l': source.leave(rank, message.substr(1)); break;
      default: --open;
    }
  }
  io::mpi().stop();
}

}  // namespace opticl::job
