#include <nlohmann/json.hpp>
#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/pipeline.hpp>
#include <opticl/stream.hpp>
#include <utility>

#include "job/fingerprint.hpp"

namespace opticl::job {
namespace {

const std::string input_part = "input";

bool is_picture(const Port& port) { return io::rules_of(port.kind).record_formats.empty(); }

std::vector<std::string> wanted_outputs(const Job::State& state) {
  const AlgorithmInfo& info = state.entry.info;
  std::vector<std::string> wanted = state.request.outputs;
  for (const Target& target : state.request.targets)
    std::ranges::copy(state.parts_of(target), std::back_inserter(wanted));
  for (const Port& port : info.outputs) {
    const bool of_last_step = port.name.find('.') == std::string::npos;
    if (state.request.for_viewing && is_picture(port) && !port.on_request && of_last_step) wanted.push_back(port.name);
  }
  return wanted;
}

std::shared_ptr<Job::State> configured(Job::State given) {
  auto state = std::make_shared<Job::State>(std::move(given));
  const AlgorithmInfo& info = state->entry.info;
  state->wanted = wanted_outputs(*state);
  const bool has_own_input = std::ranges::count(info.outputs, input_part, &Port::name) > 0;
  state->shows_input = !has_own_input && std::erase(state->wanted, input_part) > 0;
  for (const auto& [output, look] : state->request.looks) {
    if (!output.empty()) info.output_index(output);
    if (!look.colour_map.empty())
      concerning("`colour-map`", [&, &name = look.colour_map] { detail::find_choice(io::colour_maps(), name); });
  }
  state->stamps = parameter_stamps(*state);
  Loaded loaded{.files = state->pipeline_files};
  for (const auto& [name, value] : state->request.parameters)
    state->settings[name] =
        load_setting(info.parameters[info.parameter_index(name)], value, state->request.layout, loaded);
  state->files = loaded.files;
  state->left_out = loaded.left_out;
  state->warnings = loaded.warnings;
  state->planner = state->entry.configure(state->settings, state->wanted);
  return state;
}

}  // namespace

std::string Input::name() const {
  const auto* paths = std::get_if<Paths>(&value);
  return paths && !paths->empty() ? paths->front().string() : "";
}

const NamedOutput& Result::operator[](const std::string& name) const {
  const auto found = std::ranges::find(outputs, name, &NamedOutput::name);
  if (found != outputs.end()) return *found;
  std::vector<std::string> names;
  for (const NamedOutput& output : outputs) names.push_back(output.name);
  refuse("the result has no output '{}', since it was not among those asked for. It has: {}.", name, joined(names));
}

std::string Result::json() const {
  using Json = nlohmann::ordered_json;
  const NamedOutput& main = outputs.at(0);
  Json summary{{"algorithm", algorithm},
               {"device", device},
               {"shape", main.spec.shape},
               {"files", io::names_of(files)},
               {"device_memory_bytes", device_memory_bytes}};
  for (const auto& [key, figure] : report)
    summary[key] = std::visit([](const auto& value) { return Json(value); }, figure);
  if (!left_out.empty()) summary["left_out"] = io::names_of(left_out);
  summary["warnings"] = warnings;
  return summary.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::vector<std::string> Job::State::parts_of(const Target& target) const {
  const AlgorithmInfo& info = entry.info;
  if (target.output.empty()) return {info.outputs.at(0).name};
  if (std::ranges::count(info.outputs, target.output, &Port::name)) return {target.output};
  std::vector<std::string> parts;
  for (const std::string_view part : split(target.output, "+")) parts.emplace_back(part);
  for (const std::string& part : parts) {
    if (part == input_part && parts.size() > 1 && !info.inputs.empty()) continue;
    if (!is_picture(info.outputs[concerning("`save`", [&] { return info.output_index(part); })]))
      refuse("`save`: {} is no picture, so it cannot stand beside others", part);
  }
  return parts;
}

Kind Job::State::kind_of(const Target& target) const {
  const std::vector<std::string> parts = parts_of(target);
  return parts.size() > 1 ? Kind::image : entry.info.outputs[entry.info.output_index(parts[0])].kind;
}

Job::Job(Registry::Entry entry, Request request) : state_(configured({std::move(entry), std::move(request)})) {}

Job::Job(const std::string& algorithm, Request request) : Job(algorithms().find(algorithm), std::move(request)) {}

Job Job::pipeline(const std::string& text, Request request) {
  const bool file = text.find('=') == text.npos &&
                    (lower_case(text).ends_with(".json") || std::filesystem::is_regular_file(text.substr(0, 255)));
  const std::string content = file ? concerning(text, [&] { return io::read_text(text); }) : text;
  Pipeline pipeline =
      file ? concerning(text, [&] { return Pipeline::from_json(content); }) : Pipeline::from_chain(text);
  const AlgorithmInfo info = pipeline.entry().info;
  for (Pipeline::Step& step : pipeline.steps) {
    for (const auto& [key, value] : std::exchange(step.parameters, {})) {
      const std::string name = step.name + "." + key, &given = std::get<std::string>(value);
      const ParameterType type = info.parameters[info.parameter_index(name)].type;
      // A file's own files lie beside it, or else where the command runs.
      const io::Path beside = io::Path(text).parent_path() / given;
      const bool lies_beside =
          file && (type == ParameterType::array || type == ParameterType::attachment) && exists(beside);
      request.parameters.emplace(name, lies_beside ? beside.string() : given);
    }
  }
  return Job(configured({.entry = pipeline.entry(),
                         .request = std::move(request),
                         .pipeline_text = content,
                         .pipeline_files = file ? Input::Paths{text} : Input::Paths()}));
}

const AlgorithmInfo& Job::info() const { return state_->entry.info; }
const Request& Job::request() const { return state_->request; }
std::size_t Job::arity() const { return subject_of(info()) ? 1 : info().inputs.size(); }

const std::vector<io::Path>& Job::files() const { return state_->files; }
bool Job::is_current() const { return parameter_stamps(*state_) == state_->stamps; }

StrictError::StrictError(const std::vector<std::string>& warnings)
    : InputError(joined(warnings, "; ") + " (a warning, which `strict` makes an error)") {}

bool Request::names_items() const {
  return std::ranges::any_of(targets, [](const Target& target) {
    return target.destination.pattern().string().find("{name}") != std::string::npos;
  });
}

void Job::check_targets() const {
  for (const Target& target : request().targets) {
    if (target.destination.path() != "-") io::Writer::check(target.destination.pattern(), state_->kind_of(target));
  }
}

void Job::save(const Result& result, io::Writer& writer) const { job::save(*this, request().targets, result, writer); }

const ParameterInfo* subject_of(const AlgorithmInfo& info) {
  const auto found = std::ranges::find_if(info.parameters, is_subject);
  return info.inputs.empty() && found != info.parameters.end() ? &*found : nullptr;
}

std::string note_on(const std::vector<io::Path>& left_out) {
  constexpr std::ptrdiff_t most_named = 20;
  if (left_out.empty()) return "";
  auto names = io::names_of({left_out.begin(), left_out.begin() + std::min(std::ssize(left_out), most_named)});
  if (names.size() < left_out.size())
    names.push_back(std::to_string(left_out.size() - names.size()) + " more, which the JSON lists");
  return "left out, as no part of the input: " + joined(names);
}

std::vector<io::Path> files_of(const std::vector<Target>& targets) {
  std::vector<io::Path> files;
  for (const Target& target : targets) files.push_back(target.destination.pattern());
  return files;
}

io::Output output_for(const Job& job, const Target& target, const Result& result,
                      const std::function<io::Output(const NamedOutput&)>& look) {
  const std::vector<std::string> parts = job.state().parts_of(target);
  const auto shown = [&](const std::string& name) {
    const NamedOutput part =
        name == input_part && job.state().shows_input ? NamedOutput{result.input, name} : result[name];
    if (look) return look(part);
    if (parts.size() == 1) return io::Output(part);
    // A still panel has a film's scales, but its maps keep their colours.
    return SteadyLooks("")(part);
  };
  if (parts.size() == 1) return shown(parts[0]);
  HostArrays pictures;
  for (const std::string& part : parts) pictures.push_back(io::picture_of(shown(part)));
  const Metadata& main = result.outputs.at(0).metadata;
  return {.array = io::side_by_side(pictures),
          .kind = Kind::image,
          .metadata = {.pixel_aspect = main.pixel_aspect, .times = main.times},
          .warnings = result.warnings};
}

void save(const Job& job, const std::vector<Target>& targets, const Result& result, io::Writer& writer) {
  writer.protect(result.sources);
  for (const Target& target : targets) {
    const io::Output output = output_for(job, target, result);
    target.destination.path() == "-" ? io::Recorder(writer, target.destination).add(output)
                                     : writer.add_to(target.destination, output);
  }
}

}  // namespace opticl::job
