#include "algorithms/terrain/tile.hpp"

#include <opticl/integers.hpp>

#include "algorithms/terrain/canopy.hpp"
#include "algorithms/terrain/fusion.hpp"
#include "algorithms/terrain/orthophoto.hpp"
#include "algorithms/terrain/search.hpp"

namespace opticl::stereo {
namespace {

/// The pairs that a place is matched in, and that vote on it where those leave holes.
constexpr int matching_pairs = 4, voting_pairs = 10;
/// Smaller holes lie in the shadows of things, and no vote closes them.
constexpr double least_hole_share = 0.02;

/// x, y and height from the tile's corner, and a colour.
using Point = std::array<float, 6>;

/// What is known of each cell. `views` counts the photographs that it lies in, up to two.
struct TileSurface {
  DeviceArray heights, confidence, views;
  /// Within the margin: the cells that a pair sees, and those of them with a height.
  HostArray counts;
};

class Tile {
 public:
  explicit Tile(const TileFrame& frame)
      : tile_(frame),
        options_(frame.options),
        device_(frame.device),
        queue_(frame.queue),
        program_(device_.program("terrain/surface.cl", {{"GROUP", device_.group_size("stereo.group")}})),
        fusion_(frame) {}

  TileResult make() {
    const auto pairs = pairs_for(tile_, matching_pairs);
    std::vector<const View*> views;
    for (const Pair* pair : pairs) views.insert(views.end(), {&pair->view(0), &pair->view(1)});
    tile_.block.cache().read_ahead(views);
    for (const Pair* pair : pairs) match(*pair);
    if (!like_) return empty();
    Projections projections(tile_, *like_, possible_);
    TileSurface surface{device_.allocate(tile_.map()), device_.allocate(if_wanted(options_.confidence, tile_.map())),
                        device_.allocate(DType::uint8, tile_.map().shape)};
    fusion_.finish(projections, surface.heights, surface.confidence);
    trim(surface, projections);
    keep_points(surface.heights, {}, 2 * tile_.terrain.tolerance + tile_.grid.run);
    // What only votes can give is no bare earth.
    const DeviceArray matched = surface.heights;
    const auto counts = surface.counts.values<int>();
    if (can_vote() && counts[0] - counts[1] > least_hole_share * counts[0]) {
      close_by_votes(surface, projections);
      trim(surface, projections);
    }
    const DeviceArray filled = options_.fill || options_.ortho ? fill(surface) : DeviceArray();
    const DeviceArray& heights = options_.fill ? filled : surface.heights;
    const DeviceArray shade = device_.allocate(if_wanted(options_.hillshade, {DType::uint8, tile_.map().shape}));
    if (!shade.empty()) queue_.launch(program_.kernel("hillshade", {32, 8}), tile_.cells(), heights, tile_.grid, shade);
    return result(tile_.core_of(heights),
                  options_.ortho ? make_orthophoto(tile_, projections, fusion_.views(), filled) : HostArray(),
                  tile_.core_of(shade), tile_.core_of(surface.confidence), surface.counts,
                  reduced(matched, surface.views));
  }

 private:
  void match(const Pair& pair) {
    const auto scouted = scout(tile_, pair);
    const auto epipolar = scouted ? bounded(tile_, pair.epipolar, scouted->part, scouted->heights, 1) : std::nullopt;
    if (!epipolar) return;
    Rectified fine(tile_.workspace, *epipolar, options_.border);
    std::vector<Tie> guesses;
    for (const Vector3d& point : scouted->points) {
      const Vector3d guess = epipolar->match_of(point);
      if (guess.allFinite()) guesses.push_back({static_cast<int>(guess.x()), static_cast<int>(guess.y()), guess.z()});
    }
    const Parallax parallax = fine.straighten(fine.ties(guesses, 3, 5), 1, 0.1);
    const auto index = static_cast<double>(&pair - tile_.block.pairs().data());
    parallaxes_.insert(parallaxes_.end(), {index, parallax.ties, parallax.whole, parallax.left});
    if (!like_) like_ = &pair;
    searched_ = spanning(searched_, scouted->heights);
    possible_ = spanning(possible_, pair.epipolar.is_central() ? scouted->possible : scouted->heights);

    MatcherOptions matching = options_;
    matching.border = 0;  // rectifying has cut it off
    const Matches matches = fine.match(matching, seeds_for(fine.epipolar(), options_));
    fine.drop_blank_rims(matches);
    const Sampled points = tile_.points_of(fine.epipolar());
    const double step = fusion_.add(pair, fine.epipolar(), matches, points, scouted->possible);
    list_points(fine, matches, points, pixels_per_match(options_), step);
  }

