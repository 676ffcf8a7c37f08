#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <opticl/timeline.hpp>

#include "algorithms/basic/records.hpp"
#include "algorithms/hull/bands.hpp"
#include "algorithms/hull/facets.hpp"
#include "algorithms/hull/samples.hpp"
#include "runtime/parallel.hpp"

namespace opticl {
namespace {

using namespace hull;

constexpr int run_pixels = 4;

struct Class {
  Spectrum centre;
  int first_facet, end_facet, label;
};

std::vector<int> used_bands(const ClassifyOptions& options, const Bands& bands) {
  std::vector<int> used;
  for (int band = 0; !options.bands && band < bands.count; ++band) {
    if (band != bands.alpha) used.push_back(band);
  }
  for (const double band : options.bands.value_or(Numbers())) {
    if (band > bands.count || band != std::floor(band))
      refuse("`bands`: the raster has bands 1 to {}, and no {}", bands.count, band);
    used.push_back(static_cast<int>(band) - 1);
  }
  if (used.empty() || used.size() > most_bands)
    refuse("hulls span 1 to {} bands, not {}; choose some with `bands`", most_bands, used.size());
  return used;
}

}  // namespace

const Declaration<ClassifyOptions>& Classify::declaration() {
  static const Declaration<Options> declaration(
      {.name = "classify",
       .summary = "Classify a raster by the spectral hulls of training pixels",
       .example = "scene.tif --training fields.geojson -o classes.tif",
       .inputs = {raster_port()},
       .outputs = {{"classes", Kind::map, "0 for unknown; .tif is a GeoTIFF with a colour table"}}},
      {attached(&Options::training, {"training", "polygons with a class field, or a label raster"}, Kind::training),
       parameter(&Options::class_field,
                 {"class-field", "of the polygons; by default 'class' or the like, or the only one"}),
       parameter(&Options::bands, {"bands", "use only these, up to six", "", {1, 1024}}),
       parameter(&Options::trim, {"trim", "leave out each class's outliers", "share", {0, 0.5}}),
       parameter(&Options::margin, {"margin", "how far outside a hull a pixel may be", "band units", {0, 1e30}})});
  return declaration;
}

struct Classify::Plan {
  Plan(const Device& on, const ArraySpec& spec, const Options& chosen)
      : device(on), options(chosen), bands(spec, options.header), used(used_bands(options, bands)) {
    if (!options.training) refuse("classify needs `training`: polygons with a class field, or a label raster");
    concerning("`training`", [&] {
      const Labels labels = options.training(spec, options.header, options.class_field.value_or(""));
      const Timeline::Scope scope(device.timeline(), "read the labels", "host");
      samples.emplace(labels.raster, bands), names = labels.names;
    });
    label_type = samples->largest_label() < 256 ? DType::uint8 : DType::uint16;
    Macros macros = bands.macros();
    macros.insert({{"USED", used.size()}, {"USED_BANDS", used}, {"LABEL", label_type}, {"RUN", run_pixels}});
    kernel = device.program("hull/classify.cl", macros).kernel("classify");
  }

  void train(const Raster& raster) {
    const Timeline::Scope scope(device.timeline(), "train", "host");
    // Trimming weighs each pixel, and a hull needs only the outer ones.
    std::vector<ClassSpectra> gathered = samples->spectra(raster, used, options.trim == 0);
    const Timeline::Scope enclosing(device.timeline(), "enclose the classes", "host");
    std::vector<Polytope> polytopes(gathered.size());
    parallel_for(gathered.size(), [&](std::size_t i) {
      polytopes[i] = enclose(std::move(gathered[i].spectra), static_cast<int>(used.size()), options.trim);
    });
    std::vector<Facet> all;
    classes.clear(), trained.clear();
    for (std::size_t i = 0; i < gathered.size(); ++i) {
      const Polytope& polytope = polytopes[i];
      classes.push_back({polytope.centre, static_cast<int>(all.size()),
                         static_cast<int>(all.size() + polytope.facets.size()), gathered[i].label});
      all.insert(all.end(), polytope.facets.begin(), polytope.facets.end());
      trained.push_back(static_cast<double>(gathered[i].pixels));
    }
    table = put_records(device, classes), facets = put_records(device, all);
    strip_counts = device.allocate(DType::uint32, {static_cast<int>(classes.size()) + 1});
    counts.assign(classes.size() + 1, 0);
  }

  void classify(Queue& queue, const DeviceArray& strip, int rows, const DeviceArray& labels) {
    queue.fill(strip_counts);
    queue.launch(kernel,
                 costing(run_pixels * (12.0 * std::ssize(used) + 20) * (facets.shape()[0] + 8 * table.shape()[0]),
                         {divide_up(bands.width, run_pixels), rows}),
                 strip, bands.width, table, table.shape()[0], facets, static_cast<float>(options.margin), labels,
                 strip_counts);
    std::ranges::transform(counts, fetch_records<std::uint32_t>(queue, strip_counts), counts.begin(), std::plus());
  }

  Device device;
  Options options;
  Bands bands;
  std::vector<int> used;
  std::optional<Samples> samples;
  std::map<int, std::string> names;
  DType label_type;
  Kernel kernel;
  std::vector<Class> classes;
  Numbers trained, counts;
  DeviceArray table, facets, strip_counts;
};

Classify::Classify(const Device& device, const ArraySpec& raster, const Options& options)
    : Algorithm(device, declaration().info(), {raster}),
      plan_(std::make_unique<Plan>(device, raster, declaration().checked(options))) {
  set_outputs({{plan_->label_type, {raster.shape[0], raster.shape[1]}}});
}

Classify::~Classify() = default;

void Classify::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  plan_->train(Raster::of(queue.fetch(inputs[0])));
  plan_->classify(queue, inputs[0], plan_->bands.height, outputs[0]);
}

void Classify::stream(const HostArrays& inputs, const HostArrays& outputs) {
  run_raster(Raster::of(inputs[0]), outputs);
}

void Classify::run_raster(const Raster& raster, const HostArrays& outputs) {
  Queue& queue = device().compute();
  plan_->train(raster);
  StripFeed feed(device(), plan_->bands, 2);
  const DeviceArray labels = device().allocate(plan_->label_type, {feed.rows(), plan_->bands.width});
  feed.run(raster, [&](const DeviceArray& strip, int first_row, int rows) {
    plan_->classify(queue, strip, rows, labels);
    queue.download(labels, outputs[0], {0, first_row, 0, rows});
  });
  queue.finish();
  check();
}

Report Classify::report() const {
  if (plan_->counts.empty()) return {};
  Numbers labels;
  std::vector<std::string> names;
  for (const Class& each : plan_->classes) {
    labels.push_back(each.label);
    names.push_back(plan_->names.contains(each.label) ? plan_->names.at(each.label) : std::to_string(each.label));
  }
  return {{"classes", labels},
          {"names", names},
          {"training_pixels", plan_->trained},
          {"counts", Numbers(plan_->counts.begin(), plan_->counts.end() - 1)},
          {"unknown", static_cast<std::int64_t>(plan_->counts.back())}};
}

Header Classify::header(int /*output*/, const Header& input) const {
  Header header = place_of(input);
  header.push_back({"CLASSES", std::int64_t{plan_->classes.empty() ? 0 : plan_->classes.back().label}});
  for (const auto& [label, name] : plan_->names) header.push_back({fmt::format("CLASS{}", label), name});
  return header;
}

}  // namespace opticl
