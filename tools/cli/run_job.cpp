#include <fmt/format.h>

#include <cmath>
#include <opticl/batch.hpp>
#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/timeline.hpp>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/signals.hpp"

namespace opticl::cli {
namespace {

std::string phrase_of(const Figure& figure) {
  if (const auto* text = std::get_if<std::string>(&figure)) return *text;
  if (const auto* flag = std::get_if<bool>(&figure)) return *flag ? "yes" : "no";
  if (const auto* whole = std::get_if<std::int64_t>(&figure)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&figure))
    return *real == std::trunc(*real) && std::abs(*real) < 1e15 ? fmt::format("{:.0f}", *real)
                                                                : fmt::format("{:.7g}", *real);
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

/// Whether frames or their reports go there, so that nothing else may.
bool takes_standard_output(const job::Request& request, const JobFlags& flags, const Session& session) {
  const auto users = (flags.reports == "-") + std::ranges::count(request.targets, "-", [](const job::Target& target) {
                       return target.destination.path();
                     });
  if (users + session.flags().json > 1)
    refuse("only one of --json, --reports and the outputs can have standard output");
  return users > 0;
}

void print_result(const job::Job& job, const job::Result& result, bool streamed) {
  fmt::print("device: {}\n", result.device);
  for (const auto& [key, figure] : result.report) fmt::print("{}: {}\n", key, phrase_of(figure));
  for (const job::Target& target : job.request().targets) {
    const std::string name = target.output.empty() ? result.outputs[0].name : target.output;
    const auto output = std::ranges::find(result.outputs, name, &job::NamedOutput::name);
    const bool shaped = output != result.outputs.end() && output->kind != Kind::points &&
                        output->kind != Kind::polygons && output->kind != Kind::model;
    ArraySpec spec = shaped ? output->array.spec() : ArraySpec();
    if (streamed) {
      const auto frames =
          std::ranges::find(result.report.rbegin(), result.report.rend(), "frames", &Report::value_type::first);
      spec.shape.insert(spec.shape.begin(), static_cast<int>(std::get<std::int64_t>(frames->second)));
    }
    fmt::print("{}{} -> {}\n", name, shaped ? ": " + to_string(spec) : "", target.destination.pattern().string());
  }
}

void tell(const job::Job& job, const job::Result& result, Session& session, bool piped, bool streamed) {
  for (const std::string& warning : result.warnings) session.warn(warning);
  if (session.flags().json) print_json(Json::parse(result.json()));
  if (!session.flags().json && !session.flags().quiet && !piped) print_result(job, result, streamed);
}

void run_tiles(const job::Job& job, const JobFlags& flags, Session& session) {
  const bool piped = takes_standard_output(job.request(), flags, session);
  const auto result = job::run_tiles(job, {flags.inputs.begin(), flags.inputs.end()},
                                     {session.flags().device, session.options(), flags.resume});
  if (!result) return;
  io::Writer writer;
  for (const auto* files : {&result->sources, &result->files})
    std::ranges::for_each(*files, std::bind_front(&io::Writer::protect, &writer));
  session.finish(writer);
  tell(job, *result, session, piped, false);
}

job::Result run_frames(job::Runner& runner, const job::Inputs& inputs, const JobFlags& flags, io::Writer& writer) {
  std::optional<job::Viewer> viewer;
  if (flags.show) viewer.emplace();
  job::StreamOptions options = flags.streaming;
  options.reports = flags.reports, options.stop = interrupted;
  job::Stream stream(runner, inputs, options, writer);
  // Ctrl-C is how a camera's run ends, so what there is gets saved.
  if (flags.show || stream.is_endless()) defer_interrupt();
  while (const auto result = stream.next()) {
    if (viewer && !viewer->show(*result, false)) break;
  }
  return stream.finish();
}

void run_single(const job::Job& job, const job::Processor& processor, const JobFlags& flags, Session& session) {
  const bool piped = takes_standard_output(job.request(), flags, session);
  const job::Inputs inputs(flags.inputs.begin(), flags.inputs.end());
  const bool asked = flags.stream || flags.streaming.drop_frames || !flags.reports.empty();
  const bool watched_or_counted = flags.show || flags.streaming.frames > 0;
  const bool implied = watched_or_counted && !inputs.empty() &&
                       (inputs.size() > job.arity() || is_directory(io::Path(flags.inputs[0])) ||
                        io::holds_frames(flags.inputs[0], job.request().layout));
  const bool streams = job::is_stream(job, inputs, asked || implied);
  if (asked && !streams)
    refuse("{} needs its whole input at once, so it cannot take it frame by frame", job.info().name);
  std::optional<job::Viewer> viewer;
  if (flags.show && !streams) viewer.emplace();
  if (!streams) job.check_targets();

  job::Runner runner(job, processor);
  io::Writer writer;
  const job::Result result = streams ? run_frames(runner, inputs, flags, writer) : runner.run(inputs);
  if (!streams) {
    const Timeline::Scope scope(session.timeline(), "write", "files");
    job.save(result, writer);
  }
  processor.device().finish();
  session.finish(writer);
  tell(job, result, session, piped, streams);
  if (job.request().targets.empty() && !streams && !viewer && !session.flags().json)
    session.note("nothing was saved; -o FILE does that");
  if (viewer) viewer->show(result, true);
}

void run_each(const job::Job& job, const JobFlags& flags, Session& session) {
  using Status = job::ItemOutcome::Status;
  if (flags.show || flags.stream || !flags.reports.empty())
    refuse("--show, --stream and --reports are for one input, and cannot go with a batch");
  const auto tell = [&](const job::ItemOutcome& item) {
    const auto about = [&](const std::string& text) {
      return text.starts_with(item.inputs[0]) ? text : item.inputs[0] + ": " + text;
    };
    if (item.status == Status::failed) session.complain(about(item.error));
    for (const std::string& warning : item.warnings) session.warn(about(warning));
  };
  const job::BatchResult result =
      job::run_batch(job, flags.inputs, {session.flags().device, session.options(), flags.resume, tell});
  if (!result.reports) return;
  io::Writer writer;
  for (const io::Path& file : job.files()) writer.protect(file);
  for (const std::string& input : flags.inputs) writer.protect(input.substr(input.starts_with('@')));
  for (const job::ItemOutcome& item : result.items)
    std::ranges::for_each(item.inputs, [&](const std::string& input) { writer.protect(input); });
  session.finish(writer);
  const auto failed = result.count(Status::failed);
  if (session.flags().json) {
    print_json(Json::parse(result.json()));
  } else if (!session.flags().quiet) {
    fmt::print("{} done, {} skipped, {} failed\n", result.count(Status::done), result.count(Status::skipped), failed);
  }
  if (failed > 0 && failed == std::ranges::count(result.items, true, &job::ItemOutcome::stopped_by_warning))
    refuse("{} of {} items had warnings, and were not saved", failed, result.items.size());
  if (failed > 0) fail("{} of {} items failed", failed, result.items.size());
}

}  // namespace

void run_job(const std::function<job::Job(job::Request)>& make, const JobFlags& flags, Session& session,
             bool works_in_tiles) {
  const job::Request request = request_of(flags);
  const bool many = flags.each || request.names_items(),
             in_tiles = works_in_tiles && !many && !flags.show && !request.targets.empty();
  const bool batch = many || flags.resume;
  const auto processor =
      batch || in_tiles ? std::nullopt : std::make_optional<job::Processor>(session.flags().device, session.options());
  const job::Job job = [&] {
    const Timeline::Scope scope(session.timeline(), "read the parameters", "files");
    return make(request);
  }();
  if (in_tiles) return run_tiles(job, flags, session);
  batch ? run_each(job, flags, session) : run_single(job, *processor, flags, session);
}

}  // namespace opticl::cli
