#pragma once

#include <opticl/job.hpp>

/// Jobs on frame after frame, in memory that does not grow. Link to opticl::job.
namespace opticl::job {

/// Whether the inputs are frames to take one at a time. A SER file or a folder for an algorithm that takes cubes is
/// that only if `asked`, if a target is a video, or if it would not fit in memory.
bool is_stream(const Job& job, const Inputs& inputs, bool asked = false);

struct StreamOptions {
  /// To end after; 0 for all.
  std::int64_t frames = 0;
  /// Takes the newest frame and counts those passed over, as is always done for a camera.
  bool drop_frames = false;
  /// A file that gets each frame's report as a line of JSON, or `-` for standard output.
  io::Path reports;
  /// Asked while it waits for a frame. If it says so, the stream ends as if there were no more.
  std::function<bool()> stop;
  /// In place of the job's own, and of the same outputs.
  std::optional<std::vector<Target>> targets;
};

/// Reads, computes and saves at the same time. A frame whose data are unusable gives missing values and a warning.
class Stream {
 public:
  /// The job's targets are staged in `writer`.
  Stream(Runner& runner, const Inputs& inputs, const StreamOptions& options, io::Writer& writer);
  ~Stream();

  /// It has no known end.
  bool is_endless() const;
  /// The next frame's result, whose report starts with `frame`, `time` in seconds and `dropped`.
  std::optional<Result> next();
  /// Completes the files, and gives the last result with `frames`, `dropped` and all warnings. Then commit the writer.
  Result finish();
  /// The same for a stream that has thrown, and it commits. It does nothing if the frames so far cannot be saved.
  void salvage() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Holds each output to one scale of brightness from frame to frame: the one asked for, or the algorithm's, or that
/// of its first frame, widened if a later one goes far beyond it.
class SteadyLooks {
 public:
  /// For maps that have no colour map of their own.
  explicit SteadyLooks(std::string map_colours = "grey") : map_colours_(std::move(map_colours)) {}

  io::Output operator()(const NamedOutput& output);

 private:
  std::string map_colours_;
  std::map<std::string, Interval> ranges_;
};

/// A window whose keys step through a result's outputs. Use it from the main thread.
class Viewer {
 public:
  /// Refuses if there is no display.
  Viewer();

  /// False once the user has closed the window. With `wait`, until then.
  bool show(const Result& result, bool wait);

 private:
  SteadyLooks steady_;
  std::optional<std::size_t> shown_;
};

}  // namespace opticl::job
