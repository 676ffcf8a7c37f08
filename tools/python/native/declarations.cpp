#include <opticl/plugin.hpp>
#include <opticl/verification.hpp>

#include "native.hpp"

namespace opticl::python {
namespace {

std::vector<AlgorithmInfo> infos_of(const Registry& registry) {
  std::vector<AlgorithmInfo> infos;
  for (const Registry::Entry& entry : registry.entries()) infos.push_back(entry.info);
  return infos;
}

void bind_ports(nb::module_& module) {
  nb::class_<Port>(module, "Port").def_ro("name", &Port::name).def_prop_ro("help", [](const Port& port) {
    return spelled(port.help, as_keyword);
  });

  nb::class_<ParameterInfo>(module, "Parameter")
      .def_ro("name", &ParameterInfo::name)
      .def_prop_ro("help", [](const ParameterInfo& each) { return spelled(each.help, as_keyword); })
      .def_ro("unit", &ParameterInfo::unit)
      .def_ro("default", &ParameterInfo::default_value)
      .def_ro("may_stand_alone", &ParameterInfo::may_stand_alone)
      .def_ro("choices", &ParameterInfo::choices)
      .def_prop_ro("range", [](const ParameterInfo& each) { return std::pair(each.range.min, each.range.max); })
      .def_prop_ro("type", [](const ParameterInfo& each) {
        return std::array{"flag",  "integer",  "number",  "sweep", "grid",      "choice",
                          "array", "interval", "numbers", "text",  "attachment"}
            .at(static_cast<int>(each.type));
      });
}

void bind_devices(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("index", &DeviceInfo::index)
      .def_ro("name", &DeviceInfo::name)
      .def_prop_ro("type", [](const DeviceInfo& device) { return std::string(name_of(device.type)); })
      .def_ro("vendor", &DeviceInfo::vendor)
      .def_ro("platform", &DeviceInfo::platform)
      .def_ro("opencl_version", &DeviceInfo::opencl_version)
      .def_ro("driver_version", &DeviceInfo::driver_version)
      .def_ro("compute_units", &DeviceInfo::compute_units)
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes)
      .def_prop_ro("int_ptr", [](const DeviceInfo& device) { return reinterpret_cast<std::uintptr_t>(device.handle); })
      .def("__repr__", [](const DeviceInfo& device) {
        return nb::str("<device {}: {} ({})>").format(device.index, device.name, std::string(name_of(device.type)));
      });
  module.def("devices", [] { return released([] { return discover_devices().devices; }); });
  module.def("select", [](const std::string& choice) {
    const Discovery found = released(discover_devices);
    if (found.unregistered_gpu)
      nb::module_::import_("logging").attr("getLogger")("opticl").attr("warning")(found.advice[0]);
    return found.select(choice);
  });
}

}  // namespace

void bind_declarations(nb::module_& module) {
  bind_ports(module);
  bind_devices(module);
  nb::class_<AlgorithmInfo>(module, "Declaration")
      .def_ro("name", &AlgorithmInfo::name)
      .def_ro("summary", &AlgorithmInfo::summary)
      .def_ro("inputs", &AlgorithmInfo::inputs)
      .def_ro("outputs", &AlgorithmInfo::outputs)
      .def_ro("parameters", &AlgorithmInfo::parameters)
      .def_ro("works_in_tiles", &AlgorithmInfo::works_in_tiles)
      .def_prop_ro("subject", &job::subject_of);
  module.def("algorithms", [] { return infos_of(algorithms()); });
  module.def("simulators", [] { return infos_of(simulators()); });
  module.def("load_plugin", load_plugin);
  module.def("load_plugin_path", load_plugin_path);
  module.def("suggestion", [](const std::string& unknown, const std::vector<std::string>& names) {
    return suggestion(unknown, names);
  });
  module.def("parse_bytes", [](const std::string& text) { return parse_bytes(text); });
  module.attr("version") = std::string(version());
}

}  // namespace opticl::python
