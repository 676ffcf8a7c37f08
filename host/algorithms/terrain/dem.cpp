#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <opticl/integers.hpp>
#include <utility>

#include "algorithms/interface/tile_crew.hpp"
#include "algorithms/orientation/georeferencing.hpp"
#include "algorithms/terrain/bare_earth.hpp"
#include "algorithms/terrain/tile.hpp"

namespace opticl {
namespace {

using namespace stereo;

/// Structure from motion leaves up to about a tenth of a degree, and satellites point to about ten metres.
constexpr double worst_pose_angle = 0.00175, worst_pointing_pixels = 40;

/// Bilinear among the cells that have a height, if the nearest has.
double height_at(const HostArray& heights, double x, double y) {
  const auto at = [&](double column, double row) -> double {
    const bool inside = column >= 0 && row >= 0 && column < heights.shape()[1] && row < heights.shape()[0];
    return inside ? heights.values<float>()[static_cast<std::size_t>(row * heights.shape()[1] + column)] : NAN;
  };
  if (std::isnan(at(std::round(x), std::round(y)))) return NAN;
  double sum = 0, weights = 0;
  for (const double row : {std::floor(y), std::floor(y) + 1}) {
    for (const double column : {std::floor(x), std::floor(x) + 1}) {
      const double weight = (1 - std::abs(x - column)) * (1 - std::abs(y - row));
      if (std::isnan(at(column, row))) continue;
      sum += weight * at(column, row);
      weights += weight;
    }
  }
  return sum / weights;
}

/// The options with poses for every photograph, and what finding those had to tell.
struct Oriented {
  DemOptions options;
  Report report;
  std::vector<std::string> warnings;
};

Oriented with_poses(const Device& device, DemOptions options) {
  if (options.masks &&
      std::ranges::none_of(options.project.photographs, [](const Photograph& each) { return each.mask != nullptr; }))
    refuse("`masks` are read with the project, which must then be given by its files");
  const bool lacks_poses = std::ranges::any_of(options.project.photographs,
                                               [](const Photograph& each) { return each.exposure.has_value(); });
  for (const std::string& note : std::exchange(options.project.notes, {})) device.note(note);
  if (!lacks_poses && !options.gcp && !options.check_points && !options.gps_accuracy) return {options};
  if (options.principal_point || options.radial)
    refuse("orienting finds the lens, so it takes no `principal-point` or `radial`");
  const Orient orient(device, {options.project,
                               options.gcp,
                               options.check_points,
                               options.gps_accuracy,
                               options.crs,
                               {},
                               std::exchange(options.focal_length, {}),
                               std::exchange(options.pixel_size, {})});
  options.project = orient.scene();
  options.crs.reset();
  std::erase_if(options.project.points, [](const GroundPoint& point) { return !point.surveyed; });
  return {options, orient.report(), orient.warnings()};
}

}  // namespace

const Declaration<DemOptions>& Dem::declaration() {
  static const Declaration<Options> declaration(
      {.name = "dem",
       .summary = "Make a georeferenced elevation model from satellite, drone or aerial pictures",
       .example = "a.tif b.tif -o dsm.tif --save hillshade=shade.png",
       .outputs = {{"heights", Kind::map, "a north-up grid in m, NaN where unknown; .tif is a GeoTIFF"},
                   {"points", Kind::points,
                    "the matched points, as .las with colours and the ground classed, .ply with colours, or .xyz, .csv "
                    "or .npy"},
                   {"ortho", Kind::image, "the photographs on the same grid"},
                   {"hillshade", Kind::image, "the grid lit from the north-west"},
                   {"confidence", Kind::map, "of each height, 0 to 1"},
                   {"mesh", Kind::mesh, "the grid as triangles, in .ply"},
                   {"terrain", Kind::map, "the bare earth under houses and trees, on the same grid"}},
       .works_in_tiles = true},
      with_matcher_parameters<Options>(with_georeferencing<Options>(
          {with_role(Role::subject, attached(&Options::project,
                                             {"project",
                                              "a folder of photographs, two or more pictures with RPCs, a COLMAP "
                                              "folder, a reconstruction.json, an e-foto "
                                              "project (.epp), or a table of file, X, Y, Z, omega, phi, kappa"},
                                             Kind::scene)),
           parameter(
               &Options::resolution,
               {"resolution", "of the grid; by default about two pixels, or one of a satellite", "m", {1e-4, 1e5}}),
           with_role(
               Role::crs,
               parameter(&Options::crs,
                         {"crs", "of the camera positions and the result: an EPSG code, PROJ string, WKT or file"})),
           with_role(Role::picture_folder,
                     parameter(&Options::images, {"images", "the folder of the project's pictures"})),
           with_role(Role::masks,
                     parameter(&Options::masks,
                               {"masks", "one for each picture, or their folder: only pixels where it is 0 are used"})),
           with_role(Role::rpc_files,
                     parameter(&Options::rpc, {"rpc", "one .geom, .RPB, .TXT or .XML file of RPCs for each picture"})),
           parameter(
               &Options::heights,
               {"heights", "search and give only those between these; otherwise they are found", "", {-1e7, 1e7}}),
           attached(&Options::initial_dem,
                    {"initial-dem", "a coarse elevation model, such as SRTM, about which to search"}, Kind::raster),
           parameter(&Options::bounds,
                     {"bounds", "WEST,SOUTH,EAST,NORTH of the grid, in its coordinate system", "", {-1e9, 1e9}}),
           parameter(&Options::geoid, {.name = "geoid",
                                       .help = "turn ellipsoidal heights into orthometric ones: egm96 if no value is "
                                               "given, egm2008, or a grid's file",
                                       .may_stand_alone = true}),
           parameter(&Options::ortho_resolution, {"ortho-resolution",
                                                  "the nearest whole part of a cell is taken; 0 for the pictures' own",
                                                  "m",
                                                  {0, 1e5}}),
           parameter(&Options::topocentric,
                     {"topocentric", "a reconstruction.json is plain OpenSfM's, not OpenDroneMap's"}),
           parameter(&Options::pairs, {"pairs", "match only these, by number or name, such as 1-2,2-3"}),
           parameter(&Options::focal_length, {"focal-length", "needed with a camera table", "mm", {0.1, 1e5}}),
           parameter(&Options::pixel_size, {"pixel-size", "needed with a camera table", "um", {0.1, 1e4}}),
           parameter(&Options::principal_point, {"principal-point", "x,y from the picture's middle, y up", "mm"}),
           parameter(&Options::radial,
                     {"radial", "k0,k1,k2,k3: k0 r + k1 r^3 + ... is added to a measured radius in mm"}),
           parameter(&Options::min_confidence, {"min-confidence", "drop weaker matches", "", {0, 1}}),
           parameter(&Options::widest_object,
                     {"widest-object", "of the houses and woods that the ground filter removes", "m", {1, 2000}})})),
      {{"points", &Options::points},
       {"ortho", &Options::ortho},
       {"hillshade", &Options::hillshade},
       {"confidence", &Options::confidence},
       {"mesh", &Options::mesh},
       {"terrain", &Options::terrain}});
  return declaration;
}

struct Dem::Plan {
  /// What the tiles of a run add up to.
  struct Run {
    Interval searched{INFINITY, -INFINITY};
    double seen_cells = 0, measured_cells = 0;
    /// Each pair's, summed over its ties.
    std::vector<Parallax> parallaxes;
    Numbers errors;
    std::vector<float> points, colours;
    bool lacks_points = false;
    /// On the ground filter's cells.
    HostArray surface;
    std::optional<BareEarth> bare_earth;
    HostArray classes;
  };

