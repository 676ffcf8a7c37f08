// Missing values, and conversions that change values.
#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <mutex>
#include <opticl/fail.hpp>
#include <opticl/io.hpp>

#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

/// For each channel; NaN where it has none.
std::vector<double> nodata_values(const Dataset& data) {
  std::vector<double> values(data.colour ? data.array.shape().back() : 1);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = data.metadata.band(i).nodata.value_or(NAN);
  return values;
}

/// Calls `found` with the index of each missing value that is not NaN already, on several threads.
template <class T, class Found>
void find_missing(const Dataset& data, Found found) {
  const std::vector<double> nodata = nodata_values(data);
  const bool marked = std::ranges::any_of(nodata, [](double value) { return !std::isnan(value); });
  if (std::is_integral_v<T> && !marked && data.valid.empty()) return;
  const auto values = data.array.values<T>();
  const auto valid = data.valid.bytes();
  const std::size_t channels = nodata.size(), per_flag = valid.empty() ? 0 : values.size() / valid.size();
  parallel_ranges(values.size(), [&](std::size_t first, std::size_t end) {
    if constexpr (std::is_floating_point_v<T>) {
      // Programs also mark holes with the largest float, often without saying so.
      const auto is_mark = [](T value) {
        return std::abs(value) >= std::numeric_limits<T>::max() ||
               std::abs(value) == T{std::numeric_limits<float>::max()};
      };
      // Most arrays have none, and this loop is the one that vectorises.
      int suspects = 0;
      for (std::size_t i = first; i < end; ++i) suspects += std::abs(values[i]) >= T{std::numeric_limits<float>::max()};
      for (std::size_t i = first; suspects > 0 && i < end; ++i) {
        if (is_mark(values[i])) found(i);
      }
    }
    using Compared = std::conditional_t<std::is_same_v<T, float>, float, double>;
    for (std::size_t i = first; (marked || per_flag) && i < end; ++i) {
      if (static_cast<Compared>(values[i]) == static_cast<Compared>(nodata[i % channels]) ||
          (per_flag && valid[i / per_flag] == std::byte{0}))
        found(i);
    }
  });
}

/// Empty unless the values differ by enough to matter: at all for integers, and for floats by a thousandth of their
/// spread, or in being finite.
std::string change_between(const HostArray& before, const HostArray& after) {
  if (is_complex(before.dtype()) || is_complex(after.dtype()) || size_of(before.dtype()) < 4) return "";
  std::mutex mutex;
  double low = INFINITY, high = -INFINITY, worst = 0, was = 0, is = 0;
  const auto compare = [&](auto from, auto to) {
    parallel_ranges(from.size(), [&](std::size_t first, std::size_t end) {
      double least = INFINITY, most = -INFINITY, largest = 0;
      std::size_t where = first;
      for (std::size_t i = first; i < end; ++i) {
        const auto value = static_cast<double>(from[i]), error = std::abs(static_cast<double>(to[i]) - value);
        if (std::isnan(error)) continue;
        least = std::min(least, value);
        most = std::max(most, value);
        where = error > largest ? i : where;
        largest = std::max(largest, error);
      }
      const std::lock_guard lock(mutex);
      low = std::min(low, least), high = std::max(high, most);
      if (largest > worst) worst = largest, was = static_cast<double>(from[where]), is = to[where];
    });
  };
  visit(before.dtype(), [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4) {
      if (after.dtype() == DType::float32) compare(before.values<T>(), after.values<float>());
      if (after.dtype() == DType::int32) compare(before.values<T>(), after.values<int>());
    }
  });
  const bool rounding =
      !is_integer(before.dtype()) && worst <= (high > low ? 1e-3 * (high - low) : 1e-7 * std::abs(high));
  if (worst == 0 || rounding) return "";
  return fmt::format("its {} values do not all fit {}: {} became {}", name_of(before.dtype()), name_of(after.dtype()),
                     was, is);
}

void add_note(Dataset& data, const std::string& change) {
  if (!change.empty()) data.notes.push_back(data.files.empty() ? change : data.files[0].string() + ": " + change);
}

template <class Float, class T>
Dataset with_nan_as(Dataset data) {
  const HostArray floats(dtype_of<Float>(), data.array.shape());
  std::ranges::copy(data.array.values<T>(), floats.values<Float>().begin());
  find_missing<T>(data, [values = floats.values<Float>()](std::size_t i) { values[i] = NAN; });
  add_note(data, change_between(data.array, floats));
  data.array = floats;
  return data;
}

}  // namespace

Dataset with_nan(Dataset data, bool keep_float64) {
  visit(data.array.dtype(), [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      std::atomic<bool> any = false;
      find_missing<T>(data, [&](std::size_t) {
        if (!any.load(std::memory_order_relaxed)) any = true;
      });
      if (!any) return;
      data = keep_float64 && std::is_same_v<T, double> ? with_nan_as<double, T>(data) : with_nan_as<float, T>(data);
    }
  });
  data.metadata.forget_nodata();
  data.valid = {};
  return data;
}

Dataset converted(Dataset data, DType dtype) {
  if (dtype == data.array.dtype()) return data;
  const HostArray after = data.array.converted(dtype);
  add_note(data, change_between(data.array, after));
  data.array = after;
  return data;
}

Raster converted(const Raster& raster, DType dtype) {
  if (dtype == raster.spec.dtype) return raster;
  const auto notes = std::make_shared<std::vector<std::string>>();
  Raster result = raster;
  result.spec.dtype = dtype;
  if (dtype == DType::float32) result.metadata.forget_nodata();
  result.read = [=](int first_row, const HostArray& rows) {
    Dataset part{HostArray(raster.spec.dtype, rows.shape()), true, raster.metadata};
    raster.read(first_row, part.array);
    part = converted(dtype == DType::float32 ? with_nan(part) : part, dtype);
    if (notes->empty()) *notes = part.notes;
    part.array.copy_to(rows);
  };
  result.warnings = [notes, earlier = raster.warnings] {
    std::vector<std::string> all = earlier ? earlier() : std::vector<std::string>();
    all.insert(all.end(), notes->begin(), notes->end());
    return all;
  };
  return result;
}

}  // namespace opticl::io
