// From the values that a file stores to those that they stand for.
#include <cmath>

#include "io/stored.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

/// A float32 holds 24 bits.
DType physical_type(DType stored) {
  return size_of(stored) <= 2 || stored == DType::float32 ? DType::float32 : DType::float64;
}

/// One for each channel, with the scales that are to be applied. Alpha stays as it is.
std::vector<Band> bands_to_apply(const Metadata& metadata, int channels, bool alpha) {
  std::vector<Band> bands;
  for (int i = 0; i < channels; ++i) {
    const Band band = metadata.band(i);
    bands.push_back(alpha && i + 1 == channels ? Band() : metadata.as_stored ? Band{.nodata = band.nodata} : band);
  }
  return bands;
}

template <class From, class To>
void scale_values(std::span<From> from, std::span<To> to, const std::vector<Band>& bands, double also_missing) {
  using Compared = std::conditional_t<std::is_same_v<From, float>, float, double>;
  parallel_ranges(from.size(), [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      const Band& band = bands[i % bands.size()];
      const auto value = static_cast<Compared>(from[i]);
      const bool missing =
          value == static_cast<Compared>(band.nodata.value_or(NAN)) || value == static_cast<Compared>(also_missing);
      to[i] = static_cast<To>(missing ? NAN : value * band.scale + band.offset);
    }
  });
}

void scale_into(const HostArray& stored, const HostArray& physical, const std::vector<Band>& bands,
                double also_missing) {
  visit(stored.dtype(), [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      using Physical = std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, float>, float, double>;
      scale_values(stored.values<T>(), physical.values<Physical>(), bands, also_missing);
    }
  });
}

Metadata after_scaling(Metadata metadata) {
  metadata.forget_nodata();
  if (!metadata.needs_scaling()) return metadata;
  for (Band& band : metadata.bands) band = {band.name, band.unit};
  metadata.white.reset();
  metadata.legend.reset();
  return metadata;
}

}  // namespace

Dataset in_physical_units(Dataset data) {
  if (!data.metadata.needs_scaling() || is_complex(data.array.dtype())) return data;
  const HostArray physical(physical_type(data.array.dtype()), data.array.shape());
  const int channels = data.colour ? data.array.shape().back() : 1;
  scale_into(data.array, physical, bands_to_apply(data.metadata, channels, data.metadata.alpha), NAN);
  data.array = physical;
  data.metadata = after_scaling(data.metadata);
  return data;
}

Stored with_values_as_asked(Stored stored, const ReadOptions& options) {
  Metadata& metadata = stored.metadata;
  metadata.as_stored = options.scaling == Scaling::ignored;
  // A band can hold only one nodata value, so with two both become NaN.
  const bool has_other_nodata = options.nodata && std::ranges::any_of(metadata.bands, [&](const Band& band) {
                                  return band.nodata.value_or(*options.nodata) != options.nodata;
                                });
  const bool scales = metadata.needs_scaling() && options.scaling == Scaling::applied;
  if ((!scales && !has_other_nodata) || is_complex(stored.spec.dtype)) {
    if (options.nodata) metadata.declare_nodata(*options.nodata);
    return stored;
  }
  const std::vector<Band> bands = bands_to_apply(metadata, stored.colour ? stored.spec.shape.back() : 1, stored.alpha);
  stored.read = [bands, read = stored.read, dtype = stored.spec.dtype, also_missing = options.nodata.value_or(NAN)](
                    int first, const HostArray& slices) {
    const HostArray own(dtype, slices.shape());
    read(first, own);
    scale_into(own, slices, bands, also_missing);
  };
  stored.spec.dtype = physical_type(stored.spec.dtype);
  metadata = after_scaling(metadata);
  return stored;
}

}  // namespace opticl::io
