#include <cmath>
#include <numeric>
#include <opticl/georeference.hpp>

#include "algorithms/basic/records.hpp"
#include "algorithms/stereo/block.hpp"

namespace opticl {
namespace {

using namespace stereo;

constexpr double most_cells = 1 << 29;

struct Layer {
  float base, quantum, radius, least_weight, pair_weight, tolerance, typical_height;
};

/// The nearest of 1, 2, 2.5 and 5 times a power of ten.
double round_size(double size) {
  const double power = std::pow(10, std::floor(std::log10(size)));
  return power * std::ranges::min(std::array{1.0, 2.0, 2.5, 5.0, 10.0}, {},
                                  [&](double step) { return std::abs(std::log(step * power / size)); });
}

int pixels_per_match(const DemOptions& options) {
  return options.method == MatchMethod::grow ? options.step * options.downsample : 1;
}

MatchJob seeds_for(const Pair& pair, const DemOptions& options) {
  MatchJob job{.rise = options.seeds.empty() ? 2 : -1,
               .seeds = seeds_of(options.seeds, {{pair.left->key, pair.right->key}})};
  for (const GroundPoint& point : options.project.points) {
    if (point.pixels.contains(pair.left->key) && point.pixels.contains(pair.right->key))
      job.seeds.push_back({point.pixels.at(pair.left->key), point.pixels.at(pair.right->key)});
  }
  for (Seed& seed : job.seeds)
    seed = {pair.epipolar.pixel_towards(pair.left->camera.ray(seed.left), false),
            pair.epipolar.pixel_towards(pair.right->camera.ray(seed.right), true)};
  if (job.seeds.empty()) job.rise = 2;
  return job;
}

}  // namespace

const Declaration<DemOptions>& Dem::declaration() {
  static const Declaration<Options> declaration(
      {.name = "dem",
       .summary = "Make a georeferenced elevation model from aerial photographs",
       .example = "project.epp -o dem.tif --save hillshade=shade.png",
       .outputs = {{"heights", Kind::map, "a north-up grid in m, NaN where unknown; .tif is a GeoTIFF"},
                   {"points", Kind::points, "the matched points, as .ply, .xyz, .csv or .npy"},
                   {"ortho", Kind::image, "the photographs on the same grid"},
                   {"hillshade", Kind::image, "the grid lit from the north-west"},
                   {"confidence", Kind::map, "of each height, 0 to 1"}}},
      with_matcher_parameters<Options>(
          {with_role(Role::subject,
                     attached(&Options::project,
                              {"project", "an e-foto project (.epp), or a table of file, X, Y, Z, omega, phi, kappa"},
                              Kind::survey)),
           parameter(&Options::resolution,
                     {"resolution", "of the grid; by default about two pixels", "m", {1e-4, 1e5}}),
           with_role(Role::crs, parameter(&Options::crs,
                                          {"crs", "of the camera positions: an EPSG code, PROJ string, WKT or file"})),
           parameter(&Options::pairs, {"pairs", "match only these, by number or name, such as 1-2,2-3"}),
           parameter(&Options::focal_length, {"focal-length", "needed with a camera table", "mm", {0.1, 1e5}}),
           parameter(&Options::pixel_size, {"pixel-size", "needed with a camera table", "um", {0.1, 1e4}}),
           parameter(&Options::principal_point, {"principal-point", "x,y from the picture's middle, y up", "mm"}),
           parameter(&Options::radial,
                     {"radial", "k0,k1,k2,k3: k0 r + k1 r^3 + ... is added to a measured radius in mm"}),
           parameter(&Options::min_confidence, {"min-confidence", "drop weaker matches", "", {0, 1}})}),
      {{"points", &Options::points},
       {"ortho", &Options::ortho},
       {"hillshade", &Options::hillshade},
       {"confidence", &Options::confidence}});
  return declaration;
}

struct Dem::Plan {
  Plan(const Device& device, Options chosen)
      : options(std::move(chosen)), block(device, options), place{.crs = options.crs.value_or(options.project.crs)} {
    Box box;
    double finest = Box::none;
    for (const Pair& pair : block.pairs()) {
      for (const double height : {pair.heights.low, pair.heights.high}) {
        const Box ground = Overlap(*pair.left, *pair.right, height).ground;
        if (!ground.empty()) box.add({ground.left, ground.low}), box.add({ground.right, ground.high});
      }
      finest = std::min(finest, pair.ground_pixel());
      tolerance = std::max(tolerance, static_cast<float>(2 * options.downsample * pair.height_pixel()));
      point_count += std::int64_t{pair.epipolar.width() / pixels_per_match(options)} *
                     (pair.epipolar.height() / pixels_per_match(options));
    }
    if (box.empty() || finest <= 0) refuse("the photographs do not look down on the ground; check their angles");
    const double cell = options.resolution.value_or(round_size(finest * std::max(2, pixels_per_match(options))));
    const double west = std::floor(box.left / cell) * cell, north = std::ceil(box.high / cell) * cell;
    const double columns = std::ceil((box.right - west) / cell), rows = std::ceil((north - box.low) / cell);
    if (cell < finest / 8)
      refuse("`resolution` {} m is far finer than the photographs' pixels of {:.3g} m", cell, finest);
    if (columns * rows > most_cells)
      refuse("a grid of {} x {} exceeds the limit of 2^29 cells; raise `resolution`", columns, rows);
    if (options.points && point_count > most_cells) refuse("the limit is 2^29 points; choose fewer `pairs`");
    place.transform = {west, cell, 0, north, 0, -cell};
    grid = {static_cast<float>(west - block.origin()[0]), static_cast<float>(north - block.origin()[1]),
            static_cast<float>(cell), static_cast<int>(columns), static_cast<int>(rows)};
    if (place.crs.empty())
      device.note("the coordinate system is unknown, so a GIS cannot place the result; `crs` names it");

    sums = device.allocate(DType::uint32, {grid.rows, grid.columns, 4});
    fused = device.allocate(DType::float32, {grid.rows, grid.columns, 4});
    spare = device.allocate(DType::float32, {grid.rows, grid.columns});
    counts = device.allocate(DType::int32, {2});
    std::vector<std::array<float, 3>> local;
    for (const GroundPoint& point : options.project.points) {
      if (!point.surveyed || !point.position) continue;
      const auto [x, y, z] = *point.position;
      local.push_back({static_cast<float>(x - block.origin()[0]), static_cast<float>(y - block.origin()[1]),
                       static_cast<float>(z)});
      check_names.push_back(point.name);
    }
    if (!local.empty())
      checks = put_records(device, local), errors = device.allocate(DType::float32, {static_cast<int>(local.size())});
    const Program program = device.program("stereo/surface.cl", {{"GROUP", device.group_size("stereo.group")}});
    for (const char* name : {"list_points", "scatter_points", "fuse_layer", "fill_holes", "hillshade"})
      kernels[name] = program.kernel(name, {32, 8});
    for (const char* name : {"reject_blunders", "compare_points"}) kernels[name] = program.kernel(name);
  }

