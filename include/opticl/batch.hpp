#pragma once

#include <opticl/job.hpp>

/// A job on many inputs, shared among devices and processes. Link to opticl::job.
namespace opticl::job {

struct ItemOutcome {
  enum class Status { skipped, done, failed };

  std::vector<std::string> inputs;
  Status status = Status::skipped;
  /// Its Result's JSON if it was done.
  std::string json;
  std::vector<std::string> warnings;
  std::string error;
  /// It failed only because the request is strict.
  bool stopped_by_warning = false;
};

struct BatchOptions {
  /// As Discovery::select takes it, but by default the fastest alone.
  std::string devices;
  /// Its progress counts items. Its callbacks are called from several threads.
  DeviceOptions device_options;
  /// Skips the items, or the tiles, that the same inputs and parameters have already made.
  bool resume = false;
  /// Hears of each item when it is settled, one at a time.
  std::function<void(const ItemOutcome&)> on_item;
  /// Gets the result of each item that this process did, once it is saved. Several threads call it.
  std::function<void(const std::vector<std::string>& inputs, const Result&)> on_result;
};

struct BatchResult {
  std::string algorithm;
  /// Empty on the MPI ranks that report to rank 0. Under another launcher, this process's share.
  std::vector<ItemOutcome> items;
  int ranks = 1;
  /// Whether this process has a summary to give.
  bool reports = true;
  /// The entries of its folders that are no inputs.
  std::vector<io::Path> left_out;
  /// Every file that its items and its parameters depend on.
  std::vector<io::Path> sources;

  std::int64_t count(ItemOutcome::Status status) const;
  /// One line with the keys of the command's JSON.
  std::string json() const;
};

/// Runs once for each file, each entry of a folder, or each line of a list. In a target's name, {name} and {index}
/// stand for the item's. A bad item fails alone; targets that would collide are refused before any work.
BatchResult run_batch(const Job& job, const std::vector<std::string>& inputs, const BatchOptions& options = {});

/// Whether an MPI launcher started this process.
bool is_mpi_rank();

}  // namespace opticl::job
