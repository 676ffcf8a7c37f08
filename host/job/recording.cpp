#include "job/recording.hpp"

#include <opticl/fail.hpp>
#include <utility>

#include "io/formats.hpp"
#include "platform/files.hpp"
#include "platform/parallel.hpp"

namespace opticl::job {

bool is_video_target(const Target& target) { return io::has_video_extension(target.destination.path()); }

Recording::Recording(Job job, std::vector<Target> targets, const io::Path& reports, const io::Video& source,
                     io::Writer& writer, Timeline* timeline)
    : job_(std::move(job)), targets_(std::move(targets)), reports_(reports), timeline_(timeline) {
  for (const Target& target : targets_) recorders_.emplace_back(writer, target.destination, source);
  if (!reports.empty() && reports != "-")
    writer.stage(reports, [&](const io::Path& temporary) { io::write_file(staged_reports_ = temporary, {}); });
}

void Recording::add(const Result& result) {
  std::vector<io::Output> outputs;
  std::int64_t bytes = 1;
  for (const Target& target : targets_) {
    const bool moving = is_video_target(target) || job_.state().parts_of(target).size() > 1,
               piped = target.destination.path() == "-";
    const auto look = [&](const NamedOutput& output) {
      return moving || (piped && output.look.is_set()) ? steady_(output) : io::Output(output);
    };
    bytes += outputs.emplace_back(output_for(job_, target, result, look)).array.spec().bytes();
  }
  constexpr std::int64_t bytes_in_flight = 256 << 20;
  while (std::ssize(saving_) >= std::clamp<std::int64_t>(bytes_in_flight / bytes, 1, usable_cores())) finish_oldest();
  const std::shared_future<void> before = saving_.empty() ? std::shared_future<void>() : saving_.back();
  saving_.push_back(
      std::async(std::launch::async, [this, before = before, outputs = std::move(outputs), index = count_++,
                                      line = reports_.empty() ? "" : result.json() + "\n"]() mutable {
        const Timeline::Scope scope(timeline_, "write", "files");
        std::vector<std::function<void()>> steps;
        for (io::Recorder& recorder : recorders_) steps.push_back(recorder.prepare(outputs[steps.size()], index));
        // Letting go of it keeps all earlier frames from staying alive in a chain.
        if (before.valid()) std::exchange(before, {}).get();
        for (const auto& step : steps) step();
        if (!line.empty()) report(line);
      }));
}

void Recording::wait() {
  while (!saving_.empty()) finish_oldest();
}

std::vector<std::string> Recording::warnings() const {
  std::vector<std::string> all;
  for (const io::Recorder& recorder : recorders_) {
    if (const auto stale = recorder.stale_file())
      all.push_back(stale->string() + " and those after it are left from an earlier, longer series");
  }
  return all;
}

void Recording::finish(const std::vector<std::string>& warnings) {
  const Timeline::Scope scope(timeline_, "write", "files");
  for (io::Recorder& recorder : recorders_) recorder.finish(warnings);
}

void Recording::finish_oldest() {
  const std::shared_future<void> oldest = std::move(saving_.front());
  saving_.pop_front();
  oldest.get();
}

bool Recording::is_unheard() const {
  return reports_unheard_ || std::ranges::any_of(recorders_, &io::Recorder::is_unheard);
}

void Recording::report(const std::string& line) {
  if (!staged_reports_.empty()) return io::writing(reports_, [&] { io::append_to_file(staged_reports_, line); });
  if (!reports_unheard_) reports_unheard_ = !platform::write_standard_output(line);
}

}  // namespace opticl::job
