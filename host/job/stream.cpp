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
  io::Recorder::check(target.destination.pattern(), job.state().kind_of(target));
  return true;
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
  if (io::is_video(first, job.request().layout)) return true;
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
  State(Runner& on, const Inputs& inputs, const std::vector<Target>& chosen, StreamOptions how, io::Writer& files)
      : runner(on),
        writer(files),
        options(std::move(how)),
        name(inputs.empty() ? "" : inputs[0].name()),
        targets(checked(on.job(), chosen)),
        feed(on.job(), inputs, options, on.processor().options().timeline),
        recording(on.job(), targets, options.reports, feed.source(), protecting_writer(),
                  on.processor().options().timeline.get()) {}

  static std::vector<Target> checked(const Job& job, const std::vector<Target>& targets) {
    for (const Target& target : targets) io::Recorder::check(target.destination.pattern(), job.state().kind_of(target));
    return targets;
  }

  io::Writer& protecting_writer() const {
    writer.protect(feed.source().files);
    writer.protect(runner.job().files());
    return writer;
  }

  bool should_stop() {
    const auto& cancelled = runner.processor().options().cancelled;
    if (cancelled && cancelled()) throw Cancelled();
    const bool saves_files =
        std::ranges::any_of(targets, [](const Target& each) { return each.destination.path() != "-"; });
    const bool stopped = (options.stop && options.stop()) || recording.is_unheard();
    is_cut_short = stopped && saves_files;
    return stopped || (options.frames > 0 && done == options.frames);
  }

  std::optional<Result> next() {
    auto frame = feed.next([this] { return should_stop(); });
    if (!frame) return {};
    frame->loaded.name = name;
    frame->loaded.left_out = feed.left_out();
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
    const Request& request = runner.job().request();
    if (usable_frames == 0) refuse("{}", last.warnings.back());
    last.warnings = doubts.sentences(done);
    for (const auto& some : {feed.warnings(), recording.warnings()}) {
      for (const std::string& warning : some) last.warnings.push_back(spelled(warning, request.spelling));
    }
    if (is_cut_short && done < feed.source().frames)
      last.warnings.push_back(fmt::format("it was stopped after {} of its {} frames", done, feed.source().frames));
    if (request.strict && !last.warnings.empty()) throw StrictError(last.warnings);
    recording.finish(last.warnings);
    last.report.insert(last.report.end(), {{"frames", done}, {"dropped", dropped}});
    last.files = files_of(targets);
    last.sources.insert(last.sources.end(), feed.source().files.begin(), feed.source().files.end());
    return last;
  }

  Runner& runner;
  io::Writer& writer;
  StreamOptions options;
  std::string name;
  std::vector<Target> targets;
  FrameFeed feed;
  Recording recording;
  Doubts doubts;
  /// The latest whose data were usable.
  Result last;
  std::int64_t done = 0, dropped = 0, usable_frames = 0;
  bool is_cut_short = false;
};

Stream::Stream(Runner& runner, const Inputs& inputs, const StreamOptions& options, io::Writer& writer)
    : state_(std::make_unique<State>(runner, inputs, options.targets.value_or(runner.job().request().targets), options,
                                     writer)) {}

Stream::~Stream() = default;

bool Stream::is_endless() const { return state_->feed.source().frames == 0; }

std::optional<Result> Stream::next() { return state_->next(); }

Result Stream::finish() {
  state_->runner.processor().device().progress("frames", state_->done, state_->done);
  return state_->finish();
}

void Stream::salvage() noexcept try {
  state_->is_cut_short = true;
  state_->finish();
  state_->writer.commit();
} catch (const std::exception&) {
  return;  // the failure that stopped it is the one to tell of
}

Result run_stream(Runner& runner, const Inputs& inputs, const std::vector<Target>& targets, io::Writer& writer) {
  Stream stream(runner, inputs, {.targets = targets}, writer);
  while (stream.next()) continue;
  return stream.finish();
}

}  // namespace opticl::job