  Plan(const Device& device, const Oriented& chosen)
      : options(chosen.options), orientation(chosen.report), block(device, options), terrain(device, block, options) {
    for (const GroundPoint& point : options.project.points) {
      if (point.surveyed && point.position) checks.push_back(&point);
    }
  }

  /// Rectifying enlarges the pictures towards their corners, and a tall building adds to what they share.
  std::int64_t most_points() const {
    double pixels = 0;
    for (const Pair& pair : block.pairs()) pixels += 1.5 * pair.shared_pixels + 1e4;
    return static_cast<std::int64_t>(pixels / std::pow(pixels_per_match(options), 2));
  }

  /// Refuses a grid without any height.
  double coverage() const {
    if (run.value().measured_cells == 0)
      refuse("nothing matched well enough for a height; lower `min-confidence` or `threshold`");
    return run->measured_cells / run->seen_cells;
  }

  void start_run() {
    run.emplace(Run());
    run->parallaxes.resize(block.pairs().size());
    run->errors.assign(checks.size(), NAN);
    if (!needs_bare_earth(options)) return;
    run->surface = HostArray(DType::float32, {divide_up(terrain.rows, terrain.filter_side),
                                              divide_up(terrain.columns, terrain.filter_side)});
    std::ranges::fill(run->surface.values<float>(), NAN);
  }

