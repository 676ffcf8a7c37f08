#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <utility>

#include "algorithms/common/records.hpp"
#include "algorithms/hull/bands.hpp"
#include "algorithms/hull/expression.hpp"

namespace opticl {
namespace {

using namespace hull;

constexpr int longest_overlay_side = 2048;
/// With 2^24 pixels to a row, a block's count still fits in 31 bits.
constexpr int most_block_rows = 64;

/// A float cannot tell all 32-bit integers apart.
DType colour_type(const Bands& bands) {
  if (bands.dtype == DType::float64) return DType::float64;
  return is_integer(bands.dtype) && size_of(bands.dtype) > 2 ? DType::int64 : DType::float32;
}

/// Sorted rows of a colour and its number.
HostArray colour_table(const HostArray& colours, const Bands& bands) {
  if (colours.empty()) return {};
  const int given = colours.spec().length(-1);
  if (colours.spec().rank() != 2 || (given != bands.count && (given != bands.count - 1 || bands.alpha != given))) {
    refuse("`colours` has {} value(s) to a line, and the raster has {} band(s)", given, bands.count);
  }
  std::vector<std::vector<double>> rows;
  const HostArray floats = colours.converted(colour_type(bands)).converted(DType::float64);
  for (int i = 0; i < colours.shape()[0]; ++i) {
    const auto values = floats.slice(i).values<double>();
    rows.emplace_back(values.begin(), values.end()).push_back(i + 1);
  }
  std::ranges::sort(rows);
  std::vector<double> table;
  for (const auto& row : rows) table.insert(table.end(), row.begin(), row.end());
  return HostArray::of(table, {colours.shape()[0], given + 1}).converted(colour_type(bands));
}

Port exact_raster_port() {
  Port port = raster_port();
  port.dtypes.push_back(DType::float64);
  return port;
}

int class_count(const HullOptions& options, const Bands& bands) {
  if (!options.per_class) return 1;
  if (!options.colours.empty()) return options.colours.shape()[0];
  if (bands.count - (bands.alpha > 0) > 1)
    refuse("`per-class` needs a raster of one band of labels, or `colours`; this has {} bands", bands.count);
  return options.max_classes;
}

}  // namespace

const Declaration<HullOptions>& Hull::declaration() {
  static const Declaration<Options> declaration(
      {.name = "hull",
       .summary = "Find the convex hull of a raster's selected pixels",
       .example = "scene.tif --where 'b4 > 2 * b3' -o hull.geojson --save overlay=hull.png",
       .inputs = {exact_raster_port()},
       .outputs = {{"hull", Kind::polygons, "as .geojson, .gpkg, .csv or .npy"},
                   {"mask", Kind::image, "255 where selected"},
                   {"filled", Kind::image, "255 within a hull"},
                   {.name = "overlay",
                    .kind = Kind::image,
                    .help = "the raster with the selection and the hulls, at most 2048 pixels long",
                    .preview = true}}},
      {with_role(Role::colours,
                 calibration(&Options::colours,
                             {"colours", "select these: one to a line, as [10, 200, 30], 10,200,30 or #0ac81e"},
                             Kind::colours)),
       parameter(&Options::tolerance, {"tolerance", "how far each band may be from a colour", "", {0, 1e30}}),
       parameter(&Options::where, {"where", "select by a condition on the bands, such as 'b4 > 2 * b3 && b1 != 0'"}),
       attached(&Options::mask, {"mask", "select where this raster is not 0"}, Kind::raster),
       with_role(Role::labels,
                 parameter(&Options::per_class, {"per-class", "one hull for each colour, or else for each value"})),
       parameter(&Options::max_classes, {"max-classes", "the values that `per-class` makes room for", "", {1, 65535}})},
      {{"mask", &Options::save_mask}, {"filled", &Options::filled}, {"overlay", &Options::overlay}});
  return declaration;
}

struct Hull::Plan {
  Plan(const Device& on, const ArraySpec& spec, const Options& chosen)
      : device(on),
        options(chosen),
        bands(spec, options.metadata),
        classes(class_count(options, bands)),
        // A convex polygon on an n x n lattice has about 3.5 n^(2/3) vertices at most.
        room(std::min(2 * std::min(bands.width, bands.height),
                      32 + static_cast<int>(4 * std::pow(std::max(bands.width, bands.height), 2.0 / 3)))),
        step(divide_up(std::max(bands.width, bands.height), longest_overlay_side)) {
    const bool masked = !options.mask.spec.empty(), selects = masked || !options.colours.empty() || options.per_class;
    if (masked && options.mask.spec.shape != Shape{bands.height, bands.width, 1})
      refuse("`mask` must be one band of {} x {}, and is {}", bands.width, bands.height,
             to_string(options.mask.spec.shape));
    if (masked)
      concerning("`mask`",
                 [&] { check_same_ground(options.mask.metadata.place, options.metadata.place, options.mask.spec); });
    // A row takes 16 bytes, and up to 36 more in the chains.
    if (classes > 65535 || std::int64_t{52} * classes * (bands.height + most_block_rows) > device.free_memory() / 2)
      refuse("{} classes of {} rows are too many for this device's memory", classes, bands.height);
    mask_type = options.mask.spec.dtype == DType::uint8 ? DType::uint8 : DType::float32;
    colours = device.put(colour_table(options.colours, bands));
    const Condition where =
        options.where
            ? concerning("`where`", [&] { return compile_condition(*options.where, bands.count, bands.dtype); })
            : Condition{selects ? "true" : "lit"};
    if (!where.numbers.empty()) numbers = device.put(HostArray::of(where.numbers));
    Macros macros = bands.macros();
    macros.insert({{"WHERE", where.code},
                   {"COLOUR_BANDS", colours.empty() ? 0 : colours.shape()[1] - 1},
                   {"COLOUR", kernel_type(colour_type(bands))},
                   {"DISTANCE", is_integer(colour_type(bands)) ? DType::int64 : DType::float32},
                   {"PER_CLASS", int{options.per_class}},
                   {"MASKED", int{masked}},
                   {"MASK", mask_type},
                   {"SOURCE_BYTES", size_of(bands.dtype)},
                   {"GROUP", device.group_size("hull.group", 128)}});
    labels = device.allocate(DType::int32, {classes + 2});
    rows = device.allocate(DType::int32, {classes, bands.height, 4});
    const int block = std::clamp(device.group_size("hull.block", 64), 16, most_block_rows);
    chains = device.allocate(DType::int32, {classes, 4, divide_up(bands.height, block), 2 + block, 2});
    if (options.overlay)
      thumbnail = device.allocate(DType::float32, {divide_up(bands.height, step), divide_up(bands.width, step), 4}),
      levels = device.allocate(DType::float32, {2});
    const Program select = device.program("hull/select.cl", macros),
                  chain =
                      device.program("hull/chains.cl", {{"GROUP", device.group_size("hull.chains")}, {"BLOCK", block}}),
                  pictures = device.program("hull/pictures.cl", {{"GROUP", device.group_size("hull.group", 128)}});
    for (const char* name : {"clear_classes", "select_rows", "sample_strip"})
      kernels[name] = select.kernel(name, {128});
    for (const char* name : {"chain_blocks", "merge_chains"}) kernels[name] = chain.kernel(name);
    for (const char* name : {"span_hulls", "fill_hulls", "measure_thumbnail", "draw_hulls"})
      kernels[name] = pictures.kernel(name, {128});
  }

