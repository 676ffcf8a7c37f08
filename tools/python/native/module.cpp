#include "native.hpp"

namespace opticl::python {
namespace {

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const char* type = dynamic_cast<const InputError*>(&error) ? "InputError" : "Error";
    const nb::object raised =
        nb::module_::import_("opticl._errors")
            .attr(type)(to_str(spelled(error.message(), as_keyword)), replaced(error.parameter(), "-", "_"));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

std::string as_keyword(const std::string& parameter) { return "`" + replaced(parameter, "-", "_") + "`"; }

}  // namespace opticl::python

NB_MODULE(_native, module) {
  using namespace opticl::python;
  nb::set_leak_warnings(false);  // devices stay open until the process ends
  nb::register_exception_translator(translate);
  bind_declarations(module);
  bind_values(module);
  bind_session(module);
  bind_jobs(module);
}
