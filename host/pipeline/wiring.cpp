#include <opticl/fail.hpp>

#include "pipeline/graph.hpp"

namespace opticl {
namespace {

class Wirer {
 public:
  Wirer(const Pipeline& pipeline, const Registry& registry) : names_(pipeline.inputs) {
    if (pipeline.steps.empty()) refuse("the pipeline has no steps");
    wiring.info = {.name = "run", .inputs = std::vector<Port>(names_.size())};
    for (const Pipeline::Step& step : pipeline.steps) {
      const Registry::Entry& entry = registry.find(step.algorithm);
      concerning(step.name, [&] { add(step, entry); });
    }
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (wiring.info.inputs[i].name.empty()) refuse("no step uses the input '{}'", names_[i]);
    }
    for (std::size_t i = 0; i < names_.size(); ++i) narrow_to_readers(wiring.info.inputs[i], {-1, static_cast<int>(i)});
    for (const auto& [name, source] : pipeline.outputs) offer(name, find(source));
    // The last step's outputs go by their own names, unless the pipeline names its own.
    for (int step = static_cast<int>(wiring.steps.size()), last = step - 1; step-- > 0;) {
      int port = 0;
      for (const Port& output : wiring.steps[step].entry.info.outputs) {
        if (step == last && pipeline.outputs.empty()) offer(output.name, {step, port});
        offer(wiring.steps[step].name + "." + output.name, {step, port++});
      }
    }
  }

  Wiring wiring;

 private:
  Source find(const std::string& reference) const {
    std::vector<std::string> known = names_;
    for (const Wiring::Step& step : wiring.steps) known.push_back(step.name);
    const auto dot = reference.find('.');
    const std::string name = reference.substr(0, dot);
    const auto index = static_cast<int>(std::ranges::find(known, name) - known.begin()),
               step = index - static_cast<int>(names_.size());
    if (index == std::ssize(known))
      refuse("'{}' is neither an input nor an earlier step.{}", name, suggestion(name, known));
    if (step < 0) return {-1, index};
    return {step, dot == reference.npos ? 0 : wiring.steps[step].entry.info.output_index(reference.substr(dot + 1))};
  }

  /// An earlier output of the kind that a step's subject has, such as a scene, takes that parameter's place.
  void wire_subject(Wiring::Step& step) const {
    const AlgorithmInfo& info = step.entry.info;
    const auto subject = std::ranges::find_if(info.parameters, is_subject);
    if (subject == info.parameters.end() || !info.inputs.empty() || step.inputs.size() != 1) return;
    const Source source = step.inputs[0];
    if (source.step < 0 || wiring.steps[source.step].entry.info.outputs[source.port].kind != subject->kind)
      refuse("it takes a {}, and is given an array", subject->name);
    step.subject = {subject->name, source};
    step.inputs.clear();
  }

  /// A step with several inputs that is given one earlier step takes them from that, if it has them all.
  void wire_by_names(Wiring::Step& step) const {
    const std::vector<Port>& ports = step.entry.info.inputs;
    if (step.inputs.size() != 1 || step.inputs[0].step < 0 || ports.size() < 2) return;
    const std::vector<Port>& offered = wiring.steps[step.inputs[0].step].entry.info.outputs;
    std::vector<Source> sources;
    for (const Port& port : ports) {
      const auto found = std::ranges::find(offered, port.fed_by.empty() ? port.name : port.fed_by, &Port::name);
      if (found == offered.end()) return;
      sources.push_back({step.inputs[0].step, static_cast<int>(found - offered.begin())});
    }
    step.inputs = sources;
  }