  /// Returns how many rows of `points` it wrote, from `first_point`.
  int add_pair(Queue& queue, const Pair& pair, const DeviceArray& points, int first_point) {
    MatcherOptions matching = options;
    matching.border = 0;  // rectifying has cut it off
    const auto [disparity, confidence, parallax] =
        block.match(*pair.left, *pair.right, pair.epipolar, matching, seeds_for(pair, options));
    const Epipolar::OnDevice epipolar = pair.epipolar.on_device(block.origin());
    const auto least = static_cast<float>(options.min_confidence), pixel = static_cast<float>(pair.ground_pixel()),
               rise = static_cast<float>(pair.height_pixel());
    // At most 32 x 32 points to a cell, so that the sums cannot overflow.
    const int stride = std::max(1, static_cast<int>(grid.cell / pixel / 16)), apart = pixels_per_match(options);
    const float radius = std::max(0.75F, 1.5F * pixel / grid.cell),
                full = 255 * std::pow(radius * grid.cell / (pixel * static_cast<float>(stride)), 2.0F);
    const Layer layer{static_cast<float>(pair.typical_height) - 4096 * rise,
                      rise / 128,
                      radius,
                      0.1F * full,
                      std::pow(tolerance / rise, 2.0F),
                      tolerance,
                      static_cast<float>(pair.typical_height)};
    queue.fill(sums);
    queue.launch(kernels["scatter_points"],
                 costing(60 * std::pow(2 * radius + 1, 2), {epipolar.width / stride + 1, epipolar.height / stride + 1}),
                 epipolar, disparity, confidence, parallax, least, stride, grid, layer, sums);
    queue.launch(kernels["fuse_layer"], {grid.columns, grid.rows}, sums, grid, layer,
                 DeviceCamera(*pair.left, block.origin()), DeviceCamera(*pair.right, block.origin()), options.border,
                 fused);
    if (points.empty()) return 0;
    queue.launch(kernels["list_points"], {epipolar.width / apart, epipolar.height / apart}, epipolar, disparity,
                 confidence, parallax, least, apart, first_point, points);
    return epipolar.width / apart * (epipolar.height / apart);
  }

  void make_ortho(const Device& device, const DeviceArray& heights, const DeviceArray& ortho) const {
    Queue& queue = device.compute();
    const int span = static_cast<int>(std::min(grid.cell / block.pairs()[0].ground_pixel() + 0.25, 32.0)),
              count = grid.columns * grid.rows;
    queue.fill(sums);
    for (const View& view : block.views()) {
      queue.launch(block.program_for(view).kernel("add_to_ortho", {32, 8}),
                   costing(sample_cost * (span + 1) * (span + 1), {grid.columns, grid.rows}), block.on_device(view),
                   DeviceCamera(view, block.origin()), grid, heights, span, options.border, sums);
    }
    queue.launch(block.program_for(block.views()[0]).kernel("finish_ortho"), {count}, sums, count, ortho);
  }