  /// Two photographs have no second opinion, and satellite pairs differ in their levels.
  bool can_vote() const {
    return options_.method == MatchMethod::sgm && like_->epipolar.is_central() && fusion_.views().size() > 2;
  }

  void close_by_votes(TileSurface& surface, Projections& projections) {
    const Canopy canopy(tile_, *like_, possible_, surface.heights);
    for (const Pair* pair : pairs_for(tile_, voting_pairs)) {
      const Interval heights = common(tile_.block.heights_within(tile_.box.within(pair->ground), *pair), possible_);
      for (const int reduction : Canopy::reductions) {
        const auto epipolar = bounded(tile_, pair->epipolar, tile_.box, heights, reduction);
        if (!epipolar) continue;
        const Rectified small(tile_.workspace, *epipolar, options_.border);
        const Matches matches = small.match(Canopy::matching(), {.rough = true});
        const Sampled points = tile_.points_of(*epipolar);
        canopy.vote(*pair, *epipolar, matches, points);
        if (reduction == Canopy::reductions[0]) list_points(small, matches, points, 1, 0);
      }
      // Queued work holds its memory.
      queue_.finish();
    }
    const DeviceArray matched = std::exchange(surface.heights, canopy.elect(surface.confidence));
    queue_.fill(surface.views);
    for (const View* view : fusion_.views()) {
      const Sampled& pixels = projections.of(*view);
      queue_.launch(program_.kernel("count_clear_views", {32, 8}), costing(4000, tile_.cells()), pixels.nodes,
                    pixels.lookup, std::array{view->width(), view->height()}, projections.sight_of(*view), tile_.grid,
                    surface.heights, matched, static_cast<float>(possible_.high),
                    static_cast<float>(8 * canopy.precision()), surface.views);
    }
    drop_unseen(surface);
    keep_points(surface.heights, matched, 3 * canopy.precision());
    searched_ = possible_;
  }

