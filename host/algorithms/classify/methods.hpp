#pragma once

#include <nlohmann/json.hpp>

#include "algorithms/classify/labelled.hpp"

/// Each method trains to the parameters that a model file holds, and makes the tables of its kernel from those.
namespace opticl::classify {

using Json = nlohmann::json;

/// What the kernel `classify` of a file needs besides the pixels.
struct Tables {
  std::string file;
  std::vector<float> numbers;
  std::vector<int> indices;
  /// The operations for one pixel.
  double cost = 0;
};

/// `pixels` gets the number of each class's training pixels that have data. Classes without any are left out.
Json train_hulls(const Raster& raster, const Features& features, const Labelled& training,
                 const ClassifyOptions& options, std::vector<std::int64_t>& pixels);
Json train_likelihood(const Sample& sample, double regularisation);
Json train_forest(const Sample& sample, int trees, int seed);
/// The sample is one class. There are fewer clusters if it has fewer distinct pixels.
Json train_kmeans(const Sample& sample, int clusters, int seed);

/// These refuse parameters that do not fit so many classes and features.
Tables hull_tables(const Json& parameters, int classes, int features);
Tables likelihood_tables(const Json& parameters, int classes, int features);
Tables forest_tables(const Json& parameters, int classes, int features);
Tables kmeans_tables(const Json& parameters, int classes, int features);

/// Appends a list of exactly so many finite numbers.
void append_numbers(std::vector<float>& numbers, const Json& list, std::size_t count);

}  // namespace opticl::classify