  void measure_checks(const HostArray& heights, std::array<int, 2> corner) {
    const auto& transform = terrain.place.transform;
    for (std::size_t i = 0; i < checks.size(); ++i) {
      const Vector3d point = block.ground().map(block.ground().placed(*checks[i]->position));
      const double height = height_at(heights, (point.x() - transform[0]) / transform[1] - 0.5 - corner[1],
                                      (point.y() - transform[3]) / transform[5] - 0.5 - corner[0]);
      if (!std::isnan(height)) run->errors[i] = height - point.z();
    }
  }

  Options options;
  Report orientation;
  Block block;
  Terrain terrain;
  std::vector<const GroundPoint*> checks;
  std::optional<Run> run;
};

Dem::Dem(const Device& device, const Options& options) : Algorithm(device, declaration().info(), {}) {
  const Oriented oriented = with_poses(device, declaration().checked(options));
  for (const std::string& warning : oriented.warnings) warn(warning);
  plan_ = std::make_unique<Plan>(device, oriented);
  const Terrain& terrain = plan_->terrain;
  if (terrain.place.crs.empty())
    device.note("the coordinate system is unknown, so a GIS cannot place the result; `crs` names it");
  if (const std::string& note = plan_->block.ground().note(); !note.empty()) device.note(note);
  if (options.points && plan_->most_points() > 1 << 29) refuse("the limit is 2^29 points; choose fewer `pairs`");
  const ArraySpec map{DType::float32, {terrain.rows, terrain.columns}};
  plan_outputs({{"heights", map},
                {"points", if_wanted(options.points,
                                     {DType::float32,
                                      {static_cast<int>(std::min<std::int64_t>(plan_->most_points(), 1 << 29)), 3}})},
                {"ortho", if_wanted(options.ortho, terrain.ortho)},
                {"hillshade", if_wanted(options.hillshade, {DType::uint8, map.shape})},
                {"confidence", if_wanted(options.confidence, map)},
                {"mesh", if_wanted(options.mesh, map)},
                {"terrain", if_wanted(options.terrain, map)}});
}

Dem::~Dem() = default;

int Dem::tile_count() const { return plan_->terrain.tile_count(); }

std::string Dem::signature() const {
  const Terrain& terrain = plan_->terrain;
  return fmt::format("{} {} {} {} {} {}",
                     to_string(Numbers(terrain.place.transform.begin(), terrain.place.transform.end())), terrain.rows,
                     terrain.columns, terrain.side, terrain.zoom, plan_->block.pairs().size());
}

std::function<TileResult(int)> Dem::worker(const Device& device) const {
  return [&plan = *plan_, workspace = std::make_shared<Workspace>(device, plan_->block.cache())](int tile) {
    return make_tile(plan.block, plan.terrain, plan.options, *workspace, tile);
  };
}

int Dem::workers(const Device& device) const {
  // With less memory each, they would cut the cost volumes in other ways, and give other heights than one worker.
  const std::int64_t room =
      (device.info().memory_bytes - device.memory_use().in_use) / CostVolumes::ample_memory(device);
  return static_cast<int>(std::clamp<std::int64_t>(room, 1, std::min(device.tuned("dem.workers", 1), tile_count())));
}

void Dem::absorb(int tile, const TileResult& result) {
  if (tile == 0) plan_->start_run();
  Plan::Run& run = plan_->run.value();
  const auto searched = result.notes[heights_note].values<double>();
  run.searched = spanning(run.searched, {searched[0], searched[1]});
  run.seen_cells += result.notes[cells_note].values<int>()[0];
  run.measured_cells += result.notes[cells_note].values<int>()[1];
  for (auto row = result.notes[parallax_note].values<double>(); !row.empty(); row = row.subspan(4)) {
    Parallax& sum = run.parallaxes.at(static_cast<std::size_t>(row[0]));
    sum = {sum.ties + row[1], sum.whole + row[1] * row[2], sum.left + row[1] * row[3]};
  }
  if (plan_->options.points) {
    std::ranges::copy(named(result.pieces)["points"].values<float>(), std::back_inserter(run.points));
    std::ranges::copy(result.notes[colours_note].values<float>(), std::back_inserter(run.colours));
  }
  const Terrain& terrain = plan_->terrain;
  const auto [row, column] = terrain.corner_of(tile);
  plan_->measure_checks(result.pieces[0], {row, column});
  if (const HostArray& surface = result.notes[surface_note]; !surface.empty())
    paste(surface, {row / terrain.filter_side, column / terrain.filter_side}, run.surface);
  if (tile + 1 < tile_count() || run.surface.empty() || run.measured_cells == 0) return;
  run.bare_earth.emplace(device(), terrain, plan_->block.ground(), std::exchange(run.surface, {}),
                         plan_->options.widest_object);
  run.classes = run.bare_earth->classes_of(std::exchange(run.points, {}));
}

TileResult Dem::late_pieces(int tile) const {
  const std::optional<BareEarth>& bare_earth = plan_->run.value().bare_earth;
  if (!plan_->options.terrain || !bare_earth) return {};
  TileResult result{HostArrays(outputs().size()), std::vector(outputs().size(), plan_->terrain.corner_of(tile))};
  result.pieces.back() = bare_earth->tile(tile);
  return result;
}

void Dem::stream(const HostArrays& /*inputs*/, const HostArrays& outputs) {
  const HostArray& list = named(outputs)["points"];
  auto room = list.empty() ? std::span<float>() : list.values<float>();
  std::vector<int> tiles(tile_count());
  std::iota(tiles.begin(), tiles.end(), 0);
  // A lone worker stays on the caller's thread, the only one on which Python hears of Ctrl-C.
  const auto crew = workers(device()) > 1 ? std::make_unique<TileCrew>(*this, std::vector{device()}, tiles) : nullptr;
  const auto make = worker(device());
  for (const int tile : tiles) {
    const TileResult result = crew ? crew->next() : make(tile);
    absorb(tile, result);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (result.pieces[i].empty()) continue;
      if (&outputs[i] != &list) {
        paste(result.pieces[i], result.corners[i], outputs[i]);
        continue;
      }
      const auto points = result.pieces[i].values<float>();
      plan_->run->lacks_points |= points.size() > room.size();
      room = room.subspan(std::ranges::copy(points.first(std::min(points.size(), room.size())), room.begin()).out -
                          room.begin());
    }
    device().progress("tiles", tile + 1, tile_count());
  }
  std::ranges::fill(room, NAN);
  for (const int tile : tiles) {
    if (const TileResult late = late_pieces(tile); !late.pieces.empty())
      paste(late.pieces.back(), late.corners.back(), outputs.back());
  }
}

