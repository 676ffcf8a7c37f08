#pragma once

#include <cstdlib>
#include <string>

namespace opticl {

/// Empty when the variable is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace opticl
