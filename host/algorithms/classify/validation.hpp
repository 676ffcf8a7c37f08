#pragma once

#include "algorithms/classify/model.hpp"

namespace opticl::classify {

/// How a result agrees with labels that it was not trained on.
class Validation {
 public:
  /// `classes` is the result, (H, W). Where both have names, classes are matched by those.
  Validation(const Model& model, const Labelled& truth, const Raster& raster, const Features& features,
             const HostArray& classes);

  Report report() const;
  std::vector<std::string> warnings() const;

 private:
  /// The model's, and then those that only the validation has.
  std::vector<std::string> names_;
  std::size_t trained_;
  /// Labelled pixels that lack the data for a class.
  double left_out_ = 0;
  double counted_ = 0;
  /// A row for each true class and a column for each found; hulls have one more for unknown.
  std::vector<Numbers> confusion_;
};

}  // namespace opticl::classify