  void start(Queue& queue) {
    if (options.per_class)
      queue.launch(kernels["clear_classes"], {bands.height, classes}, classes, bands.height, labels, rows);
  }

  /// The buffers for the mask and the selection are made at the first strip, whose height they need.
  void select(Queue& queue, const DeviceArray& strip, int first_row, int count) {
    const auto reserve = [&](DeviceArray& array, DType dtype) {
      if (array.empty() || array.shape()[0] < count) array = device.allocate(dtype, {count, bands.width});
    };
    if (options.save_mask || options.filled || options.overlay) reserve(bytes, DType::uint8);
    if (!options.mask.spec.empty() && std::exchange(mask_rows, {first_row, count}) != std::pair(first_row, count)) {
      const HostArray part(mask_type, {count, bands.width, 1});
      options.mask.read(first_row, part);
      if (const auto nodata = options.mask.metadata.band(0).nodata; nodata && *nodata != 0) {
        if (mask_type == DType::uint8) std::ranges::replace(part.values<std::uint8_t>(), *nodata, 0);
        if (mask_type == DType::float32) std::ranges::replace(part.values<float>(), static_cast<float>(*nodata), 0.0F);
      }
      reserve(mask, mask_type);
      queue.wait(queue.upload(part, mask.viewed_as(part.spec())));
    }
    const Kernel& kernel = kernels["select_rows"];
    const int listed = colours.empty() ? 0 : colours.shape()[0];
    // About the listed colours that share a pixel's first band, within the tolerance.
    const double near = listed * std::min((1 + 2 * options.tolerance) / 256, 1.0);
    const double pixel_cost = 100 + bands.count * (20 + 10 * near) + 4.0 * options.where.value_or("").size();
    queue.launch(kernel, kernel.groups({count}, pixel_cost * bands.width), strip, mask, bands.width, first_row, count,
                 bands.height, numbers, colours, listed, static_cast<float>(options.tolerance), labels, classes, rows,
                 bytes);
    if (options.overlay)
      queue.launch(kernels["sample_strip"], {thumbnail.shape()[1], count / step + 1}, strip, bytes, bands.width,
                   first_row, count, step, thumbnail.shape()[1], thumbnail);
  }

