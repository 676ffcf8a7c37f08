#include "algorithms/classify/model.hpp"

#include <cmath>
#include <numeric>
#include <opticl/fail.hpp>

namespace opticl::classify {
namespace {

constexpr const char* model_format = "opticl-classifier";
constexpr int model_version = 2, most_sampled_classes = 1024;
/// Of all classes together.
constexpr std::int64_t most_sampled_pixels = 1 << 21, most_sampled_values = 1 << 26;

void note_ranges(const Sample& sample, Model& model) {
  model.lowest.assign(sample.features, INFINITY), model.highest.assign(sample.features, -INFINITY);
  for (const std::vector<float>& values : sample.classes) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t k = i % sample.features;
      model.lowest[k] = std::fmin(model.lowest[k], values[i]);
      model.highest[k] = std::fmax(model.highest[k], values[i]);
    }
  }
  // A band may be missing in every pixel.
  for (std::vector<float>* ends : {&model.lowest, &model.highest})
    std::ranges::replace_if(
        *ends, [](float end) { return std::isinf(end); }, 0);
}

bool ascends_within(const std::vector<int>& values, int low, int high) {
  return !values.empty() && values.front() >= low && values.back() <= high &&
         std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

}  // namespace

const std::vector<std::string>& method_names() {
  static const std::vector<std::string> names{"hull", "likelihood", "forest", "kmeans"};
  return names;
}

void append_numbers(std::vector<float>& numbers, const Json& list, std::size_t count) {
  const auto values = list.get<std::vector<float>>();
  if (values.size() != count) refuse("it is damaged: a list has {} numbers in place of {}", values.size(), count);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    refuse("it has a number beyond single precision");
  numbers.insert(numbers.end(), values.begin(), values.end());
}

Model Model::train(const Raster& raster, const Features& features, const Labelled& training,
                   const ClassifyOptions& options) {
  Model model{options.method.value(), features.bands.count - (features.bands.alpha >= 0), features.used};
  const bool clusters = model.method == ClassMethod::kmeans;
  std::vector<std::int64_t> pixels;
  Sample sample;
  if (model.method == ClassMethod::hull) {
    model.parameters = train_hulls(raster, features, training, options, pixels);
  } else {
    const std::int64_t classes = std::ssize(training.labels());
    if (classes > most_sampled_classes)
      refuse("`method` {} takes up to {} classes, not {}", method_names()[static_cast<int>(model.method)],
             most_sampled_classes, classes);
    const std::int64_t wanted = std::int64_t{options.samples} * (clusters ? 4 : 1);
    const auto each =
        std::min({wanted, most_sampled_pixels / classes, most_sampled_values / features.count() / classes});
    sample = training.sample(raster, features, static_cast<int>(each), options.seed);
    for (const std::vector<float>& values : sample.classes) pixels.push_back(std::ssize(values) / features.count());
    for (auto i = std::ssize(pixels) - 1; i >= 0; --i) {
      if (pixels[i] == 0)
        sample.classes.erase(sample.classes.begin() + i), sample.shares.erase(sample.shares.begin() + i);
    }
    note_ranges(sample, model);
  }
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (pixels[i] > 0)
      model.labels.push_back(training.labels()[i]), model.training_pixels.push_back(static_cast<double>(pixels[i]));
  }
  if (model.labels.empty()) refuse("all {}pixels are without data", clusters ? "" : "training ");
  model.names = training.names();
  model.takes_missing = features.takes_missing;
  for (const int band : features.used) {
    model.band_names.push_back(options.metadata.band(band).name);
    model.band_units.push_back(options.metadata.band(band).unit);
  }
  if (model.method == ClassMethod::likelihood) model.parameters = train_likelihood(sample, options.regularisation);
  if (model.method == ClassMethod::forest) model.parameters = train_forest(sample, options.trees, options.seed);
  if (clusters) {
    model.parameters = train_kmeans(sample, options.clusters, options.seed);
    model.training_pixels = model.parameters["sizes"].get<Numbers>();
    model.labels.resize(model.training_pixels.size());
    std::iota(model.labels.begin(), model.labels.end(), 1);
  }
  return model;
}

Tables Model::tables() const try {
  const std::array makers{hull_tables, likelihood_tables, forest_tables, kmeans_tables};
  return makers.at(static_cast<int>(method))(parameters, static_cast<int>(labels.size()),
                                             static_cast<int>(used.size()));
} catch (const Json::exception& error) {
  refuse("it is damaged: {}", error.what());
}

std::string Model::text() const {
  std::vector<int> from_one = used;
  for (int& band : from_one) ++band;
  const Json file{{"format", model_format},
                  {"version", model_version},
                  {"method", method_names()[static_cast<int>(method)]},
                  {"bands", bands},
                  {"used_bands", from_one},
                  {"band_names", band_names},
                  {"band_units", band_units},
                  {"takes_missing", takes_missing},
                  {"classes", labels},
                  {"names", names},
                  {"training_pixels", training_pixels},
                  {"lowest", lowest},
                  {"highest", highest},
                  {"parameters", parameters}};
  return file.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Model Model::read(std::string_view text) try {
  Json file = Json::parse(text);
  if (!file.is_object() || file["format"] != model_format)
    refuse("it is no model; classify saves one as its output 'model'");
  if (file.at("version") != 1 && file.at("version") != model_version)
    refuse("it has version {}, and this opticl reads versions 1 to {}", file["version"].dump(), model_version);
  Model model{static_cast<ClassMethod>(detail::find_choice(method_names(), file.at("method").get<std::string>())),
              file.at("bands").get<int>()};
  file.at("used_bands").get_to(model.used), file.at("classes").get_to(model.labels),
      file.at("names").get_to(model.names);
  file.at("training_pixels").get_to(model.training_pixels);
  const bool hulls = model.method == ClassMethod::hull;
  if (model.used.empty() || model.used.size() > 1024 || std::ranges::min(model.used) < 1 ||
      std::ranges::max(model.used) > model.bands || !ascends_within(model.labels, 0, 65535) ||
      (!hulls && model.labels.size() > most_sampled_classes))
    refuse("it is damaged: its bands or classes are out of range");
  for (int& band : model.used) --band;
  append_numbers(model.lowest, file.at("lowest"), file.at("lowest").empty() ? 0 : model.used.size());
  append_numbers(model.highest, file.at("highest"), model.lowest.size());
  model.takes_missing = model.method == ClassMethod::forest && file.value("takes_missing", false);
  model.band_names = file.value("band_names", model.band_names);
  model.band_units = file.value("band_units", model.band_units);
  model.band_names.resize(model.used.size());
  model.band_units.resize(model.used.size());
  model.parameters = std::move(file.at("parameters"));
  return model;
} catch (const Json::exception& error) {
  refuse("it is no model, or is damaged: {}", error.what());
}

}  // namespace opticl::classify