void Dem::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  HostArrays arrays;
  for (const ArraySpec& spec : this->outputs()) arrays.emplace_back(spec);
  stream({}, arrays);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].empty()) queue.upload(arrays[i], outputs[i]);
  }
}

std::vector<std::string> Dem::inspect() const {
  std::vector<std::string> warnings = plan_->block.warnings(), doubtful;
  if (!plan_->run) return warnings;
  plan_->coverage();
  if (plan_->run->lacks_points)
    warnings.emplace_back("there are more points than were planned for, so the last are left out");
  for (std::size_t i = 0; i < plan_->run->parallaxes.size(); ++i) {
    const Pair& pair = plan_->block.pairs()[i];
    const Parallax& sum = plan_->run->parallaxes[i];
    const bool central = pair.epipolar.is_central();
    const double allowed = std::max(1.0, central ? worst_pose_angle * pair.epipolar.own_focal_length() : 0),
                 whole = std::sqrt(sum.whole / sum.ties);
    if (whole > (central ? allowed : worst_pointing_pixels) || std::sqrt(sum.left / sum.ties) > std::max(1.5, allowed))
      doubtful.push_back(fmt::format("{} ({:.1f} pixels)", pair.name(), whole));
  }
  constexpr std::size_t most_named = 5;
  if (doubtful.size() > most_named) {
    doubtful[most_named - 1] = fmt::format("{} more", doubtful.size() - most_named + 1);
    doubtful.resize(most_named);
  }
  if (!doubtful.empty())
    warnings.push_back(
        fmt::format("the poses or the lens cannot be right: there is vertical parallax in {}. It was removed, but a "
                    "like error along the base bends the heights",
                    joined(doubtful)));
  return warnings;
}

