#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>

#include "io/formats.hpp"
#include "job/frame_feed.hpp"
#include "job/recording.hpp"
#include "platform/host_memory.hpp"

namespace opticl::job {
namespace {

/// Whether a stream can save it as it is named.
bool takes_frames(const Job& job, const Target& target) try {
  return io::Recorder::check(target.destination.pattern(), job.state().kind_of(target)), true;
} catch (const InputError&) {
  return false;
}

/// Each warning once, with the frames that had it.
class Doubts {
 public:
  void add(std::int64_t frame, const std::vector<std::string>& warnings) {
    constexpr std::size_t most_kinds = 20;
    for (const std::string& text : warnings) {
      const std::string& kind =
          counts_.size() < most_kinds || counts_.contains(text) ? text : "there are other warnings too";
      ++counts_.try_emplace(kind, frame, 0).first->second.second;
    }
  }

  std::vector<std::string> sentences(std::int64_t frames) const {
    std::vector<std::string> all;
    for (const auto& [text, count] : counts_)
      all.push_back(count.second == frames ? text
                                           : fmt::format("in {} of {} frames, from frame {}: {}", count.second, frames,
                                                         count.first, text));
    return all;
  }

 private:
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> counts_;
};

}  // namespace

bool is_stream(const Job& job, const Inputs& inputs, bool asked) {
  const AlgorithmInfo& info = job.info();
  if (info.inputs.empty() || inputs.empty() || info.takes_whole_series || !io::rules_of(info.inputs[0].kind).streams)
    return false;
  if (asked || std::holds_alternative<io::Video>(inputs[0].value)) return true;
  const io::Path first = inputs[0].name();
  if (first.empty()) return false;
  const auto& targets = job.request().targets;
  if (io::is_video(first)) return true;
  const bool several =
      inputs.size() > job.arity() || std::get<Input::Paths>(inputs[0].value).size() > 1 || io::is_folder(first);
  if (!several && !io::holds_frames(first, job.request().layout)) return false;
  if (std::ranges::any_of(targets, is_video_target)) return true;
  const Kind kind = info.inputs[0].kind;
  if (kind == Kind::pictures) return std::ranges::all_of(targets, std::bind_front(takes_frames, job));
  if (kind == Kind::image || kind == Kind::video) return true;
  return kind == Kind::frames && !several && static_cast<std::int64_t>(file_size(first)) > host_memory_limit() / 2;
}

struct Stream::State {
  State(Runner& on, const Inputs& inputs, const std::vector<Target>& chosen, StreamOptions how, io::Writer& writer)
      : runner(on),
        options(std::move(how)),
        name(inputs.empty() ? "" : inputs[0].name()),
        targets(checked(on.job(), chosen)),
        feed(on.job(), inputs, options, on.processor().options().timeline),
        recording(on.job(), targets, options.reports, feed.source().frames_per_second, protecting(writer),
                  on.processor().options().timeline.get()) {}

  static std::vector<Target> checked(const Job& job, const std::vector<Target>& targets) {
    for (const Target& target : targets) io::Recorder::check(target.destination.pattern(), job.state().kind_of(target));
    return targets;
  }

  io::Writer& protecting(io::Writer& writer) const {
    for (const auto* paths : {&feed.source().files, &runner.job().state().files})
      std::ranges::for_each(*paths, std::bind_front(&io::Writer::protect, &writer));
    return writer;
  }

  bool should_stop() const {
    const auto& cancelled = runner.processor().options().cancelled;
    if (cancelled && cancelled()) throw Cancelled();
    return (options.frames > 0 && done == options.frames) || (options.stop && options.stop());
  }

  std::optional<Result> next() {
    auto frame = feed.next([this] { return should_stop(); });
    if (!frame) return {};
    frame->loaded.name = name;
    Result result = runner.compute(frame->loaded);
    const bool usable = result.report.empty() || result.report[0] != Report::value_type("usable", false);
    usable_frames += usable;
    if (usable || last.outputs.empty()) last = result;
    doubts.add(frame->number, result.warnings);
    dropped = frame->dropped;
    result.report.insert(result.report.begin(),
                         {{"frame", frame->number}, {"time", frame->seconds}, {"dropped", dropped}});
    recording.add(result);
    const std::int64_t total = options.frames > 0 ? options.frames : feed.source().frames;
    if (++done < total) runner.processor().device().progress("frames", done, total);
    return result;
  }

  Result finish() {
    recording.wait();
    if (done == 0)
      refuse("{}: it has no frames{}", name.empty() ? "the stream" : name,
             feed.warnings().empty() ? "" : "; " + feed.warnings()[0]);
    runner.processor().device().progress("frames", done, done);
    const Request& request = runner.job().request();
    if (usable_frames == 0) refuse("{}", last.warnings.back());
    last.warnings = doubts.sentences(done);
    for (const auto& some : {feed.warnings(), recording.warnings()}) {
      for (const std::string& warning : some) last.warnings.push_back(spelled(warning, request.spelling));
    }
    if (request.strict && !last.warnings.empty()) throw StrictError(last.warnings);
    recording.finish(last.warnings);
    last.report.insert(last.report.end(), {{"frames", done}, {"dropped", dropped}});
    last.files = files_of(targets);
    return last;
  }

  Runner& runner;
  StreamOptions options;
  std::string name;
  std::vector<Target> targets;
  FrameFeed feed;
  Recording recording;
  Doubts doubts;
  /// The latest whose data were usable.
  Result last;
  std::int64_t done = 0, dropped = 0, usable_frames = 0;
};

Stream::Stream(Runner& runner, const Inputs& inputs, const StreamOptions& options, io::Writer& writer)
    : state_(std::make_unique<State>(runner, inputs, options.targets.value_or(runner.job().request().targets), options,
                                     writer)) {}

Stream::~Stream() = default;

bool Stream::is_endless() const { return state_->feed.source().frames == 0; }

std::optional<Result> Stream::next() { return state_->next(); }

Result Stream::finish() { return state_->finish(); }

Result run_stream(Runner& runner, const Inputs& inputs, const std::vector<Target>& targets, io::Writer& writer) {
  Stream stream(runner, inputs, {.targets = targets}, writer);
  while (stream.next()) continue;
  return stream.finish();
}

}  // namespace opticl::job
