#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "cli/commands.hpp"
#include "cli/json.hpp"

namespace opticl::cli {
namespace {

Json to_json(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) list.push_back({{"name", port.name}, {"help", port.help}});
  return list;
}

Json to_json(const Registry& registry) {
  Json list = Json::array();
  for (const auto& [info, configure] : registry.entries()) {
    Json parameters = Json::array();
    for (const ParameterInfo& each : info.parameters) {
      parameters.push_back({{"name", each.name},
                            {"value", placeholder(each)},
                            {"default", each.default_value},
                            {"unit", each.unit},
                            {"min", each.range.min},
                            {"max", each.range.max},
                            {"choices", each.choices},
                            {"help", spelled(each.help)}});
    }
    list.push_back({{"name", info.name},
                    {"summary", info.summary},
                    {"inputs", to_json(info.inputs)},
                    {"outputs", to_json(info.outputs)},
                    {"parameters", parameters}});
  }
  return list;
}

}  // namespace

Json to_json(const DeviceInfo& device) {
  return {{"index", device.index},
          {"name", device.name},
          {"type", name_of(device.type)},
          {"vendor", device.vendor},
          {"platform", device.platform},
          {"opencl_version", device.opencl_version},
          {"driver_version", device.driver_version},
          {"compute_units", device.compute_units},
          {"clock_mhz", device.clock_mhz},
          {"memory_bytes", device.memory_bytes},
          {"max_buffer_bytes", device.max_buffer_bytes},
          {"local_memory_bytes", device.local_memory_bytes},
          {"max_group_size", device.max_group_size},
          {"fp64", device.fp64}};
}

std::string text_of(const Json& object) { return object.dump(2, ' ', false, Json::error_handler_t::replace); }

void print_json(const Json& object) { fmt::print("{}\n", text_of(object)); }

std::string placeholder(const ParameterInfo& parameter) {
  switch (parameter.type) {
    case ParameterType::flag: return "";
    case ParameterType::integer: return "N";
    case ParameterType::sweep: return "A:B:N";
    case ParameterType::grid: return "RxC";
    case ParameterType::choice: return joined(parameter.choices, "|");
    case ParameterType::interval: return "A:B";
    case ParameterType::numbers: return "A,B,...";
    case ParameterType::text: return "TEXT";
    case ParameterType::attachment:
    case ParameterType::array: return "FILE";
    default: return "NUMBER";
  }
}

std::string describe(const ParameterInfo& parameter) {
  std::vector<std::string> facts;
  const auto [min, max] = parameter.range;
  const char* subject = parameter.type == ParameterType::sweep ? "N " : "";
  if (!parameter.unit.empty()) facts.push_back(parameter.unit);
  if (std::isfinite(min) && std::isfinite(max)) facts.push_back(fmt::format("{}{} to {}", subject, min, max));
  if (std::isfinite(min) && !std::isfinite(max)) facts.push_back(fmt::format("{}at least {}", subject, min));
  if (!parameter.default_value.empty()) facts.push_back("default " + parameter.default_value);
  return spelled(facts.empty() ? parameter.help : fmt::format("{} ({})", parameter.help, joined(facts, "; ")));
}

void list_devices(bool json) {
  const Discovery found = discover_devices();
  const int preferred = found.devices.empty() ? -1 : found.select("all").front().index;
  if (json) {
    Json devices = Json::array();
    for (const DeviceInfo& device : found.devices) {
      devices.push_back(to_json(device));
      devices.back()["default"] = device.index == preferred;
    }
    print_json({{"devices", devices}, {"advice", found.advice}});
  }
  found.require_device();
  if (json) return;
  for (const DeviceInfo& device : found.devices) {
    fmt::print("{}  {} ({}{})\n", device.index, device.name, name_of(device.type),
               device.index == preferred ? ", default" : "");
    fmt::print("   {}; {}; driver {}\n", device.platform, device.opencl_version, device.driver_version);
    fmt::print("   {} compute units at {} MHz; {} work-items per group; {}\n", device.compute_units, device.clock_mhz,
               device.max_group_size, device.fp64 ? "fp64" : "no fp64");
    fmt::print("   memory {}; largest buffer {}; local memory {}\n", format_bytes(device.memory_bytes),
               format_bytes(device.max_buffer_bytes), format_bytes(device.local_memory_bytes));
  }
  for (const std::string& advice : found.advice) fmt::print("note: {}\n", advice);
}

void list_algorithms(bool json) {
  if (json) return print_json({{"algorithms", to_json(algorithms())}, {"simulators", to_json(simulators())}});
  for (const auto& entry : algorithms().entries()) fmt::print("{:<21} {}\n", entry.info.name, entry.info.summary);
  for (const auto& entry : simulators().entries())
    fmt::print("simulate {:<12} {}\n", entry.info.name, entry.info.summary);
}

}  // namespace opticl::cli