  void add(const Pipeline::Step& step, const Registry::Entry& entry) {
    if (std::ranges::count(wiring.steps, step.name, &Wiring::Step::name) || std::ranges::count(names_, step.name) ||
        step.name.find('.') != step.name.npos)
      refuse("a step's name must be its own, and have no dot");
    Wiring::Step wired{step.name, entry, {}, {}};
    for (const std::string& reference : step.inputs) wired.inputs.push_back(find(reference));
    wire_subject(wired);
    wire_by_names(wired);
    // The first step of a chain takes as many of the command's inputs as it needs.
    while (wiring.steps.empty() && step.inputs.empty() && wired.inputs.size() < entry.info.inputs.size()) {
      wired.inputs.push_back({-1, static_cast<int>(names_.size())});
      names_.push_back(entry.info.inputs[wired.inputs.size() - 1].name + " input");
      wiring.info.inputs.emplace_back();
    }
    if (wired.inputs.size() != entry.info.inputs.size())
      refuse("it takes {} input(s), and is given {}", entry.info.inputs.size(), wired.inputs.size());
    for (std::size_t i = 0; i < wired.inputs.size(); ++i) {
      if (wired.inputs[i].step < 0 && wiring.info.inputs[wired.inputs[i].port].name.empty())
        wiring.info.inputs[wired.inputs[i].port] = entry.info.inputs[i];
    }
    for (const auto& setting : step.parameters) entry.info.parameter_index(setting.first);
    wired.settings = step.parameters;
    for (ParameterInfo parameter : entry.info.parameters) {
      if (wired.subject && parameter.name == wired.subject->first) continue;
      parameter.name = step.name + "." + parameter.name;
      wiring.info.parameters.push_back(std::move(parameter));
    }
    wiring.info.takes_metadata |= entry.info.takes_metadata;
    wiring.info.takes_whole_series |= entry.info.takes_whole_series;
    wiring.info.links_items |= entry.info.links_items;
    wiring.info.steps.push_back(entry.info.name);
    wiring.steps.push_back(std::move(wired));
  }

  /// An input keeps its type and its nodata values only if every step that they would reach can take them.
  void narrow_to_readers(Port& input, Source source) const {
    for (int step = 0; step < std::ssize(wiring.steps); ++step) {
      const AlgorithmInfo& info = wiring.steps[step].entry.info;
      for (std::size_t i = 0; i < info.inputs.size(); ++i) {
        if (wiring.steps[step].inputs[i] != source) continue;
        const Port& reader = info.inputs[i];
        input.takes_nodata &= reader.takes_nodata;
        input.keeps_stored_values &= reader.keeps_stored_values;
        // The device converts small integers exactly; whoever reads the file converts the rest, and can warn.
        std::erase_if(input.dtypes,
                      [&](DType dtype) { return size_of(dtype) > 2 && !std::ranges::count(reader.dtypes, dtype); });
        if (reader.takes_nodata && info.outputs[0].in_input_scale) narrow_to_readers(input, {step, 0});
      }
    }
  }

  bool keeps_scale(Source source) const {
    if (source.step < 0) return source.port == 0;
    const Wiring::Step& step = wiring.steps[source.step];
    return step.entry.info.outputs[source.port].in_input_scale && !step.inputs.empty() && keeps_scale(step.inputs[0]);
  }

  void offer(const std::string& name, Source source) {
    if (source.step < 0) refuse("the output '{}' is an input", name);
    Port port = wiring.steps[source.step].entry.info.outputs[source.port];
    port.name = name;
    port.in_input_scale = keeps_scale(source);
    wiring.info.outputs.push_back(port);
    wiring.outputs.push_back(source);
  }

  std::vector<std::string> names_;
};

Planner configure(const Wiring& wiring, const Settings& given, const std::vector<std::string>& wanted_names) {
  std::vector<bool> wanted(wiring.outputs.size());
  wanted[0] = true;
  for (const std::string& name : wanted_names) wanted[wiring.info.output_index(name)] = true;
  for (const auto& setting : given) wiring.info.parameter_index(setting.first);
  std::vector<Source> used;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) used.push_back(wiring.outputs[i]);
  }
  for (const Wiring::Step& step : wiring.steps) {
    used.insert(used.end(), step.inputs.begin(), step.inputs.end());
    if (step.subject) used.push_back(step.subject->second);
  }
  std::vector<StepPlanner> planners;
  for (const Wiring::Step& step : wiring.steps) {
    Settings settings = step.settings;
    std::vector<std::string> outputs;
    for (const auto& [name, value] : given) {
      if (name.starts_with(step.name + ".")) settings[name.substr(step.name.size() + 1)] = value;
    }
    for (const Source& source : used) {
      if (source.step == std::ssize(planners)) outputs.push_back(step.entry.info.outputs[source.port].name);
    }
    Planner checked = concerning(step.name, [&] { return step.entry.configure(settings, outputs); });
    planners.emplace_back([=, entry = step.entry](Settings handed) {
      if (handed.empty()) return checked;
      handed.insert(settings.begin(), settings.end());
      return entry.configure(handed, outputs);
    });
  }
  return [=](const Device& device, const std::vector<ArraySpec>& inputs, const Metadata& metadata) {
    return plan_graph(device, wiring, planners, wanted, inputs, metadata);
  };
}

}  // namespace

Registry::Entry Pipeline::entry(const Registry& registry) const {
  const Wiring wiring = Wirer(*this, registry).wiring;
  return {wiring.info, std::bind_front(configure, wiring)};
}

}  // namespace opticl
