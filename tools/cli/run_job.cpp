#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/run.hpp>
#include <opticl/signals.hpp>
#include <opticl/timeline.hpp>

#include "cli/commands.hpp"
#include "cli/json.hpp"

namespace opticl::cli {
namespace {

std::string phrase_of(const Figure& figure) {
  if (const auto* text = std::get_if<std::string>(&figure)) return *text;
  if (const auto* flag = std::get_if<bool>(&figure)) return *flag ? "yes" : "no";
  if (const auto* whole = std::get_if<std::int64_t>(&figure)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&figure); real && std::isnan(*real)) return "unknown";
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
                        output->kind != Kind::polygons && output->kind != Kind::model && output->kind != Kind::page;
    ArraySpec spec = shaped ? output->spec : ArraySpec();
    if (streamed) {
      const auto frames =
          std::ranges::find(result.report.rbegin(), result.report.rend(), "frames", &Report::value_type::first);
      spec.shape.insert(spec.shape.begin(), static_cast<int>(std::get<std::int64_t>(frames->second)));
    }
    fmt::print("{}{} -> {}\n", name, shaped ? ": " + to_string(spec) : "", target.destination.pattern().string());
  }
}

void tell_of_item(Session& session, const job::ItemOutcome& item) {
  const auto about = [&](const std::string& text) {
    return text.starts_with(item.inputs[0]) ? text : item.inputs[0] + ": " + text;
  };
  if (item.status == job::ItemOutcome::Status::failed) session.complain(about(item.error));
  for (const std::string& warning : item.warnings) session.warn(about(warning));
}

void conclude(const job::BatchResult& result, Session& session) {
  using Status = job::ItemOutcome::Status;
  if (!result.reports) return;
  io::Writer writer;
  if (!session.flags().trace.empty()) writer.protect(result.sources);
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

void conclude(const job::Job& job, const job::Result& result, Session& session, bool piped, bool streamed) {
  io::Writer writer;
  if (!session.flags().trace.empty()) {
    writer.protect(result.sources);
    writer.protect(result.files);
  }
  session.finish(writer);
  for (const std::string& warning : result.warnings) session.warn(warning);
  if (session.flags().json) print_json(Json::parse(result.json()));
  if (!session.flags().json && !session.flags().quiet && !piped) print_result(job, result, streamed);
}

}  // namespace

void run_job(const std::function<job::Job(job::Request)>& make, const JobFlags& flags, Session& session,
             bool works_in_tiles) {
  const job::Request request = request_of(flags);
  job::Execution how{
      flags.each,
      flags.stream,
      {session.flags().device, session.options(), flags.resume, std::bind_front(tell_of_item, std::ref(session))},
      flags.streaming};
  how.keeps_values = false;
  how.streaming.reports = flags.reports;
  how.streaming.stop = signals::stop_requested;
  // Where one device is sure to do it all, that opens while the parameters are read.
  if (!flags.each && !flags.resume && !request.names_items() && !works_in_tiles)
    how.processor.emplace(session.flags().device, session.options());
  const job::Job job = [&] {
    const Timeline::Scope scope(session.timeline(), "read the parameters", "files");
    return make(request);
  }();
  const bool piped = takes_standard_output(request, flags, session);
  std::optional<job::Viewer> viewer;
  if (flags.show && !flags.each) viewer.emplace();
  bool ends_by_signal = false;
  how.on_stream = [&](bool endless) {
    ends_by_signal = endless || flags.show;
    signals::defer_stop();
  };
  how.on_frame = [&](const job::Result& frame) { return !viewer || viewer->show(frame, false); };

  const job::Outcome outcome = job::execute(job, {flags.inputs.begin(), flags.inputs.end()}, how);
  if (outcome.batch) conclude(*outcome.batch, session);
  if (!outcome.result) return;
  const bool streamed = outcome.mode == job::Mode::stream;
  conclude(job, *outcome.result, session, piped, streamed);
  if (!ends_by_signal) signals::end_if_stopped();
  if (request.targets.empty() && !streamed && !viewer && !session.flags().json)
    session.note("nothing was saved; -o FILE does that");
  if (viewer && !streamed) viewer->show(*outcome.result, true);
}

}  // namespace opticl::cli
