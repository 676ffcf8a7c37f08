#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <opticl/fail.hpp>
#include <opticl/timeline.hpp>

#include "algorithms/classify/band_match.hpp"
#include "algorithms/classify/classifier.hpp"
#include "algorithms/classify/facets.hpp"
#include "algorithms/classify/validation.hpp"

namespace opticl {
namespace {

using namespace classify;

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
  if (used.empty()) refuse("there are no bands to classify by");
  if (options.method == ClassMethod::hull && used.size() > most_bands)
    refuse("hulls span 1 to {} bands, not {}; choose some with `bands`, or use `method` forest", most_bands,
           used.size());
  return used;
}

Model model_for(const ClassifyOptions& options) {
  Model model =
      Model::read({reinterpret_cast<const char*>(options.model.bytes().data()), options.model.bytes().size()});
  if (options.training || options.bands) refuse("it is trained already, and takes no `training` or `bands`");
  if (options.method.value_or(model.method) != model.method)
    refuse("its `method` is {}", method_names()[static_cast<int>(model.method)]);
  if (model.method == ClassMethod::hull && options.margin > 0 && model.parameters.is_object())
    model.parameters["margin"] = options.margin;
  return model;
}

void check_combination(const ClassifyOptions& options) {
  const bool clusters = options.method == ClassMethod::kmeans;
  if (clusters && (options.training || options.validation))
    refuse("kmeans finds its own clusters, and takes no `training` or `validation`");
  if (!clusters && options.model.empty() && !options.training)
    refuse(
        "classify needs `training`, which is polygons with a class field or a label raster; or a `model`; or "
        "`method` kmeans");
  if (options.probabilities && (clusters || options.method == ClassMethod::hull))
    refuse("only `method` forest and likelihood give probabilities");
}

}  // namespace

const Declaration<ClassifyOptions>& Classify::declaration() {
  static const Declaration<Options> declaration(
      {.name = "classify",
       .summary = "Classify the pixels of a raster by their bands",
       .example = "scene.tif --training fields.geojson -o classes.tif",
       .inputs = {hull::raster_port()},
       .outputs = {{"classes", Kind::map, "nodata for unknown; .tif is a GeoTIFF with a colour table"},
                   {"confidence", Kind::map, "from 0 to 1"},
                   {"model", Kind::model, "what was trained, as .json, for other scenes"},
                   {"probabilities", Kind::array, "(H, W, classes), for forest and likelihood"}}},
      {choice(&Options::method, method_names(),
              {"method", "by default forest, which is usually best; kmeans needs no training"}),
       attached(&Options::training, {"training", "polygons or points with a class field, or a label raster"},
                Kind::training),
       attached(&Options::validation, {"validation", "other such labels, to measure the accuracy by"}, Kind::training),
       calibration(&Options::model, {"model", "a saved one, in place of training"}, Kind::model),
       parameter(&Options::class_field,
                 {"class-field", "of the polygons; by default 'class' or the like, or the only one"}),
       parameter(&Options::bands, {"bands", "use only these; hulls take up to six", "", {1, 1024}}),
       parameter(&Options::trim, {"trim", "hull: leave out each class's outliers", "share", {0, 0.5}}),
       parameter(&Options::margin, {"margin", "hull: how far outside one a pixel may be", "band units", {0, 1e30}}),
       parameter(&Options::regularisation,
                 {"regularisation", "likelihood: the share of the usual variances in each class's", "", {0, 1}}),
       parameter(&Options::trees, {"trees", "forest: how many", "", {1, 2000}}),
       parameter(&Options::clusters, {"clusters", "kmeans: how many", "", {2, 255}}),
       parameter(&Options::samples,
                 {"samples", "all but hull: train on about so many of a larger class", "pixels", {10, 1 << 21}}),
       switchable("3", parameter(&Options::smooth,
                                 {"smooth", "let the pixels within this radius vote together", "pixels", {0, 32}})),
       parameter(&Options::seed, {"seed", "of the samples, the trees and the clusters", "", {0, 65535}})},
      {{"confidence", &Options::confidence},
       {"model", &Options::save_model},
       {"probabilities", &Options::probabilities}});
  return declaration;
}

