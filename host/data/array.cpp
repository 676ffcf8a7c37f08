#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <opticl/device_array.hpp>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>
#include <utility>

#include "platform/host_memory.hpp"
#include "platform/parallel.hpp"

namespace opticl {
namespace {

std::shared_ptr<std::byte> zeroed_memory(std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  if (bytes < huge_page) {
    if (void* memory = std::calloc(bytes + 1, 1)) return {static_cast<std::byte*>(memory), std::free};
  } else if (auto pages = fresh_pages(bytes)) {
    return pages;
  }
  fail("out of memory while allocating {}", format_bytes(static_cast<std::int64_t>(bytes)));
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::is_integral_v<From>) {
      return std::in_range<To>(value) ? static_cast<To>(value) : value > 0 ? Limits::max() : Limits::min();
    }
    const double rounded = std::nearbyint(static_cast<double>(value));
    if (rounded >= static_cast<double>(Limits::max())) return Limits::max();
    return std::isnan(rounded) ? 0 : static_cast<To>(std::max(rounded, static_cast<double>(Limits::min())));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

std::string_view name_of(DType dtype) {
  constexpr std::array names{"uint8",  "int8",  "uint16",  "int16",   "uint32",    "int32",
                             "uint64", "int64", "float32", "float64", "complex64", "complex128"};
  return names.at(static_cast<int>(dtype));
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> lengths;
  for (const int length : shape) lengths.push_back(std::to_string(length));
  return "(" + joined(lengths) + ")";
}

std::string to_string(const ArraySpec& spec) {
  return fmt::format("{} {}", to_string(spec.shape), name_of(spec.dtype));
}

std::int64_t ArraySpec::count() const {
  constexpr std::int64_t most = std::int64_t{1} << 58;
  std::int64_t product = empty() ? 0 : 1;
  for (const int each : shape) {
    if (each < 0 || (each > 0 && product > most / each)) refuse("no array can have the shape {}", to_string(shape));
    product *= each;
  }
  return product;
}

void check_fits_host(const ArraySpec& spec) {
  const std::int64_t memory = host_memory_limit();
  if (spec.bytes() > memory) {
    refuse("an array of {} needs {}, and this machine has {} of memory", to_string(spec), format_bytes(spec.bytes()),
           format_bytes(memory));
  }
}

HostArray::HostArray(const ArraySpec& spec) : spec_(spec) {
  check_fits_host(spec);
  memory_ = zeroed_memory(spec.bytes());
}

void HostArray::expect(DType dtype) const {
  if (dtype != spec_.dtype) fail("an array of {} was used as {}", name_of(spec_.dtype), name_of(dtype));
}

HostArray HostArray::reshaped(Shape shape) const {
  ArraySpec spec{dtype(), std::move(shape)};
  if (spec.count() != spec_.count()) refuse("{} cannot become {}", to_string(spec_.shape), to_string(spec.shape));
  return {std::move(spec), memory_};
}

HostArray HostArray::slice(int index) const {
  if (spec_.rank() < 2 || index < 0 || index >= shape()[0]) fail("{} has no slice {}", to_string(shape()), index);
  const ArraySpec spec{dtype(), {shape().begin() + 1, shape().end()}};
  return {spec, {memory_, memory_.get() + index * spec.bytes()}};
}

HostArray HostArray::slices(int first, int count) const {
  if (first < 0 || count < 1 || first + count > spec_.length(0))
    fail("{} has no slices {} to {}", to_string(shape()), first, first + count - 1);
  ArraySpec spec = spec_;
  spec.shape[0] = count;
  return {spec, {memory_, memory_.get() + first * (spec.bytes() / count)}};
}

void HostArray::copy_to(const HostArray& target) const {
  if (target.spec().count() != spec_.count())
    fail("{} does not fill {}", to_string(shape()), to_string(target.shape()));
  const HostArray typed = converted(target.dtype());
  std::ranges::copy(typed.bytes(), target.bytes().begin());
}

HostArray HostArray::converted(DType dtype) const {
  if (dtype == spec_.dtype) return *this;
  if (is_complex(spec_.dtype) && !is_complex(dtype)) refuse("the values are complex, and real ones are needed");
  HostArray result(dtype, shape());
  visit(spec_.dtype, [&]<class From>(From) {
    visit(dtype, [&]<class To>(To) {
      if constexpr (std::is_arithmetic_v<From> || !std::is_arithmetic_v<To>) {
        const auto source = values<From>();
        To* const target = result.values<To>().data();
        parallel_ranges(source.size(), [&](std::size_t first, std::size_t end) {
          std::transform(&source[first], source.data() + end, target + first,
                         [](From value) { return convert<To>(value); });
        });
      }
    });
  });
  return result;
}

HostArray HostArray::transposed(const std::vector<int>& axes) const {
  const int rank = spec_.rank();
  std::vector<std::int64_t> strides(rank, 1);
  for (int axis = rank - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape()[axis];
  Shape lengths;
  for (const int axis : axes) lengths.push_back(shape().at(axis));
  HostArray result = HostArray(spec_).reshaped(lengths);
  visit(dtype(), [&]<class T>(T) {
    const T* source = values<T>().data();
    std::vector<int> index(rank);
    for (T& value : result.values<T>()) {
      value = *source;
      for (int axis = rank - 1; axis >= 0; --axis) {
        source += strides[axes[axis]];
        if (++index[axis] < lengths[axis]) break;
        source -= strides[axes[axis]] * lengths[axis];
        index[axis] = 0;
      }
    }
  });
  return result;
}

DeviceArray DeviceArray::viewed_as(ArraySpec spec) const {
  if (spec.bytes() > spec_.bytes()) fail("{} does not fit in {}", to_string(spec), to_string(spec_));
  return {std::move(spec), buffer_};
}

}  // namespace opticl
