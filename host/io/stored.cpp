#include "io/stored.hpp"

#include <cstring>
#include <mutex>
#include <numeric>
#include <opticl/fail.hpp>

namespace opticl::io {
namespace {

/// In place.
void reverse_axis(const HostArray& array, int axis) {
  const std::size_t length = array.shape()[axis];
  const std::size_t line = ArraySpec{array.dtype(), {array.shape().begin() + axis, array.shape().end()}}.bytes();
  const std::size_t each = line / length;
  for (auto rest = array.bytes(); !rest.empty(); rest = rest.subspan(line)) {
    for (std::size_t i = 0; i < length / 2; ++i)
      std::ranges::swap_ranges(rest.subspan(i * each, each), rest.subspan((length - 1 - i) * each, each));
  }
}

}  // namespace

Stored open_plain(const OpenFile& file, std::int64_t offset, const ArraySpec& spec, bool swapped) {
  file->expect(offset, spec);
  return {spec,
          [=](int first, const HostArray& slices) {
            file->read(offset + first * (spec.bytes() / spec.shape[0]), slices.bytes());
            if (swapped) swap_byte_order(slices);
          },
          true};
}

HostArray read_whole(const Stored& stored) {
  HostArray array(stored.spec);
  stored.read(0, array);
  return array;
}

Stored rearranged(const Stored& stored, const Shape& shape, const std::function<HostArray(const HostArray&)>& change) {
  Stored result = stored;
  result.spec.shape = shape;
  result.piecewise = false;
  result.read = [stored, change](int /*first*/, const HostArray& whole) {
    const HostArray changed = change(read_whole(stored));
    std::ranges::copy(changed.bytes(), whole.bytes().begin());
  };
  return result;
}

Stored transposed(const Stored& stored, const std::vector<int>& axes) {
  Shape shape;
  for (const int axis : axes) shape.push_back(stored.spec.shape.at(axis));
  return rearranged(stored, shape, [axes](const HostArray& array) { return array.transposed(axes); });
}

Stored with_axes_reversed(const Stored& stored) {
  std::vector<int> axes(stored.spec.rank());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return transposed(stored, axes);
}

Stored piecewise(Stored stored) {
  if (stored.piecewise) return stored;
  struct Kept {
    std::once_flag once;
    HostArray array;
  };
  stored.read = [whole = stored, kept = std::make_shared<Kept>()](int first, const HostArray& slices) {
    std::call_once(kept->once, [&] { kept->array = read_whole(whole); });
    std::ranges::copy(kept->array.slices(first, slices.shape()[0]).bytes(), slices.bytes().begin());
  };
  stored.piecewise = true;
  return stored;
}

Dataset dataset_of(const Stored& stored, const HostArray& values) {
  Dataset data{values, stored.colour, stored.metadata, stored.files, stored.notes};
  if (!stored.alpha) return data;
  data.metadata.alpha = false;
  if (std::ssize(data.metadata.bands) == values.shape().back()) data.metadata.bands.pop_back();
  Shape shape(values.shape().begin(), values.shape().end() - 1);
  const std::size_t channels = values.shape().back() - 1;
  const HostArray valid(DType::uint8, shape);
  if ((data.colour = channels > 1)) shape.push_back(static_cast<int>(channels));
  data.array = HostArray(values.dtype(), shape);
  visit(values.dtype(), [&]<class T>(T zero) {
    const T* from = values.values<T>().data();
    T* to = data.array.values<T>().data();
    for (std::uint8_t& known : valid.values<std::uint8_t>()) {
      to = std::copy_n(from, channels, to);
      known = from[channels] != zero;
      from += channels + 1;
    }
  });
  if (std::ranges::count(valid.bytes(), std::byte{0}) > 0) data.valid = valid;
  return data;
}

HostArray upright(HostArray pictures, int orientation, bool colour) {
  const int rows = pictures.spec().rank() - 2 - colour;
  if (orientation > 4) {
    std::vector<int> axes(pictures.spec().rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[rows], axes[rows + 1]);
    pictures = pictures.transposed(axes);
  }
  if (orientation % 4 >= 2) reverse_axis(pictures, rows + 1);
  if (orientation % 4 == 3 || orientation % 4 == 0) reverse_axis(pictures, rows);
  return pictures;
}

Stored upright(const Stored& stored) {
  if (stored.orientation < 2 || stored.orientation > 8) return stored;
  Shape shape = stored.spec.shape;
  if (stored.orientation > 4) std::iter_swap(shape.end() - 1 - stored.colour, shape.end() - 2 - stored.colour);
  return rearranged(stored, shape, [orientation = stored.orientation, colour = stored.colour](const HostArray& array) {
    return upright(array, orientation, colour);
  });
}

int exif_orientation(std::string_view exif) {
  const auto number = [&](std::size_t at, std::size_t size) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < size && at + size <= exif.size(); ++i)
      value = value << 8 | static_cast<unsigned char>(exif[at + (exif.starts_with("MM") ? i : size - 1 - i)]);
    return value;
  };
  constexpr std::size_t orientation_tag = 274, entry_bytes = 12;
  const std::size_t directory = number(4, 4);
  for (std::size_t entry = 0; entry < number(directory, 2); ++entry) {
    const std::size_t at = directory + 2 + entry * entry_bytes;
    if (number(at, 2) == orientation_tag) return static_cast<int>(number(at + 8, 2));
  }
  return 1;
}

}  // namespace opticl::io
