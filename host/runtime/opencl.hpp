#pragma once

#include <CL/cl.h>

#include <memory>
#include <string_view>

namespace opticl {

/// Throws for a failed status, naming the device, what was being done and the cause.
void check(cl_int status, std::string_view device, std::string_view action);

/// Takes over one reference to an OpenCL object.
template <class Object>
std::shared_ptr<void> owned(Object* object, cl_int (*release)(Object*)) {
  if (!object) return {};
  return std::shared_ptr<Object>(object, release);
}

}  // namespace opticl