  /// Finds what is seen, drops the other heights, and counts.
  void trim(TileSurface& surface, Projections& projections) const {
    constexpr int spacing = 8;
    const std::array size{tile_.grid.columns / spacing + 2, tile_.grid.rows / spacing + 2};
    const DeviceArray guesses = device_.allocate(DType::float32, {size[1], size[0]});
    const auto typical = static_cast<float>(std::clamp(like_->typical_height, searched_.low, searched_.high));
    queue_.launch(program_.kernel("guess_heights", {8, 8}), costing(30'000, {size[0], size[1]}), surface.heights,
                  tile_.grid, spacing, size, typical, guesses);
    queue_.fill(surface.views);
    for (const View* view : fusion_.views()) {
      const Sampled& pixels = projections.of(*view);
      queue_.launch(program_.kernel("count_views", {32, 8}), costing(250, tile_.cells()), pixels.nodes, pixels.lookup,
                    std::array{view->width(), view->height(), options_.border, 0}, tile_.grid, surface.heights, guesses,
                    spacing, size, surface.views);
    }
    drop_unseen(surface);
  }

  void drop_unseen(TileSurface& surface) const {
    const DeviceArray counts = device_.allocate(DType::int32, {2});
    queue_.fill(counts);
    queue_.launch(program_.kernel("trim_to_views"), costing(8 * 60, {tile_.cells().count() / 8 + 1}), surface.views,
                  tile_.grid, tile_.margin, surface.heights, surface.confidence, counts);
    surface.counts = queue_.fetch(counts);
  }

  /// The later passes close the gaps that the first leaves at the rim.
  DeviceArray fill(const TileSurface& surface) const {
    DeviceArray filled = device_.allocate(tile_.map());
    DeviceArray spare = device_.allocate(tile_.map());
    for (const auto& [from, to] : {std::pair(&surface.heights, &filled), {&filled, &spare}, {&spare, &filled}})
      queue_.launch(program_.kernel("fill_holes", {32, 8}), costing(30'000, tile_.cells()), *from, surface.views,
                    tile_.grid, *to);
    return filled;
  }

  HostArray reduced(const DeviceArray& heights, const DeviceArray& views) const {
    if (!needs_bare_earth(options_)) return {};
    const int side = tile_.terrain.filter_side;
    const std::array size{divide_up(tile_.size[1], side), divide_up(tile_.size[0], side)};
    const DeviceArray means = device_.allocate(DType::float32, {size[1], size[0]});
    queue_.launch(program_.kernel("reduce_heights", {8, 8}), costing(30.0 * side * side, {size[0], size[1]}), heights,
                  views, tile_.grid, tile_.margin, side, size, means);
    return queue_.fetch(means);
  }

  /// Adds them to the candidates, lowered by `step`.
  void list_points(const Rectified& pair, const Matches& matches, const Sampled& points, int apart, double step) {
    if (!options_.points) return;
    const Picking picking = picking_of(pair.epipolar(), apart, options_.min_confidence, possible_);
    const DeviceArray listed =
        allocate_records<Point>(device_, std::int64_t{picking.width / apart} * (picking.height / apart));
    queue_.launch(device_.program("terrain/fusion.cl").kernel("list_points", {32, 8}), costing(200, extent_of(picking)),
                  points.nodes, points.lookup, picking, matches.disparity, matches.confidence, matches.parallax,
                  pair.colours(0), listed);
    for (Point point : fetch_records<Point>(queue_, listed)) {
      point[2] -= static_cast<float>(step);
      if (!std::isnan(point[2])) candidates_.push_back(point);
    }
  }

  /// Keeps the candidates in the tile itself that agree with its heights, where the `earlier` heights have none.
  void keep_points(const DeviceArray& heights, const DeviceArray& earlier, double tolerance) {
    if (!options_.points) return;
    const HostArray now = tile_.core_of(heights), before = tile_.core_of(earlier);
    const Xy origin = tile_.ground.origin();
    for (const Point& point : std::exchange(candidates_, {})) {
      const int column = static_cast<int>(std::floor(point[0] / tile_.grid.cell)) - tile_.margin;
      const int row = static_cast<int>(std::floor(-point[1] / tile_.grid.cell)) - tile_.margin;
      if (column < 0 || row < 0 || column >= tile_.size[1] || row >= tile_.size[0]) continue;
      const int cell = row * tile_.size[1] + column;
      const bool has_points = !before.empty() && !std::isnan(before.values<float>()[cell]);
      if (has_points || !(std::abs(now.values<float>()[cell] - point[2]) < tolerance)) continue;
      places_.insert(places_.end(), {static_cast<float>(tile_.box.left - origin[0] + point[0]),
                                     static_cast<float>(tile_.box.high - origin[1] + point[1]), point[2]});
      colours_.insert(colours_.end(), point.begin() + 3, point.end());
    }
  }

  /// Most tiles round a slanting strip are.
  TileResult empty() const {
    const auto blank = [&](bool wanted, ArraySpec spec, int zoom) {
      if (!wanted) return HostArray();
      spec.shape[0] = tile_.size[0] * zoom;
      spec.shape[1] = tile_.size[1] * zoom;
      HostArray array(spec);
      if (spec.dtype == DType::float32) std::ranges::fill(array.values<float>(), NAN);
      return array;
    };
    return result(blank(true, tile_.map(), 1), blank(options_.ortho, tile_.terrain.ortho, tile_.terrain.zoom),
                  blank(options_.hillshade, {DType::uint8, tile_.map().shape}, 1),
                  blank(options_.confidence, tile_.map(), 1), HostArray(DType::int32, {2}), {});
  }

  TileResult result(const HostArray& heights, const HostArray& ortho, const HostArray& shade,
                    const HostArray& confidence, const HostArray& counts, const HostArray& surface) const {
    const auto rows_of = [&](const std::vector<float>& values) {
      return options_.points ? HostArray::of(values, {static_cast<int>(values.size() / 3), 3}) : HostArray();
    };
    const std::array corner = tile_.corner;
    const std::array ortho_corner{corner[0] * tile_.terrain.zoom, corner[1] * tile_.terrain.zoom};
    return {{heights, rows_of(places_), ortho, shade, confidence, options_.mesh ? heights : HostArray(), HostArray()},
            {corner, {}, ortho_corner, corner, corner, corner, corner},
            {counts, HostArray::of(parallaxes_), rows_of(colours_),
             HostArray::of(Numbers{searched_.low, searched_.high}), surface}};
  }

  const TileFrame& tile_;
  const DemOptions& options_;
  const Device& device_;
  Queue& queue_;
  Program program_;
  Fusion fusion_;
  /// The first pair that was matched.
  const Pair* like_ = nullptr;
  Interval searched_{INFINITY, -INFINITY}, possible_{INFINITY, -INFINITY};
  Numbers parallaxes_;
  std::vector<Point> candidates_;
  /// Of the points that are kept, about the map's origin.
  std::vector<float> places_, colours_;
};

}  // namespace

TileResult make_tile(const Block& block, const Terrain& terrain, const DemOptions& options, Workspace& workspace,
                     int index) {
  const TileFrame frame(block, terrain, options, workspace, index);
  return Tile(frame).make();
}

}  // namespace opticl::stereo
