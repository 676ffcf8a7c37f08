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

/// Two floats side by side, whatever their names. h5py calls them r and i, and MATLAB real and imag.
std::pair<DType, std::shared_ptr<const Id>> complex_types_of(hid_t stored) {
  if (H5Tget_nmembers(stored) != 2 || H5Tget_member_class(stored, 0) != H5T_FLOAT ||
      H5Tget_member_class(stored, 1) != H5T_FLOAT)
    refuse("its values are records, and not integers, floats or complex numbers");
  const DType dtype = H5Tget_size(stored) > 8 ? DType::complex128 : DType::complex64;
  const auto pair = std::make_shared<const Id>(H5Tcreate(H5T_COMPOUND, size_of(dtype)));
  std::array<std::string, 2> names;
  for (const unsigned member : {0, 1})
    names.at(member) =
        std::unique_ptr<char, herr_t (*)(void*)>(H5Tget_member_name(stored, member), H5free_memory).get();
  if (lower_case(names[0]).starts_with('i')) std::swap(names[0], names[1]);
  for (const unsigned part : {0, 1})
    H5Tinsert(pair->value, names.at(part).c_str(), part * size_of(dtype) / 2,
              dtype == DType::complex64 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
  return {dtype, pair};
}

std::optional<double> attribute(hid_t set, const char* name) {
  const Id found(H5Aopen(set, name, H5P_DEFAULT));
  double value = 0;
  const bool is_one = found.value >= 0 && H5Sget_simple_extent_npoints(Id(H5Aget_space(found.value)).value) == 1;
  return is_one && H5Aread(found.value, H5T_NATIVE_DOUBLE, &value) >= 0 ? std::optional(value) : std::nullopt;
}

/// By the attributes of the CF conventions.
Metadata described(hid_t set) {
  const Band band{.nodata = attribute(set, "_FillValue"),
                  .scale = attribute(set, "scale_factor").value_or(1),
                  .offset = attribute(set, "add_offset").value_or(0)};
  return {.bands = band.nodata || band.is_scaled() ? std::vector{band} : std::vector<Band>()};
}

void for_each_link(const Path& path, std::function<void(hid_t file, const char* name, const H5L_info_t& link)> use) {
  const std::lock_guard lock(library);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const auto call = [](hid_t root, const char* name, const H5L_info_t* link, void* function) -> herr_t {
    (*static_cast<decltype(use)*>(function))(root, name, *link);
    return 0;
  };
  H5Lvisit(Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)).value, H5_INDEX_NAME, H5_ITER_NATIVE, call, &use);
}

/// netCDF gives each of its dimensions such an attribute or such a name.
bool is_netcdf(const Path& path) {
  bool found = false;
  for_each_link(path, [&](hid_t file, const char* name, const H5L_info_t& link) {
    found = found || H5Aexists(file, "_NCProperties") > 0 ||
            (link.type == H5L_TYPE_HARD && H5Aexists_by_name(file, name, "_Netcdf4Dimid", H5P_DEFAULT) > 0);
  });
  return found;
}

/// The files that hold the values of a link or a dataset, as it names them.
std::vector<std::string> names_behind(hid_t file, const char* name, const H5L_info_t& link) {
  std::vector<std::string> names;
  std::array<char, 4096> text{};
  const char* other = nullptr;
  if (link.type == H5L_TYPE_EXTERNAL && H5Lget_val(file, name, text.data(), text.size(), H5P_DEFAULT) >= 0 &&
      H5Lunpack_elink_val(text.data(), text.size(), nullptr, &other, nullptr) >= 0)
    return {other};
  if (link.type != H5L_TYPE_HARD) return {};
  const Id layout(H5Dget_create_plist(Id(H5Dopen2(file, name, H5P_DEFAULT)).value));
  for (std::size_t i = 0; H5Pget_virtual_filename(layout.value, i, text.data(), text.size()) > 0; ++i)
    names.emplace_back(text.data());
  for (unsigned i = 0; H5Pget_external(layout.value, i, text.size() - 1, text.data(), nullptr, nullptr) >= 0; ++i)
    names.emplace_back(text.data());
  return names;
}

std::vector<Path> linked_files(const Path& path) {
  std::vector<Path> files{resolved(path)};
  for (std::size_t next = 0; next < files.size(); ++next) {
    const Path own = files[next];
    for_each_link(own, [&](hid_t file, const char* name, const H5L_info_t& link) {
      std::error_code ignored;
      for (const std::string& other : names_behind(file, name, link)) {
        const Path found =
            resolved(exists(own.parent_path() / other, ignored) ? own.parent_path() / other : Path(other));
        if (is_regular_file(found, ignored) && std::ranges::count(files, found) == 0) files.push_back(found);
      }
    });
  }
  return {files.begin() + 1, files.end()};
}

/// The array's type, and HDF5's for it in memory.
std::pair<DType, hid_t> real_types_of(hid_t stored) {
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

std::pair<DType, std::shared_ptr<const Id>> types_of(hid_t stored) {
  if (H5Tget_class(stored) == H5T_COMPOUND) return complex_types_of(stored);
  const auto [dtype, in_memory] = real_types_of(stored);
  return {dtype, std::make_shared<const Id>(H5Tcopy(in_memory))};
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
    start[0] = first;
    counts[0] = slices.shape()[0];
    const Id part(H5Dget_space(set->value)),
        memory(H5Screate_simple(static_cast<int>(counts.size()), counts.data(), nullptr));
    H5Sselect_hyperslab(part.value, H5S_SELECT_SET, start.data(), nullptr, counts.data(), nullptr);
    if (H5Dread(set->value, types.second->value, memory.value, part.value, H5P_DEFAULT, slices.bytes().data()) < 0)
      refuse("its values are damaged, or compressed by a filter that HDF5 lacks here");
  };
  return {.spec = {types.first, checked_shape({lengths.begin(), lengths.end()})},
          .read = read,
          .piecewise = true,
          .metadata = described(set->value)};
}

extern "C" const HdfModule opticl_hdf{open_hdf5, open_mat, is_netcdf, linked_files};

}  // namespace opticl::io::containers
