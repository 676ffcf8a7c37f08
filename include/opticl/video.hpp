#pragma once

#include <atomic>
#include <cstdio>
#include <opticl/io.hpp>

/// Frames that come and go one at a time. Link to opticl::io.
namespace opticl::io {

struct Frame {
  /// (H, W[, C]), or an empty array after the last.
  Dataset data;
  /// Since the first frame. If the file states it, the metadata's `times` have it too.
  double seconds = 0;
};

struct Video {
  /// 0 if unknown.
  std::int64_t frames = 0;
  double frames_per_second = 25;
  /// The files that it reads.
  std::vector<Path> files;
  std::function<Frame()> next_frame;
  /// What has cast doubt on the frames so far.
  std::function<std::vector<std::string>()> warnings = [] { return std::vector<std::string>(); };
  /// Its frames come when they will, and do not wait.
  bool live = false;
  /// It is meant to be played at its frames' times, and so is a video that is made of it.
  bool plays_in_time = false;
};

/// Whether it names a video file, `camera:N`, /dev/videoN, or `-` for raw frames on standard input.
bool is_video(const Path& path, const ReadOptions& options = {});
/// Whether the content is that of a SER video or of raw frames.
bool holds_frames(const Path& path, const ReadOptions& options);

/// Any of those; the slices of an array file; or a folder or list of pictures of one size, in natural order.
Video open_video(const std::vector<Path>& paths, const ReadOptions& options = {});

/// Takes an output frame by frame, for a video, numbered files, a stack, a table, or `-` for standard output.
/// Its memory does not grow: a stack waits in a temporary file.
class Recorder {
 public:
  /// A video has the source's rate, and its times if it plays in time.
  Recorder(Writer& writer, Destination destination, const Video& source = {});
  static void check(const Path& path, Kind kind);

  void add(const Output& frame) { prepare(frame, count_)(); }
  /// Does the part of `add` that any thread may do for any frame. Call what it returns in the order of the frames.
  std::function<void()> prepare(const Output& frame, int index);
  /// Before the writer commits. FITS and TIFF stacks keep the warnings.
  void finish(const std::vector<std::string>& warnings = {});
  /// A file of an earlier, longer series that follows the numbered ones, if there is any.
  std::optional<Path> stale_file() const;
  /// Whether the program that read standard output has gone.
  bool is_unheard() const { return unheard_; }

 private:
  void encode(const HostArray& picture, const Metadata& metadata);
  void spool(const Output& frame);

  Writer& writer_;
  Destination destination_;
  double frames_per_second_;
  bool plays_in_time_;
  int count_ = 0;
  std::atomic<bool> unheard_ = false;
  std::function<void(const HostArray&, double seconds)> encode_;
  Output first_;
  Numbers times_;
  std::shared_ptr<std::FILE> spool_;
};

enum class Key { none, close, next, previous };

/// Shows a picture in a window, and gives the key that was pressed: n or space, p, or q or Escape. With `wait` it
/// waits for one. An empty picture only checks that there is a display.
Key show_picture(const HostArray& picture, const std::string& title, bool wait);

}  // namespace opticl::io