  void finish(Queue& queue, const DeviceArray& output, const DeviceArray& overlay) {
    hulls = output;
    const Kernel &first = kernels["chain_blocks"], &then = kernels["merge_chains"];
    const int blocks = chains.shape()[2];
    queue.launch(first, first.groups({blocks, classes}, 1e6), rows, bands.height, chains);
    queue.launch(then, then.groups({classes}, 500.0 * bands.height), chains, blocks,
                 options.per_class ? labels : DeviceArray(), room, hulls);
    if (options.filled || options.overlay)
      queue.launch(kernels["span_hulls"], costing(60.0 * room, {bands.height, classes}), hulls, room, bands.height,
                   rows);
    if (!options.overlay) return;
    const int columns = thumbnail.shape()[1];
    queue.launch(kernels["measure_thumbnail"],
                 kernels["measure_thumbnail"].groups({1}, 3.0 * columns * thumbnail.shape()[0]), thumbnail,
                 columns * thumbnail.shape()[0], levels);
    queue.launch(kernels["draw_hulls"], costing(150.0 * classes, {columns, thumbnail.shape()[0]}), thumbnail, levels,
                 columns, step, rows, classes, bands.height, overlay);
  }

  void fill(Queue& queue, int first_row, int count, const DeviceArray& filled) {
    queue.launch(kernels["fill_hulls"], costing(20.0 * classes, {bands.width, count}), rows, classes, bands.width,
                 bands.height, first_row, filled);
  }

  template <class Source>
  void run(const Source& source, const Named<HostArray>& outputs) {
    Queue& queue = device.compute();
    if (!feed) {
      staged = {device.allocate(outputs["hull"].spec()), device.allocate(outputs["overlay"].spec())};
      feed.emplace(device, bands, options.mask.spec.empty() ? 1 : 5);
    }
    start(queue);
    feed->run(source, [&](const DeviceArray& strip, int first_row, int count) {
      select(queue, strip, first_row, count);
      if (options.save_mask) queue.download(bytes, outputs["mask"], {0, first_row, 0, count});
    });
    finish(queue, staged[0], staged[1]);
    for (int first = 0; options.filled && first < bands.height; first += feed->rows()) {
      const int count = std::min(feed->rows(), bands.height - first);
      fill(queue, first, count, bytes);
      queue.download(bytes, outputs["filled"], {0, first, 0, count});
    }
    if (options.overlay) queue.download(staged[1], outputs["overlay"]);
    queue.wait(queue.download(hulls, outputs["hull"]));
  }

