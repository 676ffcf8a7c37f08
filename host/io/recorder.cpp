#include <opticl/video.hpp>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "io/numbering.hpp"
#include "runtime/environment.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace {

/// Maps keep their scale from frame to frame, so that a video of them does not flicker.
HostArray picture_of(const Output& frame) {
  if (frame.kind != Kind::map) return pictures().contact_sheet(frame, false);
  const auto values = frame.array.converted(DType::float32);
  HostArray bytes(DType::uint8, values.shape());
  std::ranges::transform(values.values<float>(), bytes.values<std::uint8_t>().begin(),
                         [](float value) { return value > 0 ? 255 * std::min(value, 1.0F) : 0; });
  return bytes;
}

}  // namespace

Recorder::Recorder(Writer& writer, Path path, double frames_per_second)
    : writer_(writer), path_(std::move(path)), frames_per_second_(frames_per_second) {}

void Recorder::check(const Path& path, Kind kind) {
  const std::string extension = extension_of(path);
  if (kind != Kind::table && has_video_extension(path)) return Writer::check_place(path);
  Writer::check(path, kind);
  const bool stack = extension == ".npy" || extension.starts_with(".f") || extension.starts_with(".tif");
  if (kind == Kind::table || stack || Numbering::of(path.filename().string())) return;
  refuse(
      "{}: there are many frames; use a video (.mp4, .avi), numbered pictures (%04d.png), '{{name}}' for pictures of a "
      "folder, or .npy",
      path.string());
}

void Recorder::add(const Output& frame) {
  const auto numbering = Numbering::of(path_.filename().string());
  const int index = count_++;
  if (numbering) return writer_.add(path_.parent_path() / numbering->name(index), frame);
  if (has_video_extension(path_)) {
    const HostArray picture = picture_of(frame);
    if (!encode_)
      writer_.stage(path_, [&](const Path& temporary) {
        encode_ = video().create(temporary, picture.spec(), frames_per_second_);
      });
    return encode_(picture);
  }
  if (index == 0) first_ = frame;
  check_fits_host({DType::uint32, {count_, static_cast<int>(frame.array.bytes().size())}});
  kept_.insert(kept_.end(), frame.array.bytes().begin(), frame.array.bytes().end());
}

void Recorder::finish() {
  if (encode_) concerning(path_.string(), [&] { encode_({}); });
  if (kept_.empty()) return;
  ArraySpec spec = first_.array.spec();
  spec.shape.insert(spec.shape.begin(), count_);
  first_.array = {spec, {kept_.data(), [](std::byte*) {}}};
  writer_.add(path_, first_);
}

bool show(const Output& output, bool wait) {
  if (environment("DISPLAY").empty() && environment("WAYLAND_DISPLAY").empty())
    refuse("--show needs a display, and there is none");
  return output.array.empty() || video().show(picture_of(output), wait);
}

}  // namespace opticl::io
