#pragma once

#include "algorithms/classify/methods.hpp"

namespace opticl::classify {

const std::vector<std::string>& method_names();

/// A trained classifier, as a file of the format opticl-classifier holds it.
struct Model {  // NOLINT(bugprone-exception-escape): Json frees itself through a vector
  /// Refuses anything but such a file's text.
  static Model read(std::string_view text);
  /// Without labels it finds clusters.
  static Model train(const Raster& raster, const Features& features, const Labelled& training,
                     const ClassifyOptions& options);

  std::string text() const;
  Tables tables() const;
  std::string name_of(int label) const { return names.contains(label) ? names.at(label) : std::to_string(label); }

  ClassMethod method = ClassMethod::hull;
  /// The raster's bands, leaving out alpha, and those that count, from 0.
  int bands = 0;
  std::vector<int> used;
  /// Ascending.
  std::vector<int> labels;
  std::map<int, std::string> names;
  Numbers training_pixels;
  /// The range of each feature in training; empty for hulls, outside which pixels are unknown.
  std::vector<float> lowest, highest;
  Json parameters;
  /// Of the bands that count; empty where the raster had none.
  std::vector<std::string> band_names, band_units;
  /// A pixel that lacks some of them gets a class.
  bool takes_missing = false;
};

}  // namespace opticl::classify
