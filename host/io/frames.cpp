#include <algorithm>

#include "io/series.hpp"
#include "runtime/fail.hpp"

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

}  // namespace

Dataset read_frames(const std::vector<Path>& paths, const ReadOptions& options) {
  const bool one_file = paths.size() == 1 && !is_folder(paths[0]);
  Dataset data = one_file ? read(paths[0], options) : read_series(find_series(paths), options);
  Shape shape = data.array.shape();
  while (shape.size() > 3 && !data.colour && std::ranges::count(shape, 1) > 0) shape.erase(std::ranges::find(shape, 1));
  data.array = data.array.reshaped(shape);
  if (data.colour || ((shape.size() == 3 || shape.size() == 4) && shape.back() <= 4))
    data.array = mean_of_channels(data.array, options);
  data.colour = false;
  return data;
}

}  // namespace opticl::io
