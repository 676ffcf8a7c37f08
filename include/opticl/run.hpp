#pragma once

#include <opticl/batch.hpp>
#include <opticl/stream.hpp>

/// Runs a job in whichever way suits it and its inputs. Link to opticl::job.
namespace opticl::job {

enum class Mode {
  single,
  batch,   ///< once for each item
  stream,  ///< frame by frame
  /// Shared among devices and MPI ranks, with GeoTIFFs written as the tiles come. Finished tiles wait in a folder
  /// beside the first target, where `resume` finds them.
  tiles
};

struct Execution {
  /// Asks for a batch, as {name} in a target does, and as `resume` does for an algorithm without tiles.
  bool each = false;
  /// Asks for a stream where the input could also be read whole.
  bool stream = false;
  /// For all modes: the devices, their options, and `resume`.
  BatchOptions sharing;
  StreamOptions streaming;
  /// In place of those devices, except in a batch.
  std::optional<Processor> processor;
  /// Tiles also come together in the result's arrays, if there is room.
  bool keeps_values = true;
  /// Hears that a stream has been opened, and whether it is endless.
  std::function<void(bool endless)> on_stream;
  /// Gets each frame's result, and ends the stream by returning false.
  std::function<bool(const Result&)> on_frame;
};

struct Outcome {
  Mode mode = Mode::single;
  /// Empty for a batch, and on the ranks that report to rank 0.
  std::optional<Result> result;
  std::optional<BatchResult> batch;
};

Mode mode_for(const Job& job, const Inputs& inputs, const Execution& how = {});

/// Saves the job's targets too. A stream that is cancelled, or whose endless source fails, first saves what it has.
Outcome execute(const Job& job, const Inputs& inputs, const Execution& how = {});

}  // namespace opticl::job
