#pragma once

#include <nlohmann/json.hpp>
#include <opticl/discovery.hpp>

namespace opticl::cli {

using Json = nlohmann::ordered_json;

Json to_json(const DeviceInfo& device);
/// Prints one object on standard output. File names need not be valid UTF-8.
void print_json(const Json& object);

}  // namespace opticl::cli
