#pragma once

#include <opticl/registry.hpp>

namespace opticl {

/// Algorithms joined so that their data stay on the device.
struct Pipeline {
  struct Step {
    std::string name;
    std::string algorithm;
    /// Each is one of the pipeline's inputs, an earlier step (for its main output), or `step.output`.
    std::vector<std::string> inputs;
    Settings parameters;
  };

  std::vector<std::string> inputs;
  std::vector<Step> steps;
  /// Names, and what they stand for; the first is the main one. Every `step.output` can be asked for as well.
  std::vector<std::pair<std::string, std::string>> outputs;

  /// Such as `lenslet white="my w.png" ! depth method=sweep`. Each step's main output goes to the next.
  static Pipeline from_chain(std::string_view text);
  /// The format that docs/pipelines.md describes.
  static Pipeline from_json(std::string_view text);

  /// Checks the names and the parameters, and gives the whole as one algorithm, whose parameters are `step.parameter`.
  /// Planning that checks the shapes.
  Registry::Entry entry(const Registry& registry = algorithms()) const;
};

}  // namespace opticl
