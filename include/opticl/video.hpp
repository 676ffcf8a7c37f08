#pragma once

#include <opticl/io.hpp>

/// Frames that come and go one at a time. Link to opticl::io.
namespace opticl::io {

struct Video {
  /// The next frame, (H, W[, C]), or an empty array after the last.
  std::function<HostArray()> next;
  /// 0 if unknown.
  std::int64_t frames = 0;
  double frames_per_second = 25;
  /// The files that it reads.
  std::vector<Path> files;
};

/// Whether the name is a video file's, `camera:N` or /dev/videoN.
bool is_video(const Path& path);
/// A video or a camera; or a folder or list of pictures of one size, in natural order.
Video open_video(const std::vector<Path>& paths);

/// Takes an output frame by frame, and holds only tables and .npy, FITS or TIFF stacks in memory.
/// A video file or numbered pictures go to the writer as they come.
class Recorder {
 public:
  Recorder(Writer& writer, Path path, double frames_per_second);

  static void check(const Path& path, Kind kind);
  void add(const Output& frame);
  /// Before the writer commits.
  void finish();

 private:
  Writer& writer_;
  Path path_;
  double frames_per_second_;
  int count_ = 0;
  std::function<void(const HostArray&)> encode_;
  Output first_;
  std::vector<std::byte> kept_;
};

/// Shows an output in a window. False once the user has closed it or pressed q or Escape. With `wait`, until then.
bool show(const Output& output, bool wait);

}  // namespace opticl::io