struct Classify::Plan {
  Plan(const Device& on, const ArraySpec& spec, const Options& chosen)
      : device(on), options(chosen), features{Bands(spec, options.metadata)} {
    const bool given = !options.model.empty();
    if (given) model = concerning("`model`", [&] { return model_for(options); });
    const bool needs_hulls = options.trim > 0 || options.margin > 0;
    options.method =
        given ? model.method : options.method.value_or(needs_hulls ? ClassMethod::hull : ClassMethod::forest);
    check_combination(options);
    features.used =
        given ? concerning("`model`", [&] { return matched_bands(model, features.bands, options.metadata, doubts); })
              : used_bands(options, features.bands);
    features.takes_missing = given ? model.takes_missing : options.method == ClassMethod::forest;
    features.needs_all = options.method != ClassMethod::hull && !features.takes_missing;
    if (!given) training = options.training ? labelled("`training`", options.training, spec) : Labelled(features.bands);
    if (options.validation) truth = labelled("`validation`", options.validation, spec);
    if (truth && training) keep_validation_apart();
    const std::vector<int>& labels = this->labels();
    label_type = labels.back() < (labels.front() == 0 ? 255 : 256) ? DType::uint8 : DType::uint16;
    unknown = unknown_label(labels, label_type);
    if (given)
      concerning("`model`", [&] { classifier.emplace(device, model, features, label_type, unknown, options); });
  }

  const std::vector<int>& labels() const { return training ? training->labels() : model.labels; }

  void keep_validation_apart() {
    const auto all = std::reduce(truth->sizes().begin(), truth->sizes().end());
    trained_on_too = truth->leave_out(*training);
    const std::string fact = fmt::format("{} of the {} pixels of `validation` were trained on", trained_on_too, all);
    if (trained_on_too == all) {
      doubts.push_back(fact + ", so the accuracy is too good");
    } else if (4 * trained_on_too > all) {
      doubts.push_back(fact + ", and are left out of the accuracy");
    } else if (trained_on_too > 0) {
      device.note(fact + ", and are left out of the accuracy");
    }
  }

  Labelled labelled(const std::string& name, const Training& source, const ArraySpec& spec) {
    const Timeline::Scope scope(device.timeline(), "read the labels", "host");
    Labelled found = concerning(name, [&] {
      return Labelled(source(spec, options.metadata, options.class_field.value_or("")), features.bands);
    });
    for (const std::string& note : found.notes()) device.note(joined({name, note}, ": "));
    for (const std::string& warning : found.warnings()) doubts.push_back(joined({name, warning}, ": "));
    return found;
  }

  Classifier& trained_on(const Raster& raster) {
    if (training) {
      const Timeline::Scope scope(device.timeline(), "train", "host");
      model = Model::train(raster, features, *training, options);
      if (options.probabilities && model.labels != training->labels())
        refuse("some classes have no training pixel with data, so their probabilities cannot be given");
      classifier.emplace(device, model, features, label_type, unknown, options);
    }
    counted = {};
    return classifier.value();
  }

  void validate(const Raster& raster, const HostArray& classes) {
    if (truth) validation.emplace(model, *truth, raster, features, classes);
  }

  /// After `enqueue` they are still on the device.
  const Classifier::Counts& counts() {
    if (classifier && std::exchange(uncounted, false)) classifier->add_counts(device.compute(), counted);
    return counted;
  }

  Device device;
  Options options;
  Features features;
  std::optional<Labelled> training, truth;
  DType label_type;
  int unknown = 0;
  std::int64_t trained_on_too = 0;
  std::vector<std::string> doubts;
  Model model;
  std::optional<Classifier> classifier;
  std::optional<Validation> validation;
  Classifier::Counts counted;
  bool uncounted = false;
};

Classify::Classify(const Device& device, const ArraySpec& raster, const Options& options)
    : Algorithm(device, declaration().info(), {raster}),
      plan_(std::make_unique<Plan>(device, raster, declaration().checked(options))) {
  const Shape map{raster.shape[0], raster.shape[1]};
  plan_outputs(
      {{"classes", {plan_->label_type, map}},
       {"confidence", if_wanted(options.confidence, {DType::float32, map})},
       {"model", if_wanted(options.save_model, {DType::uint8, {1}})},
       {"probabilities", if_wanted(options.probabilities,
                                   {DType::float32, {map[0], map[1], static_cast<int>(plan_->labels().size())}})}});
  for (const std::string& doubt : plan_->doubts) warn(doubt);
}

Classify::~Classify() = default;

void Classify::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const Raster raster = plan_->training || plan_->truth ? Raster::of(queue.fetch(inputs[0])) : Raster();
  plan_->trained_on(raster).enqueue(queue, inputs[0], {0, plan_->features.bands.height},
                                    {outputs[0], named(outputs)["confidence"], named(outputs)["probabilities"]});
  plan_->uncounted = true;
  if (plan_->truth) plan_->validate(raster, queue.fetch(outputs[0]));
}

void Classify::stream(const HostArrays& inputs, const HostArrays& outputs) {
  run_raster(Raster::of(inputs[0]), outputs);
}

