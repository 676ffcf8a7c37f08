#include <fmt/format.h>

#include <map>
#include <opticl/fail.hpp>

#include "platform/libraries.hpp"

namespace opticl::platform {
namespace {

struct Foundation {
  std::string_view library, debian_packages;
};

const Foundation& foundation_of(const std::string& module) {
  static const std::map<std::string, Foundation> all{
      {"adjust", {"Ceres", "libceres-dev"}},
      {"faces", {"OpenCV's detectors", "libopencv-objdetect-dev opencv-data"}},
      {"geo", {"GDAL", "libgdal-dev"}},
      {"hdf", {"HDF5 and matio", "libhdf5-dev libmatio-dev"}},
      {"mpi", {"Open MPI", "libopenmpi-dev"}},
      {"screen", {"OpenCV's cameras and windows", "libopencv-videoio-dev libopencv-highgui-dev"}},
      {"video", {"FFmpeg", "libavformat-dev libswscale-dev"}}};
  return all.at(module);
}

std::string remedy(const Foundation& needed) {
  if (on_windows)
    return "which the Windows package lacks; pass arrays from Python, or use the conda package for Linux under WSL";
  if (std::string_view(OPTICL_PACKAGE) == "wheel")
    return "which the wheel lacks; install opticl's conda package, or pass arrays from Python";
  if (std::filesystem::exists("/etc/debian_version"))
    return fmt::format("which this build lacks; run sudo apt-get install {}, and build again", needed.debian_packages);
  return "which this build lacks; install its development files, and build again";
}

}  // namespace

const void* load_module(const std::string& name) {
  const Foundation& needed = foundation_of(name);
  const std::filesystem::path path = library_folder() / ("libopticl-" + name + library_extension);
  if (!exists(path)) fail("this needs {}, {}", needed.library, remedy(needed));
  // Open MPI's own plugins need its symbols to be global. Others would clash with the copies in Python's wheels.
  const Library library(path, name == "mpi");
  const void* table = library.symbol("opticl_" + name);
  if (!table) fail("{} could not be loaded: {}", needed.library, library.failure());
  return table;
}

}  // namespace opticl::platform
