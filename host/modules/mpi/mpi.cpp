#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <thread>

#include "io/modules.hpp"

namespace opticl::io {
namespace {

/// MPI can start only once in a process, so it stays until the end.
struct World {
  World() {
    int running = 0;
    MPI_Initialized(&running);
    is_own = running == 0;
    int provided = 0;
    if (is_own) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks);
    MPI_Comm_rank(ranks, &place.rank);
    MPI_Comm_size(ranks, &place.ranks);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place.local_rank);
    MPI_Comm_free(&machine);
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  /// A rank that leaves in the middle of shared work does not end MPI, and so the launcher ends the others.
  ~World() {
    int ended = 0;
    MPI_Finalized(&ended);
    if (is_own && !is_awaited && ended == 0) MPI_Finalize();
  }

  MPI_Comm ranks = MPI_COMM_NULL;
  MpiModule::Place place{};
  bool is_own = false;
  bool is_awaited = false;
};

World& world() {
  static World only;
  return only;
}

MpiModule::Place start() {
  world().is_awaited = true;
  return world().place;
}

bool agree(const std::string& text) {
  std::string first = text;
  MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_CHAR, 0, world().ranks);
  int same = first == text;
  MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_LAND, world().ranks);
  return same != 0;
}

void send_text(int rank, const std::string& text) {
  MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, rank, 0, world().ranks);
}

std::pair<int, std::string> receive_text() {
  MPI_Status status{};
  // A blocking receive would keep a core busy.
  for (int arrived = 0; MPI_Iprobe(MPI_ANY_SOURCE, 0, world().ranks, &arrived, &status) == MPI_SUCCESS && !arrived;)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  int size = 0;
  MPI_Get_count(&status, MPI_CHAR, &size);
  std::string text(size, 0);
  MPI_Recv(text.data(), size, MPI_CHAR, status.MPI_SOURCE, 0, world().ranks, MPI_STATUS_IGNORE);
  return {status.MPI_SOURCE, text};
}

void stop() { world().is_awaited = false; }

}  // namespace

extern "C" const MpiModule opticl_mpi{start, agree, send_text, receive_text, stop};

}  // namespace opticl::io