Report Dem::report() const {
  if (!plan_->run) return {};
  const Ground& ground = plan_->block.ground();
  std::vector<std::string> pairs, names;
  Numbers parallaxes, errors;
  for (const Pair& pair : plan_->block.pairs()) pairs.push_back(pair.name());
  for (const Parallax& sum : plan_->run->parallaxes) parallaxes.push_back(std::sqrt(sum.whole / sum.ties));
  const auto& transform = plan_->terrain.place.transform;
  Report report{{"pairs", pairs},
                {"vertical_parallax_px", parallaxes},
                {"resolution_m", transform[1] * ground.map_unit()},
                {"geotransform", Numbers(transform.begin(), transform.end())},
                {"heights_searched", Numbers{plan_->run->searched.low, plan_->run->searched.high}},
                {"vertical_datum", ground.datum()},
                {"tiles", std::int64_t{tile_count()}},
                {"coverage", plan_->coverage()}};
  report.insert(report.begin(), plan_->orientation.begin(), plan_->orientation.end());
  if (plan_->checks.empty()) return report;
  for (std::size_t i = 0; i < plan_->checks.size(); ++i) {
    if (std::isnan(plan_->run->errors[i])) continue;
    names.push_back(plan_->checks[i]->name);
    errors.push_back(plan_->run->errors[i]);
  }
  const auto count = static_cast<double>(errors.size());
  const double mean = std::accumulate(errors.begin(), errors.end(), 0.0) / count;
  const double scatter = std::accumulate(errors.begin(), errors.end(), 0.0, [&](double sum, double error) {
    return sum + (error - mean) * (error - mean);
  });
  report.insert(report.end(), {{"check_points", names},
                               {"check_errors_m", errors},
                               {"check_mean_m", mean},
                               {"check_std_m", count > 1 ? std::sqrt(scatter / (count - 1)) : NAN},
                               {"check_points_without_height", std::ssize(plan_->checks) - std::ssize(errors)}});
  return report;
}

Metadata Dem::metadata(int output, const Metadata& /*input*/) const {
  if (output_name(output) == "points") return {};
  const double step = output_name(output) == "ortho" ? 1.0 / plan_->terrain.zoom : 1;
  Metadata result = regridded({.place = plan_->terrain.place, .overviews = true}, {.step = {step, step}});
  if (output_name(output) == "heights" || output_name(output) == "terrain")
    result.vertical_datum = plan_->block.ground().datum();
  if (is_integer(outputs().at(output).dtype)) result.declare_nodata(0);
  return result;
}

Value Dem::value(int output) const {
  if (output_name(output) != "points") return {};
  PointCloud cloud{.origin = plan_->block.ground().origin(), .crs = plan_->block.ground().crs()};
  if (const auto& run = plan_->run) {
    cloud.colours = HostArray::of(run->colours, {static_cast<int>(run->colours.size() / 3), 3});
    cloud.classes = run->classes;
  }
  return cloud;
}

}  // namespace opticl
