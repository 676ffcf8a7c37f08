#include "cli/job.hpp"

#include <opticl/video.hpp>

#include "cli/inputs.hpp"
#include "runtime/fail.hpp"

namespace opticl::cli {
namespace {

std::vector<Target> targets_of(const AlgorithmInfo& info, const Request& request) {
  std::vector<Target> targets;
  if (!request.output.empty()) targets.push_back({0, request.output});
  for (const std::string& save : request.saves) {
    const auto equals = save.find('=');
    if (equals == save.npos || equals + 1 == save.size())
      refuse("--save takes NAME=FILE, such as {}=result.npy, and not '{}'", info.outputs.back().name, save);
    targets.push_back(
        {concerning("--save", [&] { return info.output_index(save.substr(0, equals)); }), save.substr(equals + 1)});
  }
  return targets;
}

/// All that a plan depends on besides the parameters.
std::string plan_key(const AlgorithmInfo& info, const Loaded& loaded) {
  std::string key;
  for (const ArraySpec& spec : loaded.specs) key += to_string(spec);
  for (const ParameterInfo& parameter : info.parameters)
    key += parameter.from_header ? "|" + parameter.from_header(loaded.header).value_or("") : "";
  for (const Card& card : info.takes_header ? loaded.header : Header())
    key +=
        fmt::format("|{}={}{}", card.key, header_number({card}, {card.key}).value_or(0), header_text({card}, card.key));
  return key;
}

}  // namespace

Job::Job(Registry::Entry entry, Request request)
    : entry_(std::move(entry)), request_(std::move(request)), targets_(targets_of(info(), request_)) {
  for (const Target& target : targets_) wanted_.push_back(info().outputs[target.output].name);
  if (request_.show && std::ranges::count(info().outputs, "overlay", &Port::name)) wanted_.emplace_back("overlay");
  for (const auto& [name, text] : request_.parameters)
    settings_[name] = read_setting(info().parameters[info().parameter_index(name)], text, request_, files_);
  planner_ = entry_.configure(settings_, wanted_);
}

std::size_t Job::arity() const { return subject_of(info()) ? 1 : info().inputs.size(); }

bool Job::is_batch() const {
  const auto named = [](const Target& target) { return target.path.string().find("{name}") != std::string::npos; };
  return request_.each || request_.resume || std::ranges::any_of(targets_, named);
}

bool Job::takes_video() const { return info().inputs.size() == 1 && info().inputs[0].kind == Kind::video; }

bool Job::is_video(const Item& item) const {
  return takes_video() && item.inputs.size() == 1 && io::is_video(item.inputs[0]);
}

Loaded Job::load(const Item& item, const HostAllocator& allocate) const {
  Loaded loaded;
  const bool takes_series = info().inputs.size() == 1 && is_series(info().inputs[0].kind) && !item.inputs.empty();
  if (!takes_series && item.inputs.size() != arity())
    refuse("{} takes {} input file(s), and {} were given", info().name, arity(), item.inputs.size());
  if (const ParameterInfo* subject = subject_of(info()))
    loaded.settings[subject->name] = read_setting(*subject, item.inputs[0], request_, loaded.files);
  for (std::size_t i = 0; i < info().inputs.size(); ++i) {
    const Port& port = info().inputs[i];
    const auto first = item.inputs.begin() + i;
    const std::vector<io::Path> paths(first, takes_series ? item.inputs.end() : first + 1);
    if (port.kind == Kind::raster && takes_series) {
      loaded.raster = io::open_raster(paths, std::ranges::any_of(settings_, [](const auto& setting) {
                                        return setting.first.ends_with("colours");
                                      }));
      if (!std::ranges::count(port.dtypes, loaded.raster->spec.dtype)) loaded.raster->spec.dtype = DType::float32;
      loaded.specs = {loaded.raster->spec}, loaded.header = loaded.raster->header, loaded.files = paths;
      break;
    }
    const io::Dataset data = read_input(port, paths, request_, allocate);
    if (i == 0) loaded.header = data.header;
    loaded.specs.push_back(loaded.arrays.emplace_back(data.array).spec());
    loaded.files.insert(loaded.files.end(), data.files.begin(), data.files.end());
    loaded.notes.insert(loaded.notes.end(), data.notes.begin(), data.notes.end());
  }
  return loaded;
}

Algorithm& Job::planned(const Device& device, const Loaded& loaded, KeptPlan& kept) const {
  const std::string key = plan_key(info(), loaded);
  if (kept.algorithm && kept.key == key && loaded.settings.empty()) return *kept.algorithm;
  kept = {key, nullptr};
  Settings settings = loaded.settings;
  settings.insert(settings_.begin(), settings_.end());
  kept.algorithm =
      (loaded.settings.empty() ? planner_ : entry_.configure(settings, wanted_))(device, loaded.specs, loaded.header);
  return *kept.algorithm;
}

io::Output Job::output_of(const Algorithm& algorithm, int index, const HostArray& array, const Header& header) const {
  const Port& port = info().outputs[index];
  return {array,
          port.kind,
          port.in_input_scale ? std::optional(algorithm.inputs()[0].dtype) : std::nullopt,
          algorithm.labels(index),
          algorithm.header(index, header),
          algorithm.attachment(index)};
}

Computed Job::compute(const Device& device, const Item& item, const Loaded& loaded, KeptPlan& kept) const {
  for (const std::string& note : loaded.notes) device.note(note);
  return concerning(item.inputs.empty() ? info().name : item.inputs[0], [&] {
    Algorithm& algorithm = planned(device, loaded, kept);
    HostArrays results;
    for (const ArraySpec& spec : algorithm.outputs()) results.emplace_back(spec);
    algorithm.restart();
    loaded.raster ? algorithm.run_raster(*loaded.raster, results) : algorithm.run(loaded.arrays, results);
    Computed computed{{}, algorithm.report()};
    for (const Target& target : item.targets)
      computed.outputs.push_back(output_of(algorithm, target.output, results[target.output], loaded.header));
    computed.summary = summary_of(info(), algorithm, item.targets, computed.report);
    return computed;
  });
}

void Job::stage(const Item& item, const std::vector<io::Path>& read, const Computed& computed,
                io::Writer& writer) const {
  for (const auto* paths : {&files_, &read})
    std::ranges::for_each(*paths, std::bind_front(&io::Writer::protect, &writer));
  for (std::size_t i = 0; i < item.targets.size(); ++i) writer.add(item.targets[i].path, computed.outputs[i]);
}

Json summary_of(const AlgorithmInfo& info, const Algorithm& algorithm, const std::vector<Target>& targets,
                const Report& report) {
  Json summary{{"algorithm", info.name},
               {"device", algorithm.device().info().name},
               {"shape", algorithm.outputs()[0].shape},
               {"files", Json::array()},
               {"device_memory_bytes", algorithm.device().memory_use().peak}};
  for (const Target& target : targets) summary["files"].push_back(target.path.string());
  for (const auto& [key, figure] : report)
    summary[key] = std::visit([](const auto& value) { return Json(value); }, figure);
  return summary;
}

}  // namespace opticl::cli
