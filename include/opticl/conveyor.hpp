#pragma once

#include <opticl/algorithm.hpp>

namespace opticl {

/// Keeps several runs of an algorithm in flight, so that uploads, compute and downloads overlap.
class Conveyor {
 public:
  explicit Conveyor(Algorithm& algorithm, int depth = 3);

  /// Starts a run. Returns the outputs of the one `depth - 1` before it, or none if there was none; they last until
  /// the next call. Inputs must stay as they are until their outputs have come back, and are fastest when pinned.
  HostArrays push(const HostArrays& inputs);
  /// The outputs of the oldest run in flight, or none.
  HostArrays pop();

 private:
  struct Slot {
    DeviceArrays inputs, outputs;
    HostArrays results;
    Event done;
  };

  Algorithm& algorithm_;
  std::vector<Slot> slots_;
  std::size_t started_ = 0, returned_ = 0;
};

}  // namespace opticl
