#include "algorithms/terrain/tile.hpp"

#include <opticl/integers.hpp>

namespace opticl::stereo {
namespace {

/// What a tall building may add to the ground that a coarse match showed: a share of the height of flight, or at most
/// so many metres.
constexpr double tallest_share = 0.35, tallest_building = 250;
/// Of the match that finds a tile's heights: its smallest island, and the least confidence that counts.
constexpr int scouting_speckle = 40;
constexpr double scouting_confidence = 0.3;
/// Ties start from a lattice of up to so many of its pixels, which is enough where one in a hundred matches.
constexpr int scouting_samples = 20'000;

MatchJob seeds_for(const Epipolar& epipolar, const DemOptions& options) {
  const int left = epipolar.view(0).photograph.key, right = epipolar.view(1).photograph.key;
  MatchJob job{.seeds = seeds_of(options.seeds, {{left, right}})};
  for (const GroundPoint& point : options.project.points) {
    if (point.pixels.contains(left) && point.pixels.contains(right))
      job.seeds.push_back({point.pixels.at(left), point.pixels.at(right)});
  }
  for (Seed& seed : job.seeds) seed = {epipolar.rectified(0, seed.left), epipolar.rectified(1, seed.right)};
  std::erase_if(job.seeds, [&](const Seed& seed) {
    return !(seed.left[0] >= 0 && seed.left[1] >= 0 && seed.left[0] < epipolar.width() &&
             seed.left[1] < epipolar.height());
  });
  job.rise = options.seeds.empty() || job.seeds.empty() ? 2 : -1;
  return job;
}

class Tile {
 public:
  Tile(const Block& block, const Terrain& terrain, const DemOptions& options, Workspace& workspace, int index)
      : block_(block),
        ground_(block.ground()),
        terrain_(terrain),
        options_(options),
        workspace_(workspace),
        device_(workspace.pictures.device()),
        queue_(device_.compute()),
        corner_{index / terrain.tiles_across() * terrain.side, index % terrain.tiles_across() * terrain.side},
        size_{std::min(terrain.side, terrain.rows - corner_[0]), std::min(terrain.side, terrain.columns - corner_[1])},
        // For filling holes, and for what hides the ground.
        margin_(std::max(terrain.side / 32, 4)),
        program_(device_.program("stereo/surface.cl", {{"GROUP", device_.group_size("stereo.group")}})) {
    const double cell = terrain.place.transform[1], west = terrain.place.transform[0] + (corner_[1] - margin_) * cell,
                 north = terrain.place.transform[3] - (corner_[0] - margin_) * cell;
    grid_ = {0,
             0,
             static_cast<float>(cell),
             static_cast<float>(cell / ground_.stretch()),
             size_[1] + 2 * margin_,
             size_[0] + 2 * margin_};
    box_ = {west, west + grid_.columns * cell, north - grid_.rows * cell, north};
    sums_ = device_.allocate(DType::uint32, {grid_.rows, grid_.columns, 4});
    fused_ = device_.allocate(DType::float32, sums_.shape());
    queue_.fill(fused_);
  }

  TileResult make() {
    for (const Pair& pair : block_.pairs()) {
      if (!box_.within(pair.ground).empty()) add(pair);
    }
    for (const auto& [pair, typical] : used_) {
      const Sampled &left = projection(pair->view(0)), &right = projection(pair->view(1));
      queue_.launch(
          program_.kernel("mark_seen", {32, 8}), cells(), left.nodes, left.lookup, right.nodes, right.lookup,
          std::array{pair->view(0).width(), pair->view(0).height(), pair->view(1).width(), pair->view(1).height()},
          options_.border, grid_, static_cast<float>(typical), fused_);
    }
    const ArraySpec map{DType::float32, {grid_.rows, grid_.columns}};
    const DeviceArray measured = device_.allocate(map),
                      filled = device_.allocate(if_wanted(options_.fill || options_.ortho, map)),
                      confidence = device_.allocate(if_wanted(options_.confidence, map)),
                      shade = device_.allocate(if_wanted(options_.hillshade, {DType::uint8, map.shape})),
                      counts = device_.allocate(DType::int32, {2});
    queue_.fill(counts);
    queue_.launch(program_.kernel("reject_blunders"), costing(8 * 1500, {cells().count() / 8 + 1}), fused_, grid_,
                  margin_, static_cast<float>(terrain_.tolerance), int{terrain_.oversampled}, measured, confidence,
                  counts);
    if (!filled.empty()) fill(measured, filled);
    const DeviceArray& heights = options_.fill ? filled : measured;
    if (!shade.empty()) queue_.launch(program_.kernel("hillshade", {32, 8}), cells(), heights, grid_, shade);

    const HostArray ortho = options_.ortho ? make_ortho(filled) : HostArray(), core_heights = core_of(heights);
    const auto [points, colours] = kept_points(options_.fill && options_.points ? core_of(measured) : core_heights);
    return {
        {core_heights, points, ortho, core_of(shade), core_of(confidence), options_.mesh ? core_heights : HostArray()},
        {corner_, {}, {corner_[0] * terrain_.zoom, corner_[1] * terrain_.zoom}, corner_, corner_, corner_},
        {queue_.fetch(counts), HostArray::of(parallaxes_), colours,
         HostArray::of(Numbers{heights_.low, heights_.high})}};
  }

