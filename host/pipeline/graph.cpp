#include "pipeline/graph.hpp"

#include <opticl/fail.hpp>
#include <utility>

namespace opticl {
namespace {

class Graph : public Algorithm {
 public:
  Graph(const Device& device, Wiring wiring, const std::vector<StepPlanner>& planners, const std::vector<bool>& wanted,
        const std::vector<ArraySpec>& inputs, const Metadata& metadata)
      : Algorithm(device, wiring.info, inputs), wiring_(std::move(wiring)) {
    if (inputs.size() != wiring_.info.inputs.size())
      refuse("the pipeline takes {} input(s), not {}", wiring_.info.inputs.size(), inputs.size());
    for (const Wiring::Step& step : wiring_.steps)
      concerning(step.name, [&] { plan(step, planners[nodes_.size()], metadata); });
    std::vector<ArraySpec> specs;
    for (std::size_t i = 0; i < wanted.size(); ++i) specs.push_back(if_wanted(wanted[i], spec_of(wiring_.outputs[i])));
    set_outputs(specs);
  }

  /// Where steps share a key, the later one's stands.
  Report report() const override {
    Report all;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (auto& entry : concerning(wiring_.steps[i].name, [&] { return nodes_[i].algorithm->report(); })) {
        std::erase_if(all, [&](const auto& earlier) { return earlier.first == entry.first; });
        all.push_back(std::move(entry));
      }
    }
    return all;
  }

  std::vector<std::string> labels(int output) const override {
    return maker(output).labels(wiring_.outputs[output].port);
  }
  Value value(int output) const override { return maker(output).value(wiring_.outputs[output].port); }
  Metadata metadata(int output, const Metadata& input) const override {
    return metadata_of(wiring_.outputs[output], input);
  }

  std::optional<Interval> range(int output) const override { return maker(output).range(wiring_.outputs[output].port); }
  void restart() override {
    for (const Node& node : nodes_) node.algorithm->restart();
  }

 private:
  struct Node {
    std::unique_ptr<Algorithm> algorithm;
    DeviceArrays outputs;
    /// For each input whose type it does not take.
    std::map<std::size_t, std::pair<Kernel, DeviceArray>> conversions;
  };

  const Algorithm& maker(int output) const { return *nodes_[wiring_.outputs[output].step].algorithm; }
  ArraySpec spec_of(Source source) const {
    return source.step < 0 ? inputs()[source.port] : nodes_[source.step].algorithm->outputs()[source.port];
  }

  Metadata metadata_of(Source source, const Metadata& input) const {
    if (source.step < 0) return source.port == 0 ? input : Metadata();
    const auto& sources = wiring_.steps[source.step].inputs;
    return nodes_[source.step].algorithm->metadata(source.port,
                                                   sources.empty() ? Metadata() : metadata_of(sources[0], input));
  }

  void plan(const Wiring::Step& step, const StepPlanner& planner, const Metadata& metadata) {
    Node node;
    std::vector<ArraySpec> specs;
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      ArraySpec& spec = specs.emplace_back(spec_of(step.inputs[i]));
      if (spec.empty()) refuse("its input is not made with these parameters");
      if (std::ranges::count(step.entry.info.inputs[i].dtypes, spec.dtype) || is_complex(spec.dtype)) continue;
      const Kernel convert = device()
                                 .program("basic/convert.cl", {{"SOURCE", std::exchange(spec.dtype, DType::float32)}})
                                 .kernel("to_float", {256});
      node.conversions[i] = {convert, device().allocate(spec)};
    }
    Settings handed;
    if (step.subject) {
      const auto& [parameter, source] = *step.subject;
      handed[parameter] = nodes_[source.step].algorithm->value(source.port);
    }
    node.algorithm =
        planner(handed)(device(), specs, step.inputs.empty() ? Metadata() : metadata_of(step.inputs[0], metadata));
    node.outputs = node.algorithm->allocate_outputs();
    nodes_.push_back(std::move(node));
  }

  void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override {
    checked_ = false;
    take_steps(queue, inputs, outputs, &Algorithm::enqueue);
  }

  void complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) override {
    checked_ = true;
    take_steps(queue, inputs, outputs, &Algorithm::run_on_device);
  }

  std::vector<std::string> inspect() const override {
    std::vector<std::string> all;
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      const std::string& name = wiring_.steps[n].name;
      if (!checked_) concerning(name, [&] { nodes_[n].algorithm->check(); });
      for (const std::string& warning : nodes_[n].algorithm->warnings()) all.push_back(joined({name, warning}, ": "));
    }
    return all;
  }

  void take_steps(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs,
                  void (Algorithm::*take)(const DeviceArrays&, const DeviceArrays&)) {
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      DeviceArrays arrays;
      for (const auto& [step, port] : wiring_.steps[n].inputs)
        arrays.push_back(step < 0 ? inputs[port] : nodes_[step].outputs[port]);
      for (const auto& [i, conversion] : nodes_[n].conversions) {
        queue.launch(conversion.first, {arrays[i].spec().count()}, arrays[i], arrays[i].spec().count(),
                     conversion.second);
        arrays[i] = conversion.second;
      }
      concerning(wiring_.steps[n].name, [&] { (*nodes_[n].algorithm.*take)(arrays, nodes_[n].outputs); });
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].empty()) queue.copy(nodes_[wiring_.outputs[i].step].outputs[wiring_.outputs[i].port], outputs[i]);
    }
  }

  Wiring wiring_;
  std::vector<Node> nodes_;
  /// The steps checked themselves as they ran.
  bool checked_ = false;
};

}  // namespace

std::unique_ptr<Algorithm> plan_graph(const Device& device, const Wiring& wiring,
                                      const std::vector<StepPlanner>& planners, const std::vector<bool>& wanted,
                                      const std::vector<ArraySpec>& inputs, const Metadata& metadata) {
  return std::make_unique<Graph>(device, wiring, planners, wanted, inputs, metadata);
}

}  // namespace opticl
