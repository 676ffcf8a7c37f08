#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opticl {

enum class DType { uint8, int8, uint16, int16, uint32, int32, uint64, int64, float32, float64, complex64, complex128 };

using Complex = std::complex<float>;

/// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <class Visitor>
constexpr auto visit(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::uint8: return visitor(std::uint8_t{});
    case DType::int8: return visitor(std::int8_t{});
    case DType::uint16: return visitor(std::uint16_t{});
    case DType::int16: return visitor(std::int16_t{});
    case DType::uint32: return visitor(std::uint32_t{});
    case DType::int32: return visitor(std::int32_t{});
    case DType::uint64: return visitor(std::uint64_t{});
    case DType::int64: return visitor(std::int64_t{});
    case DType::float32: return visitor(float{});
    case DType::float64: return visitor(double{});
    case DType::complex64: return visitor(std::complex<float>{});
    default: return visitor(std::complex<double>{});
  }
}

template <class T>
consteval DType dtype_of() {
  for (int i = 0; i <= static_cast<int>(DType::complex128); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (visit(dtype, [](auto zero) { return std::is_same_v<decltype(zero), std::remove_const_t<T>>; })) return dtype;
  }
  throw "arrays cannot hold this type";
}

constexpr std::int64_t size_of(DType dtype) {
  return visit(dtype, [](auto zero) { return static_cast<std::int64_t>(sizeof zero); });
}
constexpr bool is_complex(DType dtype) { return dtype >= DType::complex64; }
constexpr bool is_integer(DType dtype) { return dtype < DType::float32; }
std::string_view name_of(DType dtype);

/// The length of each axis, slowest first.
using Shape = std::vector<int>;

std::string to_string(const Shape& shape);

/// What an array's axes mean, which decides how it is read from files and shown as a picture.
enum class Kind {
  array,            ///< any axes
  image,            ///< (H, W[, C])
  planes,           ///< (P, H, W[, C]), or one grey plane (H, W)
  frames,           ///< grey ([T,] H, W), from one file or many
  light_field,      ///< (V, U, H, W[, C])
  views_or_planes,  ///< a light field, or else planes
  map,              ///< (..., H, W) of some quantity, shown in false colour
  table,            ///< (N, K) numbers, as text
  points,           ///< (N, 3), where rows of NaN are no points; its Value is a PointCloud
  scene,            ///< photographs; its Value is a Scene
  pictures,         ///< (..., H, W[, C]), where a last axis of up to four is channels
  video,            ///< pictures, or frames that come one at a time
  raster,           ///< (H, W[, bands]), which may be read in strips; its Value is a Raster
  polygons,         ///< as polygons_of reads them
  colours,          ///< (N, bands), as text
  training,         ///< a Training
  mesh,             ///< (H, W) heights with a georeference, saved as triangles
  stereo_rig,       ///< a StereoRig
  model,            ///< the bytes of a file that an algorithm wrote, and alone can read
  control,          ///< ControlPoints
  page,             ///< the bytes of an HTML file
};

/// The type and shape of a C-ordered array. With no axes it stands for no array.
struct ArraySpec {
  DType dtype = DType::float32;
  Shape shape;

  bool empty() const { return shape.empty(); }
  int rank() const { return static_cast<int>(shape.size()); }
  /// Negative axes count from the end.
  int length(int axis) const { return shape.at(axis < 0 ? axis + rank() : axis); }
  /// Throws where the count or its bytes would overflow.
  std::int64_t count() const;
  std::int64_t bytes() const { return count() * size_of(dtype); }
  bool operator==(const ArraySpec&) const = default;
};

std::string to_string(const ArraySpec& spec);

inline ArraySpec if_wanted(bool wanted, const ArraySpec& spec) { return wanted ? spec : ArraySpec(); }

/// An array in the host's memory. Copies share their values.
class HostArray {
 public:
  HostArray() = default;
  /// Zeroed ordinary memory. A size beyond this machine's memory is refused.
  explicit HostArray(const ArraySpec& spec);
  HostArray(DType dtype, Shape shape) : HostArray(ArraySpec{dtype, std::move(shape)}) {}
  /// Adopts memory that somebody else allocated.
  HostArray(ArraySpec spec, std::shared_ptr<std::byte> memory) : spec_(std::move(spec)), memory_(std::move(memory)) {}

  template <class T>
  static HostArray of(const std::vector<T>& values, Shape shape = {}) {
    HostArray array(dtype_of<T>(), {static_cast<int>(values.size())});
    std::copy(values.begin(), values.end(), array.values<T>().begin());
    return shape.empty() ? array : array.reshaped(std::move(shape));
  }

  const ArraySpec& spec() const { return spec_; }
  const Shape& shape() const { return spec_.shape; }
  DType dtype() const { return spec_.dtype; }
  bool empty() const { return spec_.empty(); }
  std::span<std::byte> bytes() const { return {memory_.get(), static_cast<std::size_t>(spec_.bytes())}; }

  /// Throws unless the array holds `T`.
  template <class T>
  std::span<T> values() const {
    expect(dtype_of<T>());
    return {reinterpret_cast<T*>(memory_.get()), static_cast<std::size_t>(spec_.count())};
  }

  HostArray reshaped(Shape shape) const;
  /// One index of the first axis, sharing this array's values.
  HostArray slice(int index) const;
  /// Several in a row.
  HostArray slices(int first, int count) const;
  /// This array if it has the type, else a copy: integers are rounded and clamped, and complex stays complex.
  HostArray converted(DType dtype) const;
  /// Fills an array of as many values, converting them likewise.
  void copy_to(const HostArray& target) const;
  /// A copy whose axis i is this array's axis `axes[i]`.
  HostArray transposed(const std::vector<int>& axes) const;

 private:
  void expect(DType dtype) const;

  ArraySpec spec_;
  std::shared_ptr<std::byte> memory_;
};

using HostArrays = std::vector<HostArray>;

/// Supplies the memory that a file is read into, such as a device's pinned memory.
using HostAllocator = std::function<HostArray(const ArraySpec&)>;

/// Throws where an array would not fit in this machine's memory.
void check_fits_host(const ArraySpec& spec);

}  // namespace opticl
