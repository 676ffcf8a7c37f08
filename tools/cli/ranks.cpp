#include "cli/ranks.hpp"

#include <fmt/format.h>

#include "runtime/environment.hpp"

// A message is a letter, and for `finish` a verdict's digit, the item, a space and the text.
namespace opticl::cli {

io::MpiModule::Place join_ranks() {
  const bool launched = !environment("OMPI_COMM_WORLD_SIZE").empty() || !environment("PMIX_RANK").empty() ||
                        !environment("PMI_SIZE").empty();
  if (!launched || environment("OMPI_COMM_WORLD_SIZE") == "1") return {0, 1, 0};
  const io::MpiModule::Place place = io::mpi().start();
  if (place.ranks == 1) io::mpi().stop();
  return place;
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

}  // namespace opticl::cli
