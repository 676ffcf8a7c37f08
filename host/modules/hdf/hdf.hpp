#pragma once

#include <mutex>

#include "io/modules.hpp"

namespace opticl::io::containers {

/// HDF5 may be built for one thread at a time, and matio calls it too.
extern std::recursive_mutex library;

/// The only one of the names if none was asked for. Otherwise it refuses, and lists them.
std::string chosen_array(const std::string& name, const std::vector<std::string>& names);

Stored open_hdf5(const Path& path, const std::string& name);
/// With MATLAB's order of axes.
Stored open_mat(const Path& path, const std::string& name);

}  // namespace opticl::io::containers
