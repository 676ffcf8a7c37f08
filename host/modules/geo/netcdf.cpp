#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {
namespace {

using Variables = std::map<std::string, Handle>;

Handle open_variable(const Path& path, const std::string& variable) {
  const std::string name =
      fmt::format("NETCDF:\"{}\"{}", resolved(path).string(), variable.empty() ? "" : ":" + variable);
  Handle file = open_dataset(name);
  std::array<double, 6> transform{};
  if (!file || GDALGetGeoTransform(file, transform.data()) == CE_None || !item_of(file, "NC_GLOBAL#GDAL").empty())
    return file;
  // GDAL turns rows that have no coordinates upside down, as it writes its own.
  const ThreadOption as_stored("GDAL_NETCDF_BOTTOMUP", "NO");
  return open_dataset(name);
}

/// In the file's order.
std::vector<std::string> variables_in(GDALDatasetH file) {
  std::vector<std::string> names;
  for (int number = 1;; ++number) {
    const char* name =
        CSLFetchNameValue(GDALGetMetadata(file, "SUBDATASETS"), fmt::format("SUBDATASET_{}_NAME", number).c_str());
    if (!name) return names;
    names.emplace_back(split(name, ":").back());
  }
}

/// Coordinates and their bounds are variables too.
bool describes_others(const std::string& name, const Variables& all) {
  return std::ranges::any_of(all, [&](const auto& other) {
    for (const std::string& item : strings_of(GDALGetMetadata(other.second, nullptr))) {
      const auto words = split(item, "#= ");
      const bool refers = words.size() > 2 && (words[1] == "bounds" || words[1] == "coordinates");
      if (refers && std::count(words.begin() + 2, words.end(), name) > 0) return true;
    }
    return name.ends_with("_bnds") || name.ends_with("_bounds");
  });
}

std::vector<Handle> like_variables(const Path& path, std::vector<std::string> names) {
  Variables all;
  for (const std::string& name : names) {
    if (const Handle file = open_variable(path, name); file && GDALGetRasterCount(file) > 0) all[name] = file;
  }
  std::erase_if(names, [&](const std::string& name) { return !all.contains(name) || describes_others(name, all); });
  if (names.empty()) refuse("it holds no grid of numbers");
  const auto size_of = [](GDALDatasetH file) {
    return std::tuple(GDALGetRasterXSize(file), GDALGetRasterYSize(file), GDALGetRasterCount(file));
  };
  std::vector<Handle> files;
  for (const std::string& name : names) {
    if (size_of(files.emplace_back(all.at(name))) != size_of(all.at(names[0])))
      refuse("its variables are not alike; choose one as in file[{}], from: {}", names[0], joined(names));
  }
  return files;
}

/// Of the bands, if they are the steps of a dimension whose unit is such as "hours since 1900-01-01".
Numbers times_of(GDALDatasetH file) {
  static const std::map<std::string_view, double> seconds{
      {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}};
  const std::string dimension = replaced(replaced(item_of(file, "NETCDF_DIM_EXTRA"), "{", ""), "}", "");
  const auto unit = seconds.find(split(item_of(file, dimension + "#units"), " ")[0]);
  if (unit == seconds.end()) return {};
  const auto time_of = [&](GDALRasterBandH band) {
    return unit->second * CPLAtof(item_of(band, "NETCDF_DIM_" + dimension).c_str());
  };
  Numbers times;
  for (GDALRasterBandH band : bands_of(file)) times.push_back(time_of(band) - time_of(GDALGetRasterBand(file, 1)));
  return times;
}

/// The CF conventions need no grid mapping for that.
bool lies_on_longitudes(GDALDatasetH file) {
  for (const std::string& item : strings_of(GDALGetMetadata(file, nullptr))) {
    if (item.ends_with("#units=degrees_east")) return !GDALGetMetadata(file, "GEOLOCATION");
  }
  return false;
}

/// One variable's bands share their scale and their nodata value.
Stored as_series(const Stored& bands, GDALDatasetH file) {
  Stored frames = transposed(bands, {2, 0, 1});
  frames.colour = false;
  frames.metadata.last_axis = LastAxis::columns;
  frames.metadata.bands.resize(1);
  frames.metadata.bands[0].name.clear();
  frames.metadata.times = times_of(file);
  return frames;
}

}  // namespace

Stored open_netcdf(const Path& path, const std::string& variable, bool wants_series) {
  const Scope scope;
  const Handle file = open_variable(path, variable);
  if (!file && variable.empty()) refuse("the netCDF file is damaged, or holds no grid: {}", CPLGetLastErrorMsg());
  if (!file) {
    const Handle whole = open_variable(path, "");
    const std::vector<std::string> names = whole ? variables_in(whole) : std::vector<std::string>();
    refuse("it has no variable '{}'{}", variable, names.empty() ? "" : "; it has " + joined(names));
  }
  const std::vector files = GDALGetRasterCount(file) > 0 ? std::vector{file} : like_variables(path, variables_in(file));
  Stored bands = stored_bands(files, Palette::indices);
  if (auto& place = bands.metadata.place; place && place->crs.empty() && lies_on_longitudes(files[0]))
    place->crs = "EPSG:4326";
  return wants_series && files.size() == 1 && bands.colour && !bands.alpha ? as_series(bands, files[0]) : bands;
}

}  // namespace opticl::io::gdal
