#pragma once

#include "algorithms/classify/model.hpp"

namespace opticl::classify {

/// A model on the device.
class Classifier {
 public:
  struct Counts {
    /// Of each class.
    Numbers pixels;
    /// Those with data that are in no class, those without data, and those far beyond the training's range.
    double unclassed = 0, missing = 0, strange = 0;
  };

  Classifier(const Device& device, const Model& model, const Features& features, DType label_type);

  /// `confidence` may be empty.
  void enqueue(Queue& queue, const DeviceArray& strip, int rows, const DeviceArray& labels,
               const DeviceArray& confidence) const;
  /// Adds those of the last strip, waiting for it.
  void add_counts(Queue& queue, Counts& counts) const;

 private:
  int width_;
  double cost_;
  DeviceArray numbers_, indices_, labels_, bounds_, counts_;
  Kernel kernel_;
};

}  // namespace opticl::classify
