#include <deque>
#include <future>
#include <opticl/parameter.hpp>
#include <opticl/video.hpp>
#include <utility>

#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "io/series.hpp"
#include "platform/files.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

std::optional<int> camera_number(const Path& path) {
  for (const std::string_view prefix : {"camera:", "/dev/video"}) {
    if (path.string().starts_with(prefix))
      return concerning(path.string(), [&] { return parsed<int>(path.string().substr(prefix.size())); });
  }
  return {};
}

/// Gives each frame the time at which it came.
std::function<Frame()> stamped(std::function<Frame()> next) {
  return [next = std::move(next), start = std::optional<std::chrono::steady_clock::time_point>()]() mutable {
    Frame frame = next();
    const auto now = std::chrono::steady_clock::now();
    if (!start) start = now;
    frame.seconds = std::chrono::duration<double>(now - *start).count();
    return frame;
  };
}

Video standard_input(const ReadOptions& options) {
  if (!options.raw)
    refuse("raw frames on standard input need `shape`, such as 480x640 or 480x640x3, and perhaps `dtype`");
  const auto notes = std::make_shared<std::vector<std::string>>();
  const auto next = [=, spec = options.raw->frame(), skipped = options.raw->offset]() mutable {
    std::vector<std::byte> preamble(std::exchange(skipped, 0));
    platform::read_standard_input(preamble);
    const HostArray frame(spec);
    const std::size_t filled = platform::read_standard_input(frame.bytes());
    if (filled > 0 && filled < frame.bytes().size())
      notes->push_back(fmt::format("standard input ends {} bytes into a frame of {}; check `shape` and `dtype`", filled,
                                   to_string(spec)));
    if (options.byte_order.value_or(std::endian::native) != std::endian::native) swap_byte_order(frame);
    return filled == frame.bytes().size() ? Frame{{frame, spec.rank() == 3}} : Frame();
  };
  return {.next_frame = stamped(next), .warnings = [notes] { return *notes; }};
}

Video slices_of(const Path& path, ReadOptions options) {
  options.wants_series = true;
  Stored stored = piecewise(open_stored(path, options));
  const bool colour = stored.colour || ends_in_channels(stored.spec, stored.metadata.last_axis);
  const int count = stored.spec.rank() > 2 + colour ? stored.spec.shape[0] : 0;
  Video video{.frames = std::max(count, 1),
              .files = stored.files,
              .warnings = [notes = std::exchange(stored.notes, {})] { return notes; }};
  const Numbers times = std::exchange(stored.metadata.times, {});
  video.next_frame = [stored, times, count, rate = video.frames_per_second, index = 0]() mutable {
    if (index == std::max(count, 1)) return Frame();
    ArraySpec spec = stored.spec;
    if (count > 0) spec.shape[0] = 1;
    const HostArray values(spec);
    stored.read(index, values);
    Frame frame{dataset_of(stored, count > 0 ? values.slice(0) : values), index / rate};
    if (std::ssize(times) == count && count > 0) frame.data.metadata.times = {frame.seconds = times[index]};
    ++index;
    return frame;
  };
  return video;
}

/// Decodes the next few on other threads.
class PictureSeries {
 public:
  PictureSeries(std::vector<SeriesFile> files, ReadOptions options)
      : files_(std::move(files)), options_(std::move(options)) {
    options_.blank_damaged_frames = true;
  }

  Frame next() {
    if (done_ == files_.size()) return {};
    if (done_ == 0) model_ = read_model_frame(files_, options_);
    constexpr std::int64_t bytes_ahead = 256 << 20;
    const std::size_t ahead = std::clamp<std::int64_t>(bytes_ahead / model_.array.spec().bytes(), 1, usable_cores());
    while (reading_.size() < std::min(ahead, files_.size() - done_))
      reading_.push_back(
          std::async(std::launch::async, read_frame_like, model_, files_[done_ + reading_.size()].path, options_));
    Frame frame{reading_.front().get(), static_cast<double>(done_) / Video().frames_per_second};
    reading_.pop_front();
    ++done_;
    return frame;
  }

 private:
  std::vector<SeriesFile> files_;
  ReadOptions options_;
  std::size_t done_ = 0;
  Dataset model_;
  std::deque<std::future<Dataset>> reading_;
};

Video picture_series(const std::vector<Path>& paths, const ReadOptions& options) {
  const std::vector<SeriesFile> files = find_series(paths);
  Video video{.frames = std::ssize(files),
              .next_frame = std::bind_front(&PictureSeries::next, std::make_shared<PictureSeries>(files, options))};
  for (const SeriesFile& file : files)
    std::ranges::copy(files_behind(file.path, options), std::back_inserter(video.files));
  return video;
}

Video open_source(const std::vector<Path>& paths, const ReadOptions& options) {
  if (paths.size() > 1 || is_folder(paths.at(0))) return picture_series(paths, options);
  const Path& path = paths[0];
  if (path == "-") return standard_input(options);
  if (!is_video(path, options)) return slices_of(path, options);
  return concerning(path.string(), [&] {
    const std::optional<int> number = camera_number(path);
    if (!number) return video().open(InputFile(path).path());
    Video camera = screen().open_camera(*number);
    camera.next_frame = stamped(camera.next_frame);
    camera.live = true;
    return camera;
  });
}

/// Empty if it is no file, or nothing knows it.
std::optional<Content> content_of(const Path& path, const ReadOptions& options) try {
  if (options.raw && !format_named(path)) return is_regular_file(path) ? std::optional(Content::frames) : std::nullopt;
  const Format* format = is_text(path) ? nullptr : format_of(source_of(std::make_shared<InputFile>(path)));
  return format ? std::optional(format->content) : std::nullopt;
} catch (const std::runtime_error&) {
  return {};
}

}  // namespace

bool is_video_file(const Path& path, const ReadOptions& options) {
  const std::optional<Content> content = content_of(path, options);
  return content ? content == Content::video : has_video_extension(path);
}

bool is_video(const Path& path, const ReadOptions& options) {
  return path == "-" || camera_number(path) || is_video_file(path, options);
}

bool holds_frames(const Path& path, const ReadOptions& options) { return content_of(path, options) == Content::frames; }

Video open_video(const std::vector<Path>& paths, const ReadOptions& options) {
  Video opened = open_source(paths, options);
  // Copies of the video share their place in it.
  const auto shared = std::make_shared<std::function<Frame()>>(std::move(opened.next_frame));
  opened.next_frame = [shared] { return (*shared)(); };
  return opened;
}

}  // namespace opticl::io
