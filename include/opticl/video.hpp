#pragma once

#include <cstdio>
#include <opticl/io.hpp>

/// Frames that come and go one at a time. Link to opticl::io.
namespace opticl::io {

struct Frame {
  /// (H, W[, C]), or an empty array after the last.
  Dataset data;
  /// Since the first frame.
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
};

/// Whether the name is a video file's, `camera:N`, /dev/videoN, or `-` for raw frames on standard input.
bool is_video(const Path& path);
/// Whether the content is that of a SER video or of raw frames.
bool holds_frames(const Path& path, const ReadOptions& options);

/// Any of those; the slices of an array file; or a folder or list of pictures of one size, in natural order.
Video open_video(const std::vector<Path>& paths, const ReadOptions& options = {});

/// Takes an output frame by frame, for a video, numbered files, a stack, a table, or `-` for standard output.
/// Its memory does not grow: a stack waits in a temporary file.
class Recorder {
 public:
  Recorder(Writer& writer, Destination destination, double frames_per_second);
  static void check(const Path& path, Kind kind);

  void add(const Output& frame) { prepare(frame, count_)(); }
  /// Does the part of `add` that any thread may do for any frame. Call what it returns in the order of the frames.
  std::function<void()> prepare(const Output& frame, int index);
  /// Before the writer commits. FITS and TIFF stacks keep the warnings.
  void finish(const std::vector<std::string>& warnings = {});
  /// A file of an earlier, longer series that follows the numbered ones, if there is any.
  std::optional<Path> stale_file() const;

 private:
  void encode(const HostArray& picture);
  void spool(const Output& frame);

  Writer& writer_;
  Destination destination_;
  double frames_per_second_;
  int count_ = 0;
  std::function<void(const HostArray&)> encode_;
  Output first_;
  std::shared_ptr<std::FILE> spool_;
};

enum class Key { none, close, next, previous };

/// Shows a picture in a window, and gives the key that was pressed: n or space, p, or q or Escape. With `wait` it
/// waits for one. An empty picture only checks that there is a display.
Key show_picture(const HostArray& picture, const std::string& title, bool wait);

}  // namespace opticl::io