  /// Refuses a grid without any height.
  double coverage(Queue& queue) const {
    const auto cells = fetch_records<int>(queue, counts);
    if (cells[1] == 0) refuse("nothing matched well enough for a height; lower `min-confidence` or `threshold`");
    return 1.0 * cells[1] / cells[0];
  }

  Options options;
  Block block;
  Georeference place;
  Grid grid{};
  /// Heights further apart than this disagree.
  float tolerance = 0;
  std::int64_t point_count = 0;
  std::vector<std::string> check_names;
  DeviceArray sums, fused, spare, counts, checks, errors;
  std::map<std::string, Kernel> kernels;
  bool has_run = false;
};

Dem::Dem(const Device& device, const Options& options)
    : Algorithm(device, declaration().info(), {}),
      plan_(std::make_unique<Plan>(device, declaration().checked(options))) {
  const Shape shape{plan_->grid.rows, plan_->grid.columns};
  const ArraySpec& photograph = plan_->block.views()[0].picture.spec();
  ArraySpec ortho{photograph.dtype, shape};
  if (PictureShape(photograph).channels >= 3) ortho.shape.push_back(3);
  plan_outputs({{"heights", {DType::float32, shape}},
                {"points", if_wanted(options.points, {DType::float32, {static_cast<int>(plan_->point_count), 3}})},
                {"ortho", if_wanted(options.ortho, ortho)},
                {"hillshade", if_wanted(options.hillshade, {DType::uint8, shape})},
                {"confidence", if_wanted(options.confidence, {DType::float32, shape})}});
}

Dem::~Dem() = default;

void Dem::schedule(Queue& queue, const DeviceArrays& /*inputs*/, const DeviceArrays& outputs) {
  Plan& plan = *plan_;
  const Grid grid = plan.grid;
  const Extent cells{grid.columns, grid.rows};
  const auto& pairs = plan.block.pairs();
  int points = 0, done = 0;
  queue.fill(plan.fused);
  queue.fill(plan.counts);
  for (const Pair& pair : pairs) {
    points += plan.add_pair(queue, pair, named(outputs)["points"], points);
    device().progress("pairs", ++done, std::ssize(pairs));
  }
  const DeviceArray& heights = named(outputs)["heights"];
  const DeviceArray &measured = plan.options.fill ? plan.spare : heights,
                    &filled = plan.options.fill ? heights : plan.spare;
  queue.launch(plan.kernels["reject_blunders"], costing(8 * 1500, {cells.count() / 8 + 1}), plan.fused, grid,
               plan.tolerance, measured, named(outputs)["confidence"], plan.counts);
  if (plan.options.fill || plan.options.ortho)
    queue.launch(plan.kernels["fill_holes"], costing(30'000, cells), measured, plan.fused, grid, filled);
  if (points > 0)
    queue.launch(plan.kernels["compare_points"], {points}, measured, grid, named(outputs)["points"], points,
                 2 * plan.tolerance + grid.cell, DeviceArray());
  if (const int count = static_cast<int>(plan.check_names.size()))
    queue.launch(plan.kernels["compare_points"], {count}, heights, grid, plan.checks, count, 0.0F, plan.errors);
  if (plan.options.hillshade)
    queue.launch(plan.kernels["hillshade"], cells, heights, grid, named(outputs)["hillshade"]);
  if (plan.options.ortho) plan.make_ortho(device(), filled, named(outputs)["ortho"]);
  plan.has_run = true;
}

std::vector<std::string> Dem::inspect() const {
  if (plan_->has_run) plan_->coverage(device().compute());
  return plan_->block.warnings();
}

Report Dem::report() const {
  if (!plan_->has_run) return {};
  std::vector<std::string> pairs, names;
  for (const Pair& pair : plan_->block.pairs()) pairs.push_back(pair.name());
  const auto& transform = plan_->place.transform;
  Report report{{"pairs", pairs},
                {"resolution_m", transform[1]},
                {"geotransform", Numbers(transform.begin(), transform.end())},
                {"coverage", plan_->coverage(device().compute())}};
  if (plan_->errors.empty()) return report;
  Numbers errors;
  const auto all = fetch_records<float>(device().compute(), plan_->errors);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!std::isnan(all[i])) names.push_back(plan_->check_names[i]), errors.push_back(all[i]);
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
                               {"check_points_without_height", std::ssize(all) - std::ssize(errors)}});
  return report;
}

Header Dem::header(int output, const Header& /*input*/) const {
  if (output_name(output) == "points")
    return {{"ORIGINX", plan_->block.origin()[0]}, {"ORIGINY", plan_->block.origin()[1]}};
  Header header = plan_->place.cards();
  if (is_integer(outputs().at(output).dtype)) header.push_back({"NODATA", 0.0});
  return header;
}

}  // namespace opticl
