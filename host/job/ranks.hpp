#pragma once

#include <opticl/batch.hpp>

#include "io/modules.hpp"
#include "pipeline/dispatcher.hpp"

/// Sharing a batch among MPI ranks: rank 0 has the dispatcher, and each rank is the worker of its own number.
namespace opticl::job {

/// This process's part in work that a launcher may have given to several. They share it only if all have the same.
class Team {
 public:
  /// Starts MPI if a launcher started this process as one of several.
  Team();

  /// Among all that were launched, for choosing a device.
  const io::MpiModule::Place& launched() const { return launched_; }
  /// Compares the digest of the work with the others'. Tasks that cannot talk meet in the ledger of the folder.
  void agree_on(const std::string& work, const io::Path& folder);

  /// Among the MPI ranks that share the work; rank 0 of 1 without them. They must end by calling io::mpi().stop.
  const io::MpiModule::Place& sharing() const { return sharing_; }
  /// Tasks that cannot talk take turns at the items, and one of them stands in for any that it has not heard from.
  bool takes(std::size_t item) const { return turns_.empty() || turns_[item % turns_.size()]; }
  /// Another task may have stood in for this one.
  bool is_late() const { return late_; }

 private:
  void meet_in_ledger(const std::string& work, const io::Path& folder);

  io::MpiModule::Place launched_{0, 1, 0};
  io::MpiModule::Place sharing_{0, 1, 0};
  bool talks_ = false;
  bool late_ = false;
  std::vector<bool> turns_;
};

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
