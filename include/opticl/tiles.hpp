#pragma once

#include <opticl/algorithm.hpp>

namespace opticl {

/// What one tile gives.
struct TileResult {
  /// One for each output. That of a grid starts at `corners`; that of a list has the tile's own rows.
  HostArrays pieces;
  /// The row and column of each.
  std::vector<std::array<int, 2>> corners;
  /// Whatever else the algorithm needs to hear of it.
  HostArrays notes;
};

/// An algorithm whose outputs are made of independent tiles, which any device, process or later run may do.
class Tiled {
 public:
  virtual ~Tiled() = default;

  virtual int tile_count() const = 0;
  /// The same for two plans only if their tiles fit together.
  virtual std::string signature() const = 0;
  /// Gives a function that does tiles on a device. Each such function may run on a thread of its own.
  virtual std::function<TileResult(int tile)> worker(const Device& device) const = 0;
  /// How many of those a device has room for, and needs in order to stay busy while each waits for the host.
  virtual int workers(const Device& /*device*/) const { return 1; }
  /// Hears of each tile in order, for the report and the warnings. The first starts a new run.
  virtual void absorb(int tile, const TileResult& result) = 0;
  /// Once all are absorbed: a tile's pieces of the grids that depend on every tile. It has none if there are no such.
  virtual TileResult late_pieces(int /*tile*/) const { return {}; }
};

/// Copies a piece of a grid into place.
void paste(const HostArray& piece, std::array<int, 2> corner, const HostArray& grid);

}  // namespace opticl
