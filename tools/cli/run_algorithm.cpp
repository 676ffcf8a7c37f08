#include <opticl/timeline.hpp>

#include "cli/commands.hpp"
#include "cli/inputs.hpp"
#include "cli/json.hpp"
#include "runtime/fail.hpp"

namespace opticl::cli {
namespace {

struct Target {
  int output;
  io::Path path;
};

std::vector<Target> targets_of(const AlgorithmInfo& info, const Request& request) {
  std::vector<Target> targets;
  if (!request.output.empty()) targets.push_back({0, request.output});
  for (const std::string& save : request.saves) {
    const auto equals = save.find('=');
    if (equals == save.npos || equals + 1 == save.size()) {
      refuse("--save takes NAME=FILE, such as {}=result.npy, and not '{}'", info.outputs.back().name, save);
    }
    const int output = concerning("--save", [&] { return info.output_index(save.substr(0, equals)); });
    targets.push_back({output, save.substr(equals + 1)});
  }
  for (const Target& target : targets) io::Writer::check(target.path, info.outputs[target.output].kind);
  return targets;
}

Settings settings_of(const AlgorithmInfo& info, const Request& request, io::Writer& writer) {
  Settings settings;
  std::map<std::string, std::string> given = request.parameters;
  if (const ParameterInfo* subject = subject_of(info)) {
    if (request.inputs.size() != 1)
      refuse("{} takes one input file, and {} were given", info.name, request.inputs.size());
    given[subject->name] = request.inputs[0];
  }
  for (const auto& [name, text] : given) {
    const ParameterInfo& parameter = info.parameters[info.parameter_index(name)];
    settings[name] = read_setting(parameter, text, request, writer);
  }
  return settings;
}

void add_header_values(const AlgorithmInfo& info, const Header& header, Settings& settings) {
  for (const ParameterInfo& parameter : info.parameters) {
    if (!parameter.from_header || settings.contains(parameter.name)) continue;
    if (const auto value = parameter.from_header(header)) settings[parameter.name] = *value;
  }
}

std::string summary_of(const Figure& figure) {
  if (const auto* text = std::get_if<std::string>(&figure)) return *text;
  if (const auto* flag = std::get_if<bool>(&figure)) return *flag ? "yes" : "no";
  if (const auto* whole = std::get_if<std::int64_t>(&figure)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&figure)) return fmt::format("{:.5g}", *real);
  if (const auto* names = std::get_if<std::vector<std::string>>(&figure)) return joined(*names);
  const auto* list = std::get_if<std::vector<double>>(&figure);
  if (!list) return "a table (see --json)";
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(list->size(), most_shown); ++i)
    shown.push_back(fmt::format("{:.5g}", (*list)[i]));
  if (list->size() > most_shown) shown.back() = fmt::format("..., {:.5g} ({} in all)", list->back(), list->size());
  return joined(shown);
}

void print_result(const AlgorithmInfo& info, const Algorithm& algorithm, const Report& report,
                  const std::vector<Target>& targets, const CommonFlags& flags) {
  if (flags.json) {
    Json result{{"algorithm", info.name},
                {"device", algorithm.device().info().name},
                {"shape", algorithm.outputs()[0].shape},
                {"files", Json::array()},
                {"device_memory_bytes", algorithm.device().memory_use().peak}};
    for (const Target& target : targets) result["files"].push_back(target.path.string());
    for (const auto& [key, figure] : report)
      result[key] = std::visit([](const auto& value) { return Json(value); }, figure);
    print_json(result);
  } else if (!flags.quiet) {
    fmt::print("device: {}\n", algorithm.device().info().name);
    for (const auto& [key, figure] : report) fmt::print("{}: {}\n", key, summary_of(figure));
    for (const Target& target : targets) {
      fmt::print("{}: {} -> {}\n", info.outputs[target.output].name, to_string(algorithm.outputs()[target.output]),
                 target.path.string());
    }
  }
}

}  // namespace

void run_algorithm(const Registry::Entry& entry, const Request& request, Session& session) {
  const AlgorithmInfo& info = entry.info;
  const std::vector<Target> targets = targets_of(info, request);
  std::vector<std::string> wanted;
  for (const Target& target : targets) wanted.push_back(info.outputs[target.output].name);
  io::Writer writer;
  Settings settings = settings_of(info, request, writer);
  entry.configure(settings, wanted);  // refuses bad parameters before any long read

  const std::vector<io::Dataset> inputs = read_inputs(info, request, session);
  const Header header = inputs.empty() ? Header() : inputs[0].header;
  add_header_values(info, header, settings);
  const Planner plan = entry.configure(settings, wanted);
  HostArrays arrays;
  std::vector<ArraySpec> specs;
  for (const io::Dataset& input : inputs) {
    for (const io::Path& path : input.files) writer.protect(path);
    specs.push_back(arrays.emplace_back(input.array).spec());
  }
  const Device& device = session.device();
  const std::string subject = request.inputs.empty() ? info.name : request.inputs[0];
  const auto algorithm = concerning(subject, [&] { return plan(device, specs); });
  const HostArrays results = algorithm->run(arrays);
  const Report report = concerning(subject, [&] { return algorithm->report(); });

  for (const auto& [index, path] : targets) {
    const Timeline::Scope scope(session.timeline(), "write", "files");
    const Port& port = info.outputs[index];
    writer.add(path, {results[index], port.kind, port.in_input_scale ? std::optional(specs[0].dtype) : std::nullopt,
                      algorithm->labels(index), algorithm->header(index, header), algorithm->attachment(index)});
  }
  session.finish(writer);
  print_result(info, *algorithm, report, targets, session.flags());
  if (targets.empty() && !session.flags().json) session.note("nothing was saved; -o FILE does that");
}

}  // namespace opticl::cli
