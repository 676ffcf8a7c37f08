#include "job/frame_feed.hpp"

#include <fmt/format.h>

#include <opticl/fail.hpp>

namespace opticl::job {
namespace {

constexpr std::size_t frames_ahead = 3;

io::Video video_of(const Input& input, const io::ReadOptions& layout) {
  if (const auto* video = std::get_if<io::Video>(&input.value)) return *video;
  if (const auto* paths = std::get_if<Input::Paths>(&input.value)) return io::open_video(*paths, layout);
  const auto* data = std::get_if<io::Dataset>(&input.value);
  if (!data || data->array.spec().rank() < 3) refuse("a stream needs a video, files or an array of frames");
  const int count = data->array.shape()[0];
  io::Video video{.frames = count};
  video.next_frame = [whole = *data, count, rate = video.frames_per_second, index = 0]() mutable {
    if (index == count) return io::Frame();
    io::Frame frame{whole, index / rate};
    frame.data.array = whole.array.slice(index);
    frame.data.metadata.times.clear();
    if (std::ssize(whole.metadata.times) == count)
      frame.data.metadata.times = {frame.seconds = whole.metadata.times[index]};
    if (!whole.valid.empty()) frame.data.valid = whole.valid.slice(index);
    ++index;
    return frame;
  };
  return video;
}

}  // namespace

FrameFeed::FrameFeed(const Job& job, const Inputs& inputs, const StreamOptions& options,
                     const std::shared_ptr<Timeline>& timeline) {
  std::vector<io::Video> videos;
  for (const Input& input : grouped(job, inputs)) {
    videos.push_back(video_of(input, job.request().layout));
    std::ranges::copy(io::left_out_of(input.name(), videos.back().files), std::back_inserter(left_out_));
  }
  if (videos.empty() || subject_of(job.info()) || job.info().takes_whole_series)
    refuse("{} does not work frame by frame", job.info().name);
  source_ = {.frames = videos[0].frames,
             .frames_per_second = videos[0].frames_per_second,
             .live = videos[0].live || options.drop_frames,
             .plays_in_time = videos[0].plays_in_time};
  for (const io::Video& video : videos)
    source_.files.insert(source_.files.end(), video.files.begin(), video.files.end());
  reader_ = std::thread([job, videos, timeline, drops = source_.live, shared = shared_] {
    std::exception_ptr failure;
    try {
      read(job, videos, drops, timeline.get(), *shared);
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(shared->mutex);
    shared->failure = failure;
    shared->ended = true;
    shared->changed.notify_all();
  });
}

FrameFeed::~FrameFeed() {
  using namespace std::chrono_literals;
  std::unique_lock lock(shared_->mutex);
  shared_->closed = true;
  shared_->changed.notify_all();
  const bool ends = source_.frames > 0 || shared_->changed.wait_for(lock, 200ms, [&] { return shared_->ended; });
  lock.unlock();
  ends ? reader_.join() : reader_.detach();
}

void FrameFeed::read(const Job& job, const std::vector<io::Video>& videos, bool drops, Timeline* timeline,
                     Shared& shared) {
  for (std::int64_t number = 0;; ++number) {
    Inputs inputs;
    Frame frame{.number = number};
    std::vector<std::string> warnings;
    for (const io::Video& video : videos) {
      const Timeline::Scope scope(timeline, "read", "files");
      const io::Frame one = video.next_frame();
      if (inputs.empty()) frame.seconds = one.seconds;
      if (!one.data.array.empty()) inputs.emplace_back(one.data);
      std::ranges::copy(video.warnings(), std::back_inserter(warnings));
    }
    const bool whole = inputs.size() == videos.size();
    if (!whole && !inputs.empty())
      warnings.push_back(fmt::format("one input ends after {} frames, and another has more", number));
    if (whole) frame.loaded = load(job, inputs, {}, timeline, true);

    std::unique_lock lock(shared.mutex);
    shared.warnings = warnings;
    if (!whole) return;
    // The first frame is always kept, so that planning starts at once.
    if (drops) std::erase_if(shared.frames, [](const Frame& waiting) { return waiting.number > 0; });
    shared.changed.wait(lock, [&] { return shared.closed || shared.frames.size() < frames_ahead; });
    if (shared.closed) return;
    shared.frames.push_back(std::move(frame));
    shared.changed.notify_all();
  }
}

std::optional<FrameFeed::Frame> FrameFeed::next(const std::function<bool()>& stop) {
  using namespace std::chrono_literals;
  for (;;) {
    if (stop()) return {};
    std::unique_lock lock(shared_->mutex);
    if (!shared_->changed.wait_for(lock, 50ms, [&] { return shared_->ended || !shared_->frames.empty(); })) continue;
    if (shared_->frames.empty() && shared_->failure) std::rethrow_exception(shared_->failure);
    if (shared_->frames.empty()) return {};
    Frame frame = std::move(shared_->frames.front());
    shared_->frames.pop_front();
    shared_->changed.notify_all();
    frame.loaded.follows = taken_ > 0;
    frame.dropped = frame.number - taken_++;
    return frame;
  }
}

std::vector<std::string> FrameFeed::warnings() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->warnings;
}

}  // namespace opticl::job
