#include <opticl/fail.hpp>
#include <utility>

#include "native.hpp"

namespace opticl::python {

void Listener::call(const std::function<void()>& python) {
  const nb::gil_scoped_acquire acquire;
  try {
    python();
  } catch (const nb::python_error&) {
    if (!raised_) raised_ = std::current_exception();
    cancelled_ = true;
  }
}

DeviceOptions Listener::options(std::optional<std::int64_t> memory_limit) {
  DeviceOptions options{.memory_limit = memory_limit};
  options.on_note = [this](const std::string& note) {
    call([&] {
      nb::module_::import_("logging").attr("getLogger")("opticl").attr("info")(to_str(spelled(note, as_keyword)));
    });
  };
  options.on_progress = [this](const std::string& task, std::int64_t done, std::int64_t total) {
    if (has_progress_) call([&] { progress_(task, done, total); });
  };
  options.cancelled = [this] {
    call([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    return cancelled_.load();
  };
  return options;
}

void Listener::listen(nb::object progress) {
  has_progress_ = !progress.is_none();
  progress_ = std::move(progress);
}

void Listener::finish() {
  listen(nb::none());
  cancelled_ = false;
  if (raised_) std::rethrow_exception(std::exchange(raised_, nullptr));
}

void Listener::hear(const nb::object& progress, const std::function<void()>& action) {
  listen(progress);
  std::exception_ptr failure;
  try {
    released(action);
  } catch (...) {
    failure = std::current_exception();
  }
  finish();
  if (failure) std::rethrow_exception(failure);
}

Session::Session(const DeviceInfo& info, std::uintptr_t context, std::optional<std::int64_t> memory_limit)
    : processor_(info, [&] {
        DeviceOptions options = listener_.options(memory_limit);
        options.context = reinterpret_cast<void*>(context);  // NOLINT(performance-no-int-to-ptr)
        return options;
      }()) {
  released([&] { device(); });
}

void Session::use(const nb::object& progress, const std::function<void()>& action) {
  if (user_ == std::this_thread::get_id()) fail("a callback cannot use the device whose work it reports");
  std::unique_lock turn(turn_, std::try_to_lock);
  while (!turn && !released([&] { return turn.try_lock_for(std::chrono::milliseconds(50)); })) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  user_ = std::this_thread::get_id();
  const std::shared_ptr<void> leaving(nullptr, [this](void*) { user_ = std::thread::id(); });
  listener_.hear(progress, action);
}

void bind_session(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Session>(module, "Session")
      .def(nb::init<const DeviceInfo&, std::uintptr_t, std::optional<std::int64_t>>(), "device"_a, "context"_a,
           "memory"_a.none())
      .def_prop_ro("context",
                   [](const Session& session) { return reinterpret_cast<std::uintptr_t>(session.device().context()); })
      .def("is_crowded",
           [](const Session& session) {
             return session.device().memory_use().in_use > session.device().info().memory_bytes / 8;
           })
      .def("allocations", [](const Session& session) { return session.device().memory_use().allocations; })
      .def("pinned",
           [](const Session& session, const Readable& like, const Shape& shape) {
             const ArraySpec spec{from_numpy(like).dtype(), shape};
             return to_numpy(released([&] { return session.device().pinned(spec); }));
           })
      .def("put",
           [](Session& session, const job::Input& input) {
             const io::Dataset data = io::with_nan(io::in_physical_units(std::get<io::Dataset>(input.value)));
             DeviceArray copy;
             session.use(nb::none(), [&] { copy = session.device().put(data.array); });
             return nb::make_tuple(copy, to_cards(data.metadata));
           })
      .def("fetch",
           [](Session& session, const DeviceArray& array) {
             HostArray copy;
             session.use(nb::none(), [&] { copy = session.device().compute().fetch(array); });
             return to_numpy(copy);
           })
      .def("disown", [](const Session& session, const DeviceArray& array) {
        session.device().disown(array);
        return reinterpret_cast<std::uintptr_t>(array.handle());
      });
}

}  // namespace opticl::python
