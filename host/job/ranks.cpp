#include "job/ranks.hpp"

#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <opticl/timeline.hpp>

#include "platform/environment.hpp"

// A message is a letter, and for `finish` a verdict's digit, the item, a space and the text.
namespace opticl::job {

io::MpiModule::Place join_ranks() {
  const bool launched = !environment("OMPI_COMM_WORLD_SIZE").empty() || !environment("PMIX_RANK").empty();
  if (!launched || environment("OMPI_COMM_WORLD_SIZE") == "1") return {0, 1, 0};
  const io::MpiModule::Place place = io::mpi().start();
  if (place.ranks == 1) io::mpi().stop();
  return place;
}

io::MpiModule::Place launched_place() {
  const auto number = [](const char* name, int otherwise) {
    return environment(name).empty() ? otherwise : concerning(name, [&] { return parsed<int>(environment(name)); });
  };
  io::MpiModule::Place place{0, 1, 0};
  // A batch script, or a shell in an allocation, has Slurm's counts too, but is no step of several tasks.
  const std::string step = environment("SLURM_STEP_ID");
  if (!step.empty() && step.size() < 10 && environment("SLURM_PTY_PORT").empty())
    place = {number("SLURM_PROCID", 0), number("SLURM_STEP_NUM_TASKS", number("SLURM_NTASKS", 1)),
             number("SLURM_LOCALID", 0)};
  if (!environment("PMI_SIZE").empty())
    place = {number("PMI_RANK", -1), number("PMI_SIZE", 1), number("MPI_LOCALRANKID", place.local_rank)};
  if (!environment("OMPI_COMM_WORLD_SIZE").empty()) return {0, 1, 0};
  if (place.rank < 0 || place.rank >= place.ranks || place.local_rank < 0)
    refuse("a launcher started {} processes, and does not say which this is; start the batch with mpirun", place.ranks);
  return place;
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
