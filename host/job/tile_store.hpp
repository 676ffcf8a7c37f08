#pragma once

#include <opticl/io.hpp>
#include <opticl/tiles.hpp>

namespace opticl::job {

/// Finished tiles in a folder, for other ranks and later runs of the same work.
class TileStore {
 public:
  /// `key` says all that the tiles depend on.
  TileStore(io::Path folder, const std::string& key);

  void save(int tile, const TileResult& result) const;
  /// Empty if it is missing or damaged.
  std::optional<TileResult> load(int tile) const;
  /// Removes the tiles of any work, and the folder if it has nothing else.
  void clear() const;

 private:
  io::Path path_of(int tile) const;

  io::Path folder_;
  std::string digest_;
};

}  // namespace opticl::job
