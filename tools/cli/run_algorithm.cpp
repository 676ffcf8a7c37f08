#include <opticl/pipeline.hpp>
#include <opticl/timeline.hpp>
#include <opticl/video.hpp>
#include <utility>

#include "cli/frames.hpp"
#include "io/file.hpp"
#include "io/rows.hpp"
#include "runtime/fail.hpp"

namespace opticl::cli {
namespace {

std::string phrase_of(const Figure& figure) {
  if (const auto* text = std::get_if<std::string>(&figure)) return *text;
  if (const auto* flag = std::get_if<bool>(&figure)) return *flag ? "yes" : "no";
  if (const auto* whole = std::get_if<std::int64_t>(&figure)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&figure)) return fmt::format("{:.7g}", *real);
  std::vector<std::string> parts;
  if (const auto* names = std::get_if<std::vector<std::string>>(&figure)) parts = *names;
  if (const auto* list = std::get_if<Numbers>(&figure))
    std::ranges::transform(*list, std::back_inserter(parts), phrase_of);
  if (const auto* rows = std::get_if<std::vector<Numbers>>(&figure))
    std::ranges::transform(*rows, std::back_inserter(parts),
                           [](const Numbers& row) { return "(" + phrase_of(row) + ")"; });
  constexpr std::size_t most_shown = 12;
  if (parts.size() <= most_shown) return parts.empty() ? "none" : joined(parts);
  return fmt::format("{}, ..., {} ({} in all; see --json)", joined({parts.begin(), parts.begin() + 6}), parts.back(),
                     parts.size());
}

void run_once(const Job& job, Session& session) {
  const Item item{job.request().inputs, job.targets()};
  for (const Target& target : item.targets) io::Writer::check(target.path, job.info().outputs[target.output].kind);
  const Loaded loaded = [&] {
    const Timeline::Scope scope(session.timeline(), "read", "files");
    return job.load(item, std::bind_front(&Session::input_memory, &session));
  }();
  KeptPlan plan;
  const Computed computed = job.compute(session.device(), item, loaded, plan);
  io::Writer writer;
  {
    const Timeline::Scope scope(session.timeline(), "write", "files");
    job.stage(item, loaded.files, computed, writer);
  }
  session.finish(writer);
  if (session.flags().json) return print_json(computed.summary);
  if (session.flags().quiet) return;
  fmt::print("device: {}\n", session.device().info().name);
  for (const auto& [key, figure] : computed.report) fmt::print("{}: {}\n", key, phrase_of(figure));
  for (std::size_t i = 0; i < item.targets.size(); ++i) {
    const io::Output& output = computed.outputs[i];
    const bool records = output.kind == Kind::points || output.kind == Kind::polygons;
    fmt::print("{}{} -> {}\n", job.info().outputs[item.targets[i].output].name,
               records ? "" : ": " + to_string(output.array.spec()), item.targets[i].path.string());
  }
  if (item.targets.empty()) session.note("nothing was saved; -o FILE does that");
}

bool is_sequence(const Job& job) {
  const auto& inputs = job.request().inputs;
  if (!job.takes_video() || inputs.empty()) return false;
  return job.request().show || inputs.size() > 1 || io::is_video(inputs[0]) || io::is_folder(inputs[0]);
}

void run_sequence(const Job& job, Session& session) {
  KeptPlan plan;
  io::Writer writer;
  const Json summary =
      run_frames(job, {job.request().inputs, job.targets()}, std::bind_front(&Session::device, &session), plan, writer);
  session.finish(writer);
  if (session.flags().json) return print_json(summary);
  if (!session.flags().quiet)
    fmt::print("device: {}\nframes: {}\n", session.device().info().name, summary["frames"].dump());
}

}  // namespace

void run_algorithm(const Registry::Entry& entry, const Request& request, Session& session) {
  const Job job(entry, request);
  if (job.is_batch()) return run_batch(job, session);
  is_sequence(job) ? run_sequence(job, session) : run_once(job, session);
}

void run_pipeline(const std::string& text, Request request, const std::vector<std::string>& overrides,
                  Session& session) {
  const bool file = text.find('=') == text.npos &&
                    (lower_case(text).ends_with(".json") || std::filesystem::is_regular_file(text.substr(0, 255)));
  Pipeline pipeline =
      file ? concerning(text, [&] { return Pipeline::from_json(io::read_text(text)); }) : Pipeline::from_chain(text);
  const AlgorithmInfo info = pipeline.entry().info;
  for (Pipeline::Step& step : pipeline.steps) {
    for (const auto& [key, value] : std::exchange(step.parameters, {})) {
      const std::string name = step.name + "." + key, &given = std::get<std::string>(value);
      const ParameterType type = info.parameters[info.parameter_index(name)].type;
      // A file's own files lie beside it, or else where the command runs.
      const io::Path beside = io::Path(text).parent_path() / given;
      request.parameters[name] =
          file && (type == ParameterType::array || type == ParameterType::attachment) && exists(beside)
              ? beside.string()
              : given;
    }
  }
  for (const std::string& setting : overrides) {
    if (setting.find('=') == setting.npos) refuse("--set takes STEP.PARAMETER=VALUE, and not '{}'", setting);
    request.parameters[setting.substr(0, setting.find('='))] = setting.substr(setting.find('=') + 1);
  }
  run_algorithm(pipeline.entry(), request, session);
}

}  // namespace opticl::cli
