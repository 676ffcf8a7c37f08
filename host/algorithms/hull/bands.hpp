#pragma once

#include <opticl/hull.hpp>

namespace opticl::hull {

Port raster_port();

/// Kernels get the bits of a float64, since they may not use that type.
inline DType kernel_type(DType dtype) { return dtype == DType::float64 ? DType::uint64 : dtype; }
/// OpenCL C for a value of a raster of that type.
std::string literal(double value, DType dtype);

/// The axes of an (H, W[, bands]) raster, and which of its values are no data.
struct Bands {
  Bands(const ArraySpec& spec, const Metadata& metadata);

  /// What hull/pixels.cl needs.
  Macros macros() const;
  ArraySpec rows(int number) const { return {dtype, {number, width, count}}; }

  DType dtype;
  int height = 0, width = 0, count = 1;
  /// NaN where a band has none.
  std::vector<double> nodata;
  /// From 0, or -1.
  int alpha = -1;
};

/// Brings a raster to the device a strip at a time, reading the next while the device works on one.
class StripFeed {
 public:
  using Use = std::function<void(const DeviceArray& strip, int first_row, int rows)>;

  /// `extra_bytes` are what the caller needs for each pixel of a strip.
  StripFeed(Device device, const Bands& bands, int extra_bytes);

  int rows() const { return rows_; }
  void run(const Raster& raster, const Use& use);
  /// Straight from memory, which is quicker where that is pinned.
  void run(const HostArray& raster, const Use& use);

 private:
  Device device_;
  Bands bands_;
  int rows_;
  DeviceArray strip_;
  std::array<HostArray, 2> buffers_;
};

}  // namespace opticl::hull
