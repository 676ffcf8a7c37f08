#include <cstring>
#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/video.hpp>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "platform/files.hpp"
#include "platform/system.hpp"

namespace opticl::io {
namespace {

/// Maps keep one scale from frame to frame, so that a video of them does not flicker.
HostArray video_picture(Output frame) {
  if (frame.kind == Kind::map && !frame.look.range) frame.look.range = {0, 1};
  if (frame.kind == Kind::map && frame.look.colour_map.empty()) frame.look.colour_map = "grey";
  return picture_of(frame);
}

}  // namespace

Recorder::Recorder(Writer& writer, Destination destination, const Video& source)
    : writer_(writer),
      destination_(std::move(destination)),
      frames_per_second_(source.frames_per_second),
      plays_in_time_(source.plays_in_time) {}

void Recorder::check(const Path& path, Kind kind) {
  const bool records = !rules_of(kind).record_formats.empty();
  if (path == "-") return;
  if (!records && has_video_extension(path)) return Writer::check_place(path);
  Writer::check(path, kind);
  const Format* format = records ? nullptr : format_to_write(path);
  if (kind == Kind::table || (format && format->content == Content::arrays) || Destination(path).is_numbered()) return;
  if (records) refuse("{}: there are many frames; number the files, as in %04d{}", path.string(), extension_of(path));
  refuse(
      "{}: there are many frames; use a video (.mp4, .avi), numbered pictures (%04d.png), '{{name}}' for pictures of a "
      "folder, or .npy",
      path.string());
}

std::function<void()> Recorder::prepare(const Output& frame, int index) {
  const Path path = destination_.path(index);
  if (destination_.is_numbered()) {
    writer_.add_file(path, frame);
    return [this] { ++count_; };
  }
  const Output physical = in_physical_units(frame);
  if (path == "-")
    return [this, bytes = frame.look.is_set() ? video_picture(physical) : physical.array] {
      if (!unheard_) unheard_ = !platform::write_standard_output(as_text(bytes));
    };
  if (has_video_extension(path))
    return [this, picture = video_picture(physical), metadata = frame.metadata] { encode(picture, metadata); };
  return [this, physical] { spool(physical); };
}

void Recorder::encode(const HostArray& picture, const Metadata& metadata) {
  const Path path = destination_.path();
  if (!encode_)
    writer_.stage(path, [&](const Path& temporary) {
      encode_ = video().create(temporary, picture.spec(), frames_per_second_, metadata.pixel_aspect);
    });
  const double seconds = plays_in_time_ && !metadata.times.empty() ? metadata.times[0] : count_ / frames_per_second_;
  ++count_;
  writing(path, [&] { encode_(picture, seconds); });
}

void Recorder::spool(const Output& frame) {
  writing(destination_.path(), [&] {
    if (count_++ == 0) {
      first_ = frame;
      // Beside the file, where there should be room.
      const Path folder = resolved(destination_.path()).parent_path();
      create_directories(folder);
      spool_ = platform::nameless_file(folder);
    }
    if (frame.array.spec() != first_.array.spec())
      refuse("frame {} is {}, and the first is {}", count_ - 1, to_string(frame.array.spec()),
             to_string(first_.array.spec()));
    if (std::fwrite(frame.array.bytes().data(), frame.array.bytes().size(), 1, spool_.get()) != 1 ||
        std::fflush(spool_.get()) != 0)
      fail("{}", std::strerror(errno));
  });
  if (frame.metadata.times.size() == 1) times_.push_back(frame.metadata.times[0]);
}

void Recorder::finish(const std::vector<std::string>& warnings) {
  const Path path = destination_.path();
  if (encode_) writing(path, [&] { encode_({}, 0); });
  if (!spool_) return;
  std::rewind(spool_.get());
  const auto read_into = [&](const HostArray& array) {
    if (std::fread(array.bytes().data(), array.bytes().size(), 1, spool_.get()) != 1) fail("{}", std::strerror(errno));
  };
  first_.warnings = warnings;
  first_.metadata.times = std::ssize(times_) == count_ ? times_ : Numbers();
  Outgoing stack = Outgoing::of(first_, first_.array);
  stack.spec.shape.insert(stack.spec.shape.begin(), count_);
  // A table's rows are few, and its writers leave some out.
  if (first_.kind == Kind::table) {
    first_.array = HostArray(stack.spec);
    read_into(first_.array);
    return writer_.add_file(path, first_);
  }
  stack.each_piece = [&](const auto& use) {
    const HostArray frame(first_.array.spec());
    for (int i = 0; i < count_; ++i) {
      read_into(frame);
      use(frame);
    }
  };
  writer_.stage(path, [&](const Path& temporary) { format_to_write(path)->write(temporary, stack); });
}

std::optional<Path> Recorder::stale_file() const {
  const Path next = destination_.path(count_);
  return destination_.is_numbered() && exists(next) ? std::optional(next) : std::nullopt;
}

Key show_picture(const HostArray& picture, const std::string& title, bool wait) {
  if (!on_windows && environment("DISPLAY").empty() && environment("WAYLAND_DISPLAY").empty())
    refuse("`show` needs a display, and there is none");
  return picture.empty() ? Key::none : screen().show(picture, title, wait);
}

}  // namespace opticl::io