void Classify::run_raster(const Raster& raster, const HostArrays& outputs) {
  Queue& queue = device().compute();
  Classifier& classifier = plan_->trained_on(raster);
  const Options& options = plan_->options;
  hull::StripFeed feed(device(), plan_->features.bands, classifier.bytes_per_pixel());
  const int rows = std::min(feed.rows() + options.smooth, plan_->features.bands.height),
            width = plan_->features.bands.width;
  const Maps maps{
      device().allocate(plan_->label_type, {rows, width}),
      device().allocate(if_wanted(options.confidence, {DType::float32, {rows, width}})),
      device().allocate(
          if_wanted(options.probabilities, {DType::float32, {rows, width, static_cast<int>(plan_->labels().size())}}))};
  plan_->uncounted = false;
  feed.run(raster, [&](const DeviceArray& strip, int first_row, int strip_rows) {
    plan_->counts();
    const auto [first, count] = classifier.enqueue(queue, strip, {first_row, strip_rows}, maps);
    plan_->uncounted = true;
    if (count == 0) return;
    queue.download(maps.labels, outputs[0], {0, first, 0, count});
    if (options.confidence) queue.download(maps.confidence, named(outputs)["confidence"], {0, first, 0, count});
    if (options.probabilities)
      queue.download(maps.probabilities, named(outputs)["probabilities"], {0, first, 0, count});
  });
  queue.finish();
  plan_->validate(raster, outputs[0]);
  check();
}

std::vector<std::string> Classify::inspect() const {
  const Classifier::Counts& counts = plan_->counts();
  const Model& model = plan_->model;
  const double with_data = std::reduce(counts.pixels.begin(), counts.pixels.end(), counts.unclassed);
  std::vector<std::string> warnings = plan_->validation ? plan_->validation->warnings() : std::vector<std::string>();
  if (counts.unclassed > 0.2 * with_data)
    warnings.push_back(
        fmt::format("{:.0f} % of the pixels lie outside every hull, and are unknown; `method` forest or likelihood "
                    "gives each a class, and `margin` widens the hulls",
                    100 * counts.unclassed / with_data));
  if (counts.strange > 0.5 * with_data)
    warnings.push_back(
        fmt::format("{:.0f} % of the pixels lie far outside the values that were trained on; check that the bands "
                    "have the same order and units, or train on more kinds of ground",
                    100 * counts.strange / with_data));
  if (with_data == 0) warnings.emplace_back("no pixel has data in the bands that count");
  if (plan_->options.training && plan_->training) {
    std::vector<std::string> lost;
    for (const int label : plan_->training->labels()) {
      if (!std::ranges::binary_search(model.labels, label)) lost.push_back(model.name_of(label));
    }
    for (const auto& [label, name] : model.names) {
      if (!std::ranges::binary_search(plan_->training->labels(), label)) lost.push_back(name);
    }
    if (!lost.empty())
      warnings.push_back("these classes have no training pixel with data in the raster, and are left out: " +
                         joined(lost));
  }
  return warnings;
}

Report Classify::report() const {
  const Classifier::Counts& counts = plan_->counts();
  if (counts.pixels.empty()) return {};
  const Model& model = plan_->model;
  std::vector<std::string> names;
  for (const int label : model.labels) names.push_back(model.name_of(label));
  Report report{{"method", method_names()[static_cast<int>(model.method)]},
                {"classes", Numbers(model.labels.begin(), model.labels.end())},
                {"names", names},
                {"training_pixels", model.training_pixels},
                {"counts", counts.pixels},
                {"unknown", static_cast<std::int64_t>(counts.unclassed + counts.missing)}};
  if (model.method == ClassMethod::kmeans)
    report.emplace_back("centres", model.parameters.at("centres").get<std::vector<Numbers>>());
  if (plan_->validation) std::ranges::copy(plan_->validation->report(), std::back_inserter(report));
  if (plan_->validation && plan_->training) report.emplace_back("validation_trained_on", plan_->trained_on_too);
  return report;
}

HostArray Classify::model() const {
  if (!plan_->classifier) fail("classify has no model before its first run");
  const std::string text = plan_->model.text();
  return HostArray::of(std::vector<std::uint8_t>(text.begin(), text.end()));
}

Value Classify::value(int output) const { return output_name(output) == "model" ? Value(ModelFile{model()}) : Value(); }

std::optional<Interval> Classify::range(int output) const {
  return output_name(output) == "confidence" || output_name(output) == "probabilities" ? std::optional(Interval{0, 1})
                                                                                       : std::nullopt;
}

Metadata Classify::metadata(int output, const Metadata& input) const {
  if (output_name(output) == "model") return {};
  Metadata result = place_of(input);
  const Model& model = plan_->model;
  if (output == 0) {
    result.legend = Legend{model.labels.empty() ? 0 : model.labels.back(), model.names};
    result.declare_nodata(plan_->unknown);
  }
  if (output_name(output) != "probabilities") return result;
  result.last_axis = LastAxis::channels;
  for (const int label : plan_->labels()) result.bands.push_back({model.name_of(label)});
  return result;
}

}  // namespace opticl
