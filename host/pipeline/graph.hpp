#pragma once

#include <opticl/pipeline.hpp>

namespace opticl {

/// Output `port` of a step, or with a step of -1 the pipeline's input.
struct Source {
  int step, port;
  auto operator<=>(const Source&) const = default;
};

/// A pipeline whose names have been resolved.
struct Wiring {
  struct Step {
    std::string name;
    Registry::Entry entry;
    Settings settings;
    std::vector<Source> inputs;
    /// For a step that takes no arrays: the parameter that stands for its input, and the earlier output that gives it.
    std::optional<std::pair<std::string, Source>> subject;
  };

  AlgorithmInfo info;
  std::vector<Step> steps;
  /// For each of the info's outputs.
  std::vector<Source> outputs;
};

/// Plans one step, once the settings that earlier steps give it are known.
using StepPlanner = std::function<Planner(const Settings& from_earlier_steps)>;

/// Plans the steps in order. `wanted` says which of the outputs to make.
std::unique_ptr<Algorithm> plan_graph(const Device& device, const Wiring& wiring,
                                      const std::vector<StepPlanner>& planners, const std::vector<bool>& wanted,
                                      const std::vector<ArraySpec>& inputs, const Metadata& metadata);

}  // namespace opticl
