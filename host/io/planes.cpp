#include "io/planes.hpp"

#include "runtime/fail.hpp"

namespace opticl::io {

bool has_channels(const Output& output) {
  const int rank = output.array.spec().rank();
  if (output.kind == Kind::pictures) return rank > 2 && output.array.shape().back() <= 4;
  return (output.kind == Kind::image && rank == 3) ||
         ((output.kind == Kind::planes || output.kind == Kind::survey) && rank == 4) ||
         (output.kind == Kind::light_field && rank == 5);
}

HostArray as_planes(const Output& output) {
  const Shape& shape = output.array.shape();
  const int picture_axes = has_channels(output) ? 3 : 2;
  if (std::ssize(shape) < picture_axes) refuse("{} is not a picture; use .npy", to_string(shape));
  Shape planes(shape.end() - picture_axes, shape.end());
  planes.insert(planes.begin(), static_cast<int>(output.array.spec().count() / ArraySpec{{}, planes}.count()));
  return output.array.reshaped(planes);
}

}  // namespace opticl::io
