#pragma once

#include <opticl/tiles.hpp>

#include "job/state.hpp"

namespace opticl::job {

/// Puts the pieces of each output into its GeoTIFFs, and into an array if anything else needs that.
class Assembly {
 public:
  Assembly(const Job& job, const Algorithm& algorithm, bool keeps_values, io::Writer& writer);

  void add(const TileResult& tile);
  /// Empty for those that are only in their files.
  const HostArrays& arrays();
  void finish(const Result& result, io::Writer& writer);

 private:
  bool is_list(int output) const { return job_.info().outputs[output].kind == Kind::points; }
  bool goes_in_pieces(const Target& target) const;

  const Job& job_;
  std::vector<ArraySpec> specs_;
  HostArrays arrays_;
  std::vector<std::vector<float>> lists_;
  std::vector<std::pair<int, io::TiffSink>> files_;
  std::vector<Target> others_;
};

}  // namespace opticl::job
