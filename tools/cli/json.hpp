#pragma once

#include <nlohmann/json.hpp>
#include <opticl/discovery.hpp>

namespace opticl::cli {

using Json = nlohmann::ordered_json;

Json to_json(const DeviceInfo& device);
/// File names need not be valid UTF-8.
std::string text_of(const Json& object);
/// Prints one object on standard output.
void print_json(const Json& object);

}  // namespace opticl::cli
