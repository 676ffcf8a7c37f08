#pragma once

#include "algorithms/classify/sorter.hpp"

namespace opticl::classify {

/// Some rows of the outputs. All but the labels may be empty.
struct Maps {
  DeviceArray labels, confidence, probabilities;
};

/// The label of pixels without a class: 0, unless that is a class.
int unknown_label(const std::vector<int>& labels, DType type);

/// A model on the device.
class Classifier {
 public:
  struct Counts {
    /// Of each class.
    Numbers pixels;
    /// Those with data that are in no class, those without data, and those far beyond the training's range.
    double unclassed = 0, missing = 0, strange = 0;
  };
  struct Rows {
    int first, count;
  };

  Classifier(const Device& device, const Model& model, const Features& features, DType label_type, int unknown,
             const ClassifyOptions& options);

  /// What it needs for each pixel of a strip, with the maps.
  int bytes_per_pixel() const;
  /// Strips come from the top, and none is higher than the first. It fills the start of the maps, and says with which
  /// rows. Smoothing holds back as many as its radius until the next strip, so the maps need room for that many more.
  Rows enqueue(Queue& queue, const DeviceArray& strip, Rows rows, const Maps& maps);
  /// Adds those of the last strip, waiting for it.
  void add_counts(Queue& queue, Counts& counts) const;

 private:
  Rows smooth(Queue& queue, Rows rows, const Maps& maps);

  Device device_;
  int width_, height_, classes_, radius_, pixels_each_ = 8;
  bool keeps_shares_;
  double cost_;
  DeviceArray numbers_, indices_, labels_, bounds_, counts_, ring_, sums_, smoothed_counts_;
  std::optional<Sorter> sorter_;
  Kernel kernel_, sum_, choose_;
};

}  // namespace opticl::classify
