#pragma once

#include <opticl/batch.hpp>

#include "io/modules.hpp"
#include "pipeline/dispatcher.hpp"

/// Sharing a batch among MPI ranks: rank 0 has the dispatcher, and each rank is the worker of its own number.
namespace opticl::job {

/// Starts MPI if a launcher started this process as one of several. Otherwise it is rank 0 of 1, and nothing is loaded.
io::MpiModule::Place join_ranks();

/// This process's place among those that srun, or the launcher of another MPI, started. They cannot talk to each other.
io::MpiModule::Place launched_place();

/// Those named, or the default one. A rank takes one of them in turn, or of the machine's GPUs if none is named.
std::vector<DeviceInfo> devices_for(const BatchOptions& options, const io::MpiModule::Place& place);

/// Stands for rank 0's dispatcher on the other ranks. Use it from the main thread.
class RemoteSource : public WorkSource {
 public:
  int take(int worker) override;
  void finish(int worker, int item, Verdict verdict, const std::string& text) override;
  void leave(int worker, const std::string& reason) override;
  /// The rank's last word.
  static void close();
};

/// Answers the other ranks until all have closed.
void serve_ranks(WorkSource& source, int ranks);

}  // namespace opticl::job