 private:
  Extent cells() const { return {grid_.columns, grid_.rows}; }

  /// The later passes close the gaps that the first leaves at the rim.
  void fill(const DeviceArray& measured, const DeviceArray& filled) const {
    // Most tiles round a slanting strip are empty, and searching them would outweigh matching the rest.
    if (used_.empty()) return queue_.copy(measured, filled);
    const DeviceArray spare = device_.allocate(filled.spec());
    for (const auto& [from, to] : {std::pair(&measured, &filled), {&filled, &spare}, {&spare, &filled}})
      queue_.launch(program_.kernel("fill_holes", {32, 8}), costing(30'000, cells()), *from, fused_, grid_, *to);
  }

  HostArray core_of(const DeviceArray& map) const {
    if (map.empty()) return {};
    const HostArray whole = queue_.fetch(map);
    HostArray core(map.dtype(), {size_[0], size_[1]});
    const std::int64_t cell = size_of(map.dtype());
    for (std::int64_t row = 0; row < size_[0]; ++row)
      std::copy_n(&whole.bytes()[((margin_ + row) * grid_.columns + margin_) * cell], size_[1] * cell,
                  &core.bytes()[row * size_[1] * cell]);
    return core;
  }

  /// A wide range of heights is searched at a quarter of the size. Gives the heights that hold, and some of the points.
  std::optional<std::pair<Interval, std::vector<Vector3d>>> scout(const Pair& pair, const Box& part) const {
    const double above = ground_
                             .map(pair.view(0).camera->viewpoint(
                                 ground_.cartesian({part.left, part.low, pair.typical_height})))
                             .z() -
                         pair.heights.high,
                 reduction = std::clamp(pair.epipolar.reduction() / 2, 2.0, 4.0),
                 slack =
                     2 * pair.epipolar.reduction() * pair.height_pixel + 0.15 * (pair.heights.high - pair.heights.low),
                 tallest = std::min(tallest_share * above, tallest_building / ground_.height_unit());
    const Interval wide = options_.heights.value_or(
        Interval{pair.heights.low - slack - tallest / 8, pair.heights.high + std::min(slack + tallest, above / 2)});
    const auto epipolar = pair.epipolar.over(part, wide, reduction);
    if (!epipolar) return {};
    const Rectified coarse(workspace_, *epipolar, options_.border);
    const Matches matches = coarse.match({.speckle = scouting_speckle});
    // A cheap stand-in for the heights of all: those of the extremes of each small square.
    constexpr int square = 24;
    const auto point_of = [&](const Tie& match) {
      return epipolar->point_of({1.0 * match.x, 1.0 * match.y}, match.disparity);
    };
    const auto is_here = [&](const Vector3d& map) {
      return !part.widened(square * reduction * pair.ground_pixel * ground_.stretch())
                  .within({map.x(), map.x(), map.y(), map.y()})
                  .empty();
    };
    Interval found{INFINITY, -INFINITY};
    for (const Tie& match : coarse.extremes(matches, scouting_confidence, square)) {
      if (const Vector3d map = ground_.map(point_of(match)); is_here(map))
        found = {std::min(found.low, map.z()), std::max(found.high, map.z())};
    }
    if (found.low > found.high) found = pair.heights;
    std::vector<Vector3d> points;
    const int apart = 1 + static_cast<int>(std::sqrt(1.0 * epipolar->width() * epipolar->height() / scouting_samples));
    for (const Tie& match : thinned(coarse.confident(matches, scouting_confidence, apart), 150))
      points.push_back(point_of(match));
    const double margin = 3 * reduction * pair.height_pixel;
    return std::pair(options_.heights.value_or(
                         Interval{std::max(found.low - margin, wide.low), std::min(found.high + margin, wide.high)}),
                     points);
  }

  void add(const Pair& pair) {
    const Box part = box_.within(pair.ground);
    const auto scouted = scout(pair, part);
    const auto epipolar = scouted ? pair.epipolar.over(part, scouted->first, 1) : std::nullopt;
    if (!epipolar) return;
    Rectified fine(workspace_, *epipolar, options_.border);
    std::vector<Tie> guesses;
    Numbers heights{pair.typical_height};
    for (const Vector3d& point : scouted->second) {
      const Vector3d match = epipolar->match_of(point);
      if (match.allFinite())
        guesses.push_back({static_cast<int>(match.x()), static_cast<int>(match.y()), match.z()}),
            heights.push_back(ground_.map(point).z());
    }
    const Parallax parallax = fine.straighten(fine.ties(guesses, 3, 5), 1, 0.1);
    parallaxes_.insert(parallaxes_.end(), {static_cast<double>(&pair - block_.pairs().data()), parallax.ties,
                                           parallax.whole, parallax.left});
    used_.emplace_back(&pair, median_of(heights));
    heights_ = {std::min(heights_.low, scouted->first.low), std::max(heights_.high, scouted->first.high)};

    MatcherOptions matching = options_;
    matching.border = 0;  // rectifying has cut it off
    fuse(pair, fine, fine.match(matching, seeds_for(fine.epipolar(), options_)), scouted->first.low);
  }

  void fuse(const Pair& pair, const Rectified& fine, const Matches& matches, double lowest) {
    const Epipolar& epipolar = fine.epipolar();
    const std::array size{epipolar.width(), epipolar.height()};
    const Sampled points(
        device_, size[0], size[1], std::max(size[0], size[1]) / 5.9,
        [&](Xy pixel, double disparity) {
          return Vector3d(ground_.map(epipolar.point_of(pixel, disparity)) - Vector3d(box_.left, box_.high, 0));
        },
        epipolar.search_range(), epipolar.levels());
    const auto least = static_cast<float>(options_.min_confidence),
               pixel = static_cast<float>(pair.ground_pixel * ground_.stretch()),
               rise = static_cast<float>(pair.height_pixel), tolerance = static_cast<float>(terrain_.tolerance);
    // At most 32 x 32 points to a cell, so that the sums cannot overflow.
    const int stride = std::max(1, static_cast<int>(grid_.cell / pixel / 16));
    const float radius = std::max(0.75F, 1.5F * pixel / grid_.cell),
                full = 255 * std::pow(radius * grid_.cell / (pixel * static_cast<float>(stride)), 2.0F);
    Layer layer{static_cast<float>(lowest) - 4096 * rise, rise / 128, radius, 0.1F * full,
                std::pow(tolerance / rise, 2.0F),         tolerance};
    queue_.fill(sums_);
    queue_.launch(program_.kernel("scatter_points", {32, 8}),
                  costing(60 * std::pow(2 * radius + 1, 2), {size[0] / stride + 1, size[1] / stride + 1}), points.nodes,
                  points.lookup, size, matches.disparity, matches.confidence, matches.parallax, least, stride, grid_,
                  layer, sums_);
    // A satellite's error of pointing along the base shows only as a pair's level.
    const auto step = static_cast<float>(!epipolar.is_central() && used_.size() > 1 ? step_above_fused(layer) : 0);
    layer.base -= step;
    queue_.launch(program_.kernel("fuse_layer", {256}), {cells().count()}, sums_, static_cast<int>(cells().count()),
                  layer, fused_);
    if (!options_.points) return;
    const int apart = pixels_per_match(options_);
    const DeviceArray listed = device_.allocate(DType::float32, {size[0] / apart * (size[1] / apart), 6});
    queue_.launch(program_.kernel("list_points", {32, 8}), {size[0] / apart, size[1] / apart}, points.nodes,
                  points.lookup, size, matches.disparity, matches.confidence, matches.parallax, least, apart,
                  fine.left_colours(), listed);
    for (std::array<float, 6> point : fetch_records<std::array<float, 6>>(queue_, listed)) {
      if (point[2] -= step; !std::isnan(point[2])) points_.push_back(point);
    }
  }

  double step_above_fused(const Layer& layer) const {
    const int stride = static_cast<int>(cells().count() / 20'000) | 1,
              count = static_cast<int>(cells().count()) / stride;
    const DeviceArray steps = device_.allocate(DType::float32, {count});
    queue_.launch(program_.kernel("sample_steps"), {count}, sums_, layer, fused_, stride, count, steps);
    const auto values = fetch_records<float>(queue_, steps);
    const double step = median_of({values.begin(), values.end()});
    return std::isnan(step) ? 0 : step;
  }

  /// Those in the tile itself that agree with its heights, about the map's origin; and their colours.
  std::pair<HostArray, HostArray> kept_points(const HostArray& heights) const {
    if (!options_.points) return {};
    std::vector<float> places, colours;
    for (const auto& point : points_) {
      const auto column = static_cast<int>(std::floor(point[0] / grid_.cell)) - margin_,
                 row = static_cast<int>(std::floor(-point[1] / grid_.cell)) - margin_;
      if (column < 0 || row < 0 || column >= size_[1] || row >= size_[0] ||
          !(std::abs(heights.values<float>()[row * size_[1] + column] - point[2]) < 2 * terrain_.tolerance + grid_.run))
        continue;
      places.insert(places.end(), {static_cast<float>(box_.left - ground_.origin()[0] + point[0]),
                                   static_cast<float>(box_.high - ground_.origin()[1] + point[1]), point[2]});
      colours.insert(colours.end(), point.begin() + 3, point.end());
    }
    const Shape shape{static_cast<int>(places.size() / 3), 3};
    return {HostArray::of(places, shape), HostArray::of(colours, shape)};
  }

  Vector3d point_at(Xy cell, double height) const {
    const double size = terrain_.place.transform[1];
    return ground_.cartesian({box_.left + (cell[0] + 0.5) * size, box_.high - (cell[1] + 0.5) * size, height});
  }

  /// From a cell and a height to a photograph's pixel.
  const Sampled& projection(const View& view) {
    if (const auto found = projections_.find(&view); found != projections_.end()) return found->second;
    const Pair& pair = *used_[0].first;
    const double focal_length = pair.epipolar.own_focal_length(), depth = focal_length * pair.ground_pixel;
    // The place in a picture follows the inverse of the depth, within a tenth of a pixel over so many levels.
    const int levels =
        std::clamp(static_cast<int>((heights_.high - heights_.low) / depth * std::sqrt(2.5 * focal_length)) + 2, 2, 32);
    const double spacing = std::max(1.4 * lens_spacing(focal_length) * pair.ground_pixel / grid_.run, 1.0);
    return projections_
        .try_emplace(
            &view, device_, grid_.columns, grid_.rows, spacing,
            [&](Xy cell, double height) {
              const auto [x, y] = view.camera->pixel_of(point_at(cell, height));
              return Vector3d(x, y, 0);
            },
            heights_, levels)
        .first->second;
  }

  HostArray make_ortho(const DeviceArray& heights) const {
    ArraySpec spec = terrain_.ortho;
    const std::array size{spec.shape[1] = size_[1] * terrain_.zoom, spec.shape[0] = size_[0] * terrain_.zoom};
    const DeviceArray sums = device_.allocate(DType::float32, {size[1], size[0], 4}), ortho = device_.allocate(spec);
    queue_.fill(sums);
    for (const auto& [view, places] : projections_) {
      const double span = std::min(grid_.run / terrain_.zoom / used_[0].first->ground_pixel, 256.0);
      const auto held = workspace_.pictures.hold(*view, places.reach, span);
      if (!held) continue;
      // A far viewpoint is brought nearer along its ray, to where the map still holds.
      const Vector3d middle = point_at({grid_.columns / 2.0, grid_.rows / 2.0}, heights_.low),
                     towards = view->camera->viewpoint(middle) - middle;
      const double share = std::min(1000 * used_[0].first->ground_pixel / towards.norm(), 1.0);
      const Vector3d map = ground_.map(middle), eye = map + (ground_.map(middle + share * towards) - map) / share;
      queue_.launch(photograph_program(device_, held->values.spec()).kernel("add_to_ortho", {32, 8}),
                    costing(sample_cost * std::pow(span / held->window.stride + 1, 2) + 4000, {size[0], size[1]}),
                    held->values, held->window, places.nodes, places.lookup, grid_, heights, margin_, terrain_.zoom,
                    size,
                    std::array{static_cast<float>((eye.x() - box_.left) / grid_.cell - 0.5),
                               static_cast<float>((box_.high - eye.y()) / grid_.cell - 0.5),
                               static_cast<float>(eye.z()), static_cast<float>(terrain_.tolerance + grid_.run)},
                    static_cast<float>(heights_.high), static_cast<float>(span), options_.border, sums);
    }
    queue_.launch(photograph_program(device_, spec).kernel("finish_ortho"), {std::int64_t{size[0]} * size[1]}, sums,
                  size[0] * size[1], ortho);
    return queue_.fetch(ortho);
  }

  const Block& block_;
  const Ground& ground_;
  const Terrain& terrain_;
  const DemOptions& options_;
  Workspace& workspace_;
  const Device& device_;
  Queue& queue_;
  /// In rows and columns, without the margin.
  std::array<int, 2> corner_, size_;
  int margin_;
  Program program_;
  /// With the margin. The grid's places count from the box's north-west corner.
  Grid grid_{};
  Box box_;
  DeviceArray sums_, fused_;
  /// The pairs that were matched, with their typical heights here; and all the heights that they searched.
  std::vector<std::pair<const Pair*, double>> used_;
  Interval heights_{INFINITY, -INFINITY};
  std::map<const View*, Sampled> projections_;
  Numbers parallaxes_;
  std::vector<std::array<float, 6>> points_;
};

}  // namespace

TileResult make_tile(const Block& block, const Terrain& terrain, const DemOptions& options, Workspace& workspace,
                     int index) {
  return Tile(block, terrain, options, workspace, index).make();
}

}  // namespace opticl::stereo
