#include <unistd.h>
#include <cstring>
#include <deque>
#include <future>
#include <opticl/parameter.hpp>
#include <opticl/video.hpp>
#include <set>
#include <utility>

#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "io/series.hpp"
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

std::vector<Path> pictures_in(const Path& folder) {
  auto paths = in_natural_order(folder, [](const auto& entry) { return has_data_extension(entry.path()); });
  if (paths.empty()) refuse("{}: it holds no pictures", folder.string());
  return paths;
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
  const auto fill = [](std::span<std::byte> bytes) {
    std::size_t done = 0;
    for (ssize_t count = 1; done < bytes.size() && count > 0; done += count) {
      count = TEMP_FAILURE_RETRY(::read(STDIN_FILENO, &bytes[done], bytes.size() - done));
      if (count < 0) fail("standard input could not be read: {}", std::strerror(errno));
    }
    return done;
  };
  const auto next = [=, spec = options.raw->frame(), skipped = options.raw->offset]() mutable {
    std::vector<std::byte> preamble(std::exchange(skipped, 0));
    fill(preamble);
    const HostArray frame(spec);
    const std::size_t filled = fill(frame.bytes());
    if (filled > 0 && filled < frame.bytes().size())
      notes->push_back(fmt::format("standard input ends {} bytes into a frame of {}; check `shape` and `dtype`", filled,
                                   to_string(spec)));
    if (options.byte_order.value_or(std::endian::native) != std::endian::native) swap_byte_order(frame);
    return filled == frame.bytes().size() ? Frame{{frame, spec.rank() == 3}} : Frame();
  };
  return {.next_frame = stamped(next), .warnings = [notes] { return *notes; }};
}

Video slices_of(const Path& path, const ReadOptions& options) {
  Stored stored = piecewise(open_stored(path, options));
  const bool colour = stored.colour || ends_in_channels(stored.spec, last_axis_of(stored.header));
  const int count = stored.spec.rank() > 2 + colour ? stored.spec.shape[0] : 0;
  Video video{.frames = std::max(count, 1),
              .files = {stored.file},
              .warnings = [notes = std::exchange(stored.notes, {})] { return notes; }};
  video.next_frame = [stored, count, rate = video.frames_per_second, index = 0]() mutable {
    if (index == std::max(count, 1)) return Frame();
    ArraySpec spec = stored.spec;
    if (count > 0) spec.shape[0] = 1;
    const HostArray values(spec);
    stored.read(index, values);
    Frame frame{dataset_of(stored, count > 0 ? values.slice(0) : values),
                stored.seconds_at ? stored.seconds_at(index) : index / rate};
    ++index;
    return frame;
  };
  return video;
}

/// Decodes the next few on other threads.
class PictureSeries {
 public:
  PictureSeries(std::vector<Path> files, ReadOptions options)
      : files_(std::move(files)), options_(std::move(options)) {}

  Frame next() {
    if (done_ == files_.size()) return {};
    constexpr std::int64_t bytes_ahead = 256 << 20;
    const std::size_t ahead =
        first_.empty() ? 1 : std::clamp<std::int64_t>(bytes_ahead / first_.bytes(), 1, usable_cores());
    while (reading_.size() < std::min(ahead, files_.size() - done_))
      reading_.push_back(std::async(std::launch::async, read_frame, files_[done_ + reading_.size()], options_));
    Frame frame{reading_.front().get(), static_cast<double>(done_) / Video().frames_per_second};
    reading_.pop_front();
    if (first_.empty()) first_ = frame.data.array.spec();
    if (frame.data.array.spec() != first_)
      refuse("{} is {} and {} is {}, so they are no video; -o 'out/{{name}}.png' takes them one by one",
             files_[0].string(), to_string(first_), files_[done_].string(), to_string(frame.data.array.spec()));
    ++done_;
    return frame;
  }

 private:
  std::vector<Path> files_;
  ReadOptions options_;
  std::size_t done_ = 0;
  ArraySpec first_;
  std::deque<std::future<Dataset>> reading_;
};

Video open_source(const std::vector<Path>& paths, const ReadOptions& options) {
  if (paths.size() > 1 || is_folder(paths.at(0))) {
    const std::vector<Path> files = paths.size() == 1 ? pictures_in(paths[0]) : paths;
    return {.frames = std::ssize(files),
            .files = files,
            .next_frame = std::bind_front(&PictureSeries::next, std::make_shared<PictureSeries>(files, options))};
  }
  const Path& path = paths[0];
  if (path == "-") return standard_input(options);
  if (!is_video(path)) return slices_of(path, options);
  return concerning(path.string(), [&] {
    if (has_video_extension(path)) return video().open(InputFile(path).path());
    Video camera = screen().open_camera(*camera_number(path));
    camera.next_frame = stamped(camera.next_frame), camera.live = true;
    return camera;
  });
}

}  // namespace

bool has_video_extension(const Path& path) {
  static const std::set<std::string> known{".mp4", ".m4v",  ".avi", ".mov", ".mkv", ".webm",
                                           ".mpg", ".mpeg", ".wmv", ".ogv", ".mts", ".gif"};
  return known.contains(extension_of(path));
}

bool is_video(const Path& path) { return path == "-" || has_video_extension(path) || camera_number(path); }

bool holds_frames(const Path& path, const ReadOptions& options) {
  if (std::error_code ignored; !is_regular_file(path, ignored) || file_size(path) == 0) return false;
  return (options.raw && !has_data_extension(path)) ||
         concerning(path.string(), [&] { return is_ser(InputFile(path)); });
}

Video open_video(const std::vector<Path>& paths, const ReadOptions& options) {
  Video opened = open_source(paths, options);
  const auto shared = std::make_shared<std::function<Frame()>>(std::move(opened.next_frame));
  opened.next_frame = [shared] { return (*shared)(); };
  return opened;
}

}  // namespace opticl::io
