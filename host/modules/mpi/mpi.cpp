#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <thread>

#include "io/modules.hpp"

namespace opticl::io {
namespace {

MpiModule::Place start() {
  MpiModule::Place place{};
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &place.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &place.ranks);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &place.local_rank);
  MPI_Comm_free(&machine);
  return place;
}

void send_text(int rank, const std::string& text) {
  MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, rank, 0, MPI_COMM_WORLD);
}

std::pair<int, std::string> receive_text() {
  MPI_Status status{};
  // A blocking receive would keep a core busy.
  for (int arrived = 0; MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, &status), !arrived;)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  int size = 0;
  MPI_Get_count(&status, MPI_CHAR, &size);
  std::string text(size, 0);
  MPI_Recv(text.data(), size, MPI_CHAR, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return {status.MPI_SOURCE, text};
}

}  // namespace
}  // namespace opticl::io

extern "C" const opticl::io::MpiModule opticl_mpi{opticl::io::start, opticl::io::send_text, opticl::io::receive_text,
                                                  [] { MPI_Finalize(); }};
