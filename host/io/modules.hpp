#pragma once

#include <opticl/text.hpp>
#include <opticl/video.hpp>

#include "io/formats.hpp"
#include "platform/libraries.hpp"

/// The parts that need large libraries. Each is a table of functions in a shared library beside this one.
namespace opticl::io {

using platform::load_module;

/// While it lives, the modules may open network connections on this thread if it is given. Otherwise they may not.
class NetworkPermit {
 public:
  explicit NetworkPermit(bool given);
  NetworkPermit(const NetworkPermit&) = delete;
  NetworkPermit& operator=(const NetworkPermit&) = delete;
  ~NetworkPermit();

  static bool is_given();

 private:
  bool before_;
};

/// The function, for any thread to call later with the permit of the options.
template <class Function>
auto permitted(const ReadOptions& options, Function function) {
  return [given = options.allow_network, function = std::move(function)](const auto&... arguments) {
    const NetworkPermit permit(given);
    return function(arguments...);
  };
}

struct GeoModule {
  std::string (*resolve_crs)(const std::string& text);
  TiffSink (*create_tiff)(const Path& path, const ArraySpec& spec, const Metadata& metadata);
  /// Empty if GDAL does not know the file.
  std::optional<Stored> (*open)(const Path& path, Palette palette);
  /// An empty name stands for all variables that are alike, as bands.
  Stored (*open_netcdf)(const Path& path, const std::string& variable, bool wants_series);
  bool (*holds_raster)(const Path& path);
  /// The local files that it consists of or refers to, at any depth. Refuses what needs the network and may not use it.
  std::vector<Path> (*files_of)(const Path& path);
  Metadata (*describe)(const Path& path);
  /// Empty if the file holds no vectors.
  std::optional<Training> (*open_training)(const Path& path, const std::string& layer);
  Training (*training_of_geojson)(const std::string& text);
  /// `format` is the name of a GDAL driver.
  void (*write_polygons)(const Path& path, const std::string& format, const std::vector<Polygon>& polygons,
                         const Metadata& metadata);
  CrsComparison compare_systems;
  Geodesy (*geodesy)();
  /// In the older form that LAS asks for.
  std::string (*plain_wkt)(const std::string& crs);
};

/// Takes uint8 pictures with their times in seconds, and then an empty array to close the file.
using VideoSink = std::function<void(const HostArray& picture, double seconds)>;

struct VideoModule {
  bool (*recognises)(const InputFile& file);
  Video (*open)(const Path& path);
  VideoSink (*create)(const Path& path, const ArraySpec& picture, double frames_per_second, double pixel_aspect);
};

struct ScreenModule {
  Video (*open_camera)(int number);
  Key (*show)(const HostArray& picture, const std::string& title, bool wait);
};

/// An empty name stands for a file's only array.
struct HdfModule {
  Stored (*open_hdf5)(const Path& path, const std::string& name);
  Stored (*open_mat)(const Path& path, const std::string& name);
  bool (*is_netcdf)(const Path& path);
  /// Those that its external links and virtual datasets name.
  std::vector<Path> (*linked_files)(const Path& path);
};

struct MpiModule {
  struct Place {
    int rank, ranks, local_rank;
  };
  /// It may be called again in the same process.
  Place (*start)();
  /// Whether every rank has given the same text. All must have one length.
  bool (*agree)(const std::string& text);
  void (*send)(int rank, const std::string& text);
  /// Waits for any rank's text.
  std::pair<int, std::string> (*receive)();
  /// Says that no other rank waits for this one, so that MPI may end with the process.
  void (*stop)();
};

inline const VideoModule& video() {
  static const void* const module = load_module("video");
  return *static_cast<const VideoModule*>(module);
}

inline const ScreenModule& screen() {
  static const void* const module = load_module("screen");
  return *static_cast<const ScreenModule*>(module);
}

inline const HdfModule& hdf() {
  static const void* const module = load_module("hdf");
  return *static_cast<const HdfModule*>(module);
}

inline const MpiModule& mpi() {
  static const void* const module = load_module("mpi");
  return *static_cast<const MpiModule*>(module);
}

/// Whether `geo` would load. It does not load it.
bool has_geo();
const GeoModule& geo();
/// A wheel borrows the GDAL that comes with rasterio. This is its file, or empty.
Path rasterio_gdal();

}  // namespace opticl::io
