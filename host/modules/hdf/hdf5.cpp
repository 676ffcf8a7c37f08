#include <hdf5.h>

#include <mutex>
#include <opticl/fail.hpp>

#include "modules/hdf/hdf.hpp"

namespace opticl::io::containers {
namespace {

/// Any of HDF5's handles.
struct Id {
  explicit Id(hid_t id) : value(id) {}
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;
  ~Id() {
    const std::lock_guard lock(library);
    if (value >= 0) H5Idec_ref(value);
  }

  hid_t value;
};

/// Empty for a single number.
std::vector<hsize_t> lengths_of(hid_t set) {
  const Id space(H5Dget_space(set));
  std::vector<hsize_t> lengths(std::max(H5Sget_simple_extent_ndims(space.value), 0));
  H5Sget_simple_extent_dims(space.value, lengths.data(), nullptr);
  return lengths;
}

/// Those that are more than a row or a column.
std::vector<std::string> arrays_in(hid_t file) {
  std::vector<std::string> names;
  const auto consider = [](hid_t root, const char* name, const H5L_info_t* link, void* found) -> herr_t {
    const Id set(link->type == H5L_TYPE_HARD ? H5Dopen2(root, name, H5P_DEFAULT) : -1);
    if (set.value >= 0 && std::ranges::count_if(lengths_of(set.value), [](hsize_t length) { return length > 1; }) >= 2)
      static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
  };
  H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, consider, &names);
  return names;
}

/// The array's type, and HDF5's for it in memory.
std::pair<DType, hid_t> types_of(hid_t stored) {
  const H5T_class_t family = H5Tget_class(stored);
  const std::size_t size = H5Tget_size(stored);
  if (family == H5T_FLOAT)
    return size > 4 ? std::pair(DType::float64, H5T_NATIVE_DOUBLE) : std::pair(DType::float32, H5T_NATIVE_FLOAT);
  if ((family != H5T_INTEGER && family != H5T_ENUM) || size > 8) refuse("its values are not integers or floats");
  const std::array integers{H5T_NATIVE_UINT8,  H5T_NATIVE_INT8,  H5T_NATIVE_UINT16, H5T_NATIVE_INT16,
                            H5T_NATIVE_UINT32, H5T_NATIVE_INT32, H5T_NATIVE_UINT64, H5T_NATIVE_INT64};
  const int index = 2 * static_cast<int>(std::bit_width(size - 1)) + (H5Tget_sign(stored) == H5T_SGN_2);
  return {static_cast<DType>(index), integers.at(index)};
}

}  // namespace

std::recursive_mutex library;

std::string chosen_array(const std::string& name, const std::vector<std::string>& names) {
  if (name.empty() && names.size() == 1) return names[0];
  if (names.empty()) refuse("it holds no array of numbers");
  refuse("{}; choose one as in file[{}], from: {}",
         name.empty() ? "it holds several arrays" : "it has no array '" + name + "'", names[0], joined(names));
}

Stored open_hdf5(const Path& path, const std::string& name) {
  const std::lock_guard lock(library);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Id file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (file.value < 0) refuse("the HDF5 file is truncated or damaged, or another program is writing it");
  auto set = std::make_shared<const Id>(H5Dopen2(file.value, name.c_str(), H5P_DEFAULT));
  if (set->value < 0)
    set = std::make_shared<const Id>(
        H5Dopen2(file.value, chosen_array(name, arrays_in(file.value)).c_str(), H5P_DEFAULT));
  const std::vector<hsize_t> lengths = lengths_of(set->value);
  if (lengths.empty()) refuse("it holds a single number, not an array");
  const auto types = types_of(Id(H5Dget_type(set->value)).value);
  const auto read = [=](int first, const HostArray& slices) {
    const std::lock_guard reading(library);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    std::vector<hsize_t> start(lengths.size()), counts = lengths;
    start[0] = first, counts[0] = slices.shape()[0];
    const Id part(H5Dget_space(set->value)),
        memory(H5Screate_simple(static_cast<int>(counts.size()), counts.data(), nullptr));
    H5Sselect_hyperslab(part.value, H5S_SELECT_SET, start.data(), nullptr, counts.data(), nullptr);
    if (H5Dread(set->value, types.second, memory.value, part.value, H5P_DEFAULT, slices.bytes().data()) < 0)
      refuse("its values are damaged, or compressed by a filter that HDF5 lacks here");
  };
  return {{types.first, checked_shape({lengths.begin(), lengths.end()})}, read, true};
}

}  // namespace opticl::io::containers

extern "C" const opticl::io::HdfModule opticl_hdf{opticl::io::containers::open_hdf5, opticl::io::containers::open_mat};
