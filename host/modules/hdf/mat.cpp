#include <matio.h>

#include <cstring>
#include <opticl/fail.hpp>

#include "modules/hdf/hdf.hpp"

namespace opticl::io::containers {
namespace {

using Variable = std::unique_ptr<matvar_t, void (*)(matvar_t*)>;

/// In the order of DType.
constexpr std::array mat_classes{MAT_C_UINT8, MAT_C_INT8,   MAT_C_UINT16, MAT_C_INT16,  MAT_C_UINT32,
                                 MAT_C_INT32, MAT_C_UINT64, MAT_C_INT64,  MAT_C_SINGLE, MAT_C_DOUBLE};

/// matio only logs some faults, such as a file that ends early.
thread_local bool complained = false;

}  // namespace

Stored open_mat(const Path& path, const std::string& name) {
  const std::lock_guard lock(library);
  Mat_LogInitFunc("opticl", [](int level, auto* /*message*/) { complained |= level <= MATIO_LOG_LEVEL_WARNING; });
  const std::shared_ptr<mat_t> file(Mat_Open(path.c_str(), MAT_ACC_RDONLY), [](mat_t* opened) {
    const std::lock_guard closing(library);
    if (opened) Mat_Close(opened);
  });
  if (!file) refuse("the MATLAB file is truncated or damaged");
  std::map<std::string, ArraySpec> arrays;
  std::vector<std::string> names;
  while (const Variable variable{Mat_VarReadNextInfo(file.get()), Mat_VarFree}) {
    const auto* type = std::ranges::find(mat_classes, variable->class_type);
    if (type == mat_classes.end() || variable->isComplex || !variable->name) continue;
    // The first axis is the fastest, so the stored shape is the reverse.
    std::vector<std::int64_t> lengths(variable->dims, variable->dims + variable->rank);
    std::ranges::reverse(lengths);
    if (std::ranges::count_if(lengths, [](std::int64_t length) { return length > 1; }) < 2 ||
        std::ranges::count(lengths, 0))
      continue;
    arrays[names.emplace_back(variable->name)] = {static_cast<DType>(type - mat_classes.begin()),
                                                  checked_shape(lengths)};
  }
  const std::string chosen = arrays.contains(name) ? name : chosen_array(name, names);
  const Stored stored{arrays[chosen], [=](int /*first*/, const HostArray& whole) {
                        const std::lock_guard reading(library);
                        complained = false;
                        const Variable variable(Mat_VarRead(file.get(), chosen.c_str()), Mat_VarFree);
                        if (complained || !variable || !variable->data || variable->nbytes != whole.bytes().size())
                          refuse("the MATLAB file is truncated or damaged");
                        std::memcpy(whole.bytes().data(), variable->data, variable->nbytes);
                      }};
  return with_axes_reversed(stored);
}

}  // namespace opticl::io::containers
