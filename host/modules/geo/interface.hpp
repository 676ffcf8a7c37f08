#pragma once

// The module uses GDAL's C interface alone, which stays the same from release to release and from compiler to compiler.
#include <cpl_conv.h>
#include <cpl_http.h>
#include <cpl_minixml.h>
#include <cpl_string.h>
#include <gdal.h>
#include <gdal_alg.h>
#include <ogr_api.h>
#include <ogr_srs_api.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#if OPTICL_BORROWS_GDAL
#include "modules/geo/borrowed.hpp"
#endif

namespace opticl::io::gdal {

/// Owns one of GDAL's objects, or is null.
class Handle {
 public:
  Handle() = default;
  template <class Release>
  Handle(void* object, Release release) : owned_(object ? std::shared_ptr<void>(object, release) : nullptr) {}

  operator void*() const { return owned_.get(); }

 private:
  std::shared_ptr<void> owned_;
};

/// Sets one of GDAL's options for this thread while it lives.
class ThreadOption {
 public:
  ThreadOption(const char* name, const char* value) : name_(name) {
    if (const char* before = CPLGetThreadLocalConfigOption(name, nullptr)) before_ = before;
    CPLSetThreadLocalConfigOption(name, value);
  }
  ThreadOption(const ThreadOption&) = delete;
  ThreadOption& operator=(const ThreadOption&) = delete;
  ~ThreadOption() { CPLSetThreadLocalConfigOption(name_, before_ ? before_->c_str() : nullptr); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// Keeps GDAL from printing its messages while it lives.
class Quiet {
 public:
  Quiet() { CPLPushErrorHandler(CPLQuietErrorHandler); }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet() { CPLPopErrorHandler(); }
};

inline std::vector<std::string> strings_of(const char* const* list) {
  std::vector<std::string> strings;
  while (list && *list) strings.emplace_back(*list++);
  return strings;
}

/// It points into the strings.
inline std::vector<char*> list_of(const std::vector<std::string>& strings) {
  std::vector<char*> list;
  for (const std::string& each : strings) list.push_back(const_cast<char*>(each.c_str()));
  list.push_back(nullptr);
  return list;
}

/// Empty if there is none.
inline std::string item_of(GDALMajorObjectH object, const std::string& name) {
  const char* value = GDALGetMetadataItem(object, name.c_str(), nullptr);
  return value ? value : "";
}

inline std::vector<GDALRasterBandH> bands_of(GDALDatasetH file) {
  std::vector<GDALRasterBandH> bands;
  for (int number = 1; number <= GDALGetRasterCount(file); ++number) bands.push_back(GDALGetRasterBand(file, number));
  return bands;
}

inline Handle transformation(OGRSpatialReferenceH from, OGRSpatialReferenceH to) {
  return {OCTNewCoordinateTransformation(from, to), OCTDestroyCoordinateTransformation};
}

}  // namespace opticl::io::gdal
