#pragma once

#include "cli/commands.hpp"
#include "cli/json.hpp"

namespace opticl::cli {

struct Target {
  int output;
  io::Path path;
};

/// The inputs of one run, and where its outputs go.
struct Item {
  std::vector<std::string> inputs;
  std::vector<Target> targets;
};

/// An item that has been read. A raster has only been opened.
struct Loaded {
  HostArrays arrays;
  std::optional<Raster> raster;
  std::vector<ArraySpec> specs;
  Header header;
  Settings settings;
  std::vector<io::Path> files;
  std::vector<std::string> notes;
};

struct Computed {
  /// For each target.
  std::vector<io::Output> outputs;
  Report report;
  Json summary;
};

/// The last plan that a device made, and what it was for.
struct KeptPlan {
  std::string key;
  std::unique_ptr<Algorithm> algorithm;
};

/// An algorithm with its parameters read and checked. Several threads may use its three steps at once.
class Job {
 public:
  Job(Registry::Entry entry, Request request);

  const AlgorithmInfo& info() const { return entry_.info; }
  const Request& request() const { return request_; }
  /// As the command line names them.
  const std::vector<Target>& targets() const { return targets_; }
  /// The files that parameters name.
  const std::vector<io::Path>& files() const { return files_; }
  /// How many files one run takes, at least.
  std::size_t arity() const;

  /// With --each or --resume, or with {name} in an output.
  bool is_batch() const;
  bool takes_video() const;
  /// Whether the item is a video file or a camera, which is not loaded but goes through `run_frames`.
  bool is_video(const Item& item) const;

  Loaded load(const Item& item, const HostAllocator& allocate) const;
  /// Plans only if `kept` does not fit.
  Algorithm& planned(const Device& device, const Loaded& loaded, KeptPlan& kept) const;
  Computed compute(const Device& device, const Item& item, const Loaded& loaded, KeptPlan& kept) const;
  io::Output output_of(const Algorithm& algorithm, int index, const HostArray& array, const Header& header) const;
  void stage(const Item& item, const std::vector<io::Path>& read, const Computed& computed, io::Writer& writer) const;

 private:
  Registry::Entry entry_;
  Request request_;
  std::vector<Target> targets_;
  std::vector<std::string> wanted_;
  Settings settings_;
  std::vector<io::Path> files_;
  Planner planner_;
};

Json summary_of(const AlgorithmInfo& info, const Algorithm& algorithm, const std::vector<Target>& targets,
                const Report& report);

void run_batch(const Job& job, Session& session);
}  // namespace opticl::cli