  Device device;
  Options options;
  Bands bands;
  int classes, room, step;
  DType mask_type;
  std::pair<int, int> mask_rows;
  DeviceArray numbers, colours, labels, rows, chains, thumbnail, levels, mask, bytes, hulls;
  DeviceArrays staged;
  std::optional<StripFeed> feed;
  std::map<std::string_view, Kernel> kernels;
};

Hull::Hull(const Device& device, const ArraySpec& raster, const Options& options)
    : Algorithm(device, declaration().info(), {raster}),
      plan_(std::make_unique<Plan>(device, raster, declaration().checked(options))) {
  const ArraySpec bytes{DType::uint8, {raster.shape[0], raster.shape[1]}};
  plan_outputs({{"hull", {DType::int32, {plan_->classes, 2 + plan_->room, 2}}},
                {"mask", if_wanted(options.save_mask, bytes)},
                {"filled", if_wanted(options.filled, bytes)},
                {"overlay", if_wanted(options.overlay, {DType::uint8,
                                                        {divide_up(raster.shape[0], plan_->step),
                                                         divide_up(raster.shape[1], plan_->step), 3}})}});
}

Hull::~Hull() = default;

void Hull::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  plan_->start(queue);
  plan_->select(queue, inputs[0], 0, plan_->bands.height);
  if (plan_->options.save_mask) queue.copy(plan_->bytes, named(outputs)["mask"]);
  plan_->finish(queue, named(outputs)["hull"], named(outputs)["overlay"]);
  if (plan_->options.filled) plan_->fill(queue, 0, plan_->bands.height, named(outputs)["filled"]);
}

void Hull::stream(const HostArrays& inputs, const HostArrays& outputs) { plan_->run(inputs[0], named(outputs)); }
void Hull::run_raster(const Raster& raster, const HostArrays& outputs) {
  plan_->run(raster, named(outputs));
  check();
}

std::vector<std::string> Hull::inspect() const {
  if (plan_->hulls.empty() || !plan_->options.per_class) return {};
  const auto labels = fetch_records<int>(device().compute(), plan_->labels);
  if (labels[plan_->classes] != 0) refuse("it has more than {} values; raise `max-classes`", plan_->classes);
  if (labels[plan_->classes + 1] == 0) return {};
  return {
      "some values are not whole numbers below 2^31, so `per-class` merged them with the next such number towards "
      "zero"};
}

Report Hull::report() const {
  if (plan_->hulls.empty()) return {};
  inspect();
  const std::vector<Polygon> polygons = polygons_of(device().compute().fetch(plan_->hulls));
  Numbers labels, counts, areas;
  std::vector<Numbers> vertices;
  std::int64_t count = 0;
  for (const Polygon& polygon : polygons) {
    labels.push_back(polygon.label), counts.push_back(static_cast<double>(polygon.count)),
        areas.push_back(polygon.area()), count += polygon.count;
    for (const auto& [x, y] : polygon.vertices)
      vertices.push_back(plan_->options.per_class ? Numbers{1.0 * x, 1.0 * y, 1.0 * polygon.label}
                                                  : Numbers{1.0 * x, 1.0 * y});
  }
  if (plan_->options.per_class)
    return {
        {"count", count}, {"classes", labels}, {"counts", counts}, {"areas_px", areas}, {"class_vertices", vertices}};
  return {{"count", count}, {"vertices", vertices}, {"area_px", areas.at(0)}};
}

Metadata Hull::metadata(int output, const Metadata& input) const {
  const double step = output_name(output) == "overlay" ? plan_->step : 1;
  return regridded(place_of(input), {.step = {step, step}});
}

}  // namespace opticl
