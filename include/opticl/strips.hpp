#pragma once

#include <opticl/device.hpp>

namespace opticl {

/// Covers `height` rows with strips of `rows`, and gives the part of each that is at least `halo` from a cut edge.
std::vector<RowRange> kept_rows(int axis, int height, int rows, int halo);

/// A job in which each output row depends only on the input rows near it.
struct RowJob {
  ArraySpec input;
  int input_axis = 0;
  ArraySpec output;
  int output_axis = 0;
  /// The rows that an output row needs above and below itself.
  int halo = 0;
  /// The sizes of the other buffers that so many rows need.
  std::function<std::vector<std::int64_t>(int rows)> scratch_bytes;

  int height() const { return input.length(input_axis); }
};

/// Runs a job that the device cannot hold as overlapping strips of one height. Each strip is computed as a whole
/// picture, and only the rows that its cut edges cannot have reached are kept. Where memory allows two strips at once,
/// transfers overlap with compute.
class Strips {
 public:
  using Compute = std::function<void(Queue&, const DeviceArray& input, const DeviceArray& output)>;

  static bool needed(const Device& device, const RowJob& job);
  Strips(Device device, RowJob job);

  int rows() const { return rows_; }
  int count() const { return static_cast<int>(kept_.size()); }
  void run(const HostArray& input, const HostArray& output, const Compute& compute);

 private:
  struct Slot {
    DeviceArray input;
    DeviceArray output;
    Event downloaded;
  };

  Device device_;
  RowJob job_;
  int rows_ = 0;
  std::vector<RowRange> kept_;
  std::vector<Slot> slots_;
};

}  // namespace opticl
