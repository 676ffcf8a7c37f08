#include <algorithm>
#include <opticl/fail.hpp>
#include <opticl/parameter.hpp>
#include <opticl/video.hpp>
#include <utility>

#include "io/formats.hpp"
#include "io/series.hpp"

namespace opticl::io {
namespace {

HostArray mean_of_channels(const HostArray& colour, const ReadOptions& options) {
  const int channels = colour.shape().back();
  HostArray grey = allocate(options, {DType::float32, {colour.shape().begin(), colour.shape().end() - 1}});
  visit(colour.dtype(), [&]<class T>(T) {
    const T* value = colour.values<T>().data();
    for (float& mean : grey.values<float>()) {
      mean = 0;
      for (int channel = 0; channel < channels; ++channel) mean += static_cast<float>(std::real(*value++)) / channels;
    }
  });
  return grey;
}

/// Without its axes of length one, down to three.
Shape squeezed(Shape shape) {
  while (shape.size() > 3 && std::ranges::count(shape, 1) > 0) shape.erase(std::ranges::find(shape, 1));
  return shape;
}

bool has_short_last_axis(const Shape& shape) { return (shape.size() == 3 || shape.size() == 4) && shape.back() <= 4; }

/// Whether these are RGB frames, and not grey ones that a codec has tripled.
bool is_coloured(const HostArray& frames) {
  return frames.spec().rank() == 4 && frames.shape()[3] == 3 && visit(frames.dtype(), [&]<class T>(T) {
           const auto values = frames.values<T>();
           for (std::size_t i = 0; i < values.size(); i += 3) {
             if (values[i] != values[i + 1] || values[i] != values[i + 2]) return true;
           }
           return false;
         });
}

void check_room_for(const ArraySpec& spec, const ReadOptions& options) {
  if (options.check_shape) options.check_shape(spec);
  // The frames are copied into one array.
  check_fits_host({spec.dtype, {2, spec.shape[0], static_cast<int>(spec.count() / spec.shape[0])}});
}

Dataset read_video(const Path& path, const ReadOptions& options) {
  const Video video = open_video({path}, options);
  HostArrays frames;
  ArraySpec spec;
  Metadata metadata;
  Numbers times;
  for (Frame frame; !(frame = video.next_frame()).data.array.empty();) {
    if (!frames.empty() && frame.data.array.spec() != frames[0].spec())
      refuse("{}: its frames change in size", path.string());
    spec = frames.emplace_back(frame.data.array).spec();
    spec.shape.insert(spec.shape.begin(), static_cast<int>(frames.size()));
    concerning(path.string(), [&] { check_room_for(spec, options); });
    metadata = frame.data.metadata;
    times.push_back(frame.seconds);
  }
  if (frames.empty()) refuse("{}: it has no frames", path.string());
  metadata.times = times;
  if (options.nodata) metadata.declare_nodata(*options.nodata);
  Dataset data{allocate(options, spec), spec.rank() == 4, metadata, video.files, video.warnings()};
  for (int i = 0; i < spec.shape[0]; ++i) std::ranges::copy(frames[i].bytes(), data.array.slice(i).bytes().begin());
  return data;
}

}  // namespace

Dataset read_pictures(const std::vector<Path>& paths, const ReadOptions& options) {
  if (paths.size() > 1 || is_folder(paths.at(0))) return read_series(find_series(paths), options);
  return is_video_file(paths[0], options) ? read_video(paths[0], options) : read(paths[0], options);
}

Dataset as_grey_frames(Dataset data, const ReadOptions& options) {
  if (!data.colour) data.array = data.array.reshaped(squeezed(data.array.shape()));
  const bool columns = std::exchange(data.metadata.last_axis, {}) == LastAxis::columns;
  const bool has_channels = data.colour || (!columns && has_short_last_axis(data.array.shape()));
  data.colour = has_channels;
  if (has_channels && options.keep_colour && is_coloured(data.array)) return data;
  if (has_channels) {
    data = with_nan(in_physical_units(data));
    data.array = mean_of_channels(data.array, options);
    data.metadata.bands.clear();
  }
  data.colour = false;
  if (find_card(data.metadata.cards, "BAYERPAT") && !options.keep_colour)
    data.notes.push_back((data.files.empty() ? "" : data.files[0].string() + ": ") +
                         "it is a colour mosaic, and is taken as grey");
  return data;
}

Dataset read_frames(const std::vector<Path>& paths, const ReadOptions& options) {
  ReadOptions stored = options;
  stored.wants_series = true;
  stored.check_shape = [&](ArraySpec spec) {
    if (has_short_last_axis(spec.shape)) spec.shape.pop_back();
    spec.shape = squeezed(spec.shape);
    if (options.check_shape) options.check_shape(spec);
  };
  return as_grey_frames(read_pictures(paths, stored), options);
}

}  // namespace opticl::io
