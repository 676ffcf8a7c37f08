#pragma once

#include "job/items.hpp"

/// A hidden file beside a batch's outputs says what made them. Each line has tabs between its fields, and is one of:
///
///     made, an item's fingerprint, a digest of its files' sizes and times, and their names
///     task, the launch, a digest of the work, the task's rank, and the time in seconds
///
/// A line that is lost or damaged only costs work that is done again.
namespace opticl::job {

/// That of the first target; empty without any.
io::Path ledger_folder(const std::vector<Target>& targets);

void record_made(const Item& item, const std::vector<io::Path>& files);

/// Reads each ledger once.
class FinishedItems {
 public:
  /// Whether this very work made the item's outputs, and they are still as it left them.
  bool contains(const Item& item);

 private:
  /// By folder and fingerprint: the rest of the line.
  std::map<io::Path, std::map<std::string, std::string>> lines_;
};

/// A task that a launcher started, and that cannot talk to the others.
struct Task {
  std::string launch;
  std::string work;
  int rank = 0;
  std::int64_t seconds = 0;
};

void announce(const io::Path& folder, const Task& task);
std::vector<Task> tasks_announced(const io::Path& folder);

}  // namespace opticl::job
