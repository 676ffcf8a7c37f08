#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <mutex>
#include <opticl/job.hpp>
#include <thread>

/// The module opticl._native. What a user sees is in ../opticl.
namespace opticl::python {

namespace nb = nanobind;

using Readable = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// Both share the values, and keep their owner alive.
HostArray from_numpy(const Readable& array);
nb::object to_numpy(const HostArray& array);

/// Python holds metadata as FITS cards, which are plain values.
Metadata from_cards(const nb::list& cards);
nb::list to_cards(const Metadata& metadata);

/// A result's outputs as plain values, and back.
nb::tuple pickled(const job::Result& result);
job::Result unpickled(const nb::tuple& state);

/// Files hold text in any encoding.
nb::object to_str(std::string_view text);
nb::list to_strs(const std::vector<std::string>& texts);

std::string as_keyword(const std::string& parameter);

/// Runs `action` with the GIL released.
template <class Action>
auto released(const Action& action) {
  const nb::gil_scoped_release release;
  return action();
}

/// Passes notes, progress and Ctrl-C between the library's threads and Python.
class Listener {
 public:
  /// They call back into this object.
  DeviceOptions options(std::optional<std::int64_t> memory_limit);
  void listen(nb::object progress);
  /// Raises what a signal handler or the progress callback raised, if either did.
  void finish();
  /// Runs `action` between those two, with the GIL released.
  void hear(const nb::object& progress, const std::function<void()>& action);
  void cancel() { cancelled_ = true; }

 private:
  void call(const std::function<void()>& python);

  nb::object progress_;
  std::atomic<bool> has_progress_ = false, cancelled_ = false;
  std::exception_ptr raised_;
};

/// An open device, which Python's threads take in turn.
class Session {
 public:
  Session(const DeviceInfo& info, std::uintptr_t context, std::optional<std::int64_t> memory_limit);

  const job::Processor& processor() const { return processor_; }
  const Device& device() const { return processor_.device(); }
  /// Runs `action` when it is this thread's turn, with the GIL released.
  void use(const nb::object& progress, const std::function<void()>& action);

 private:
  Listener listener_;
  job::Processor processor_;
  std::timed_mutex turn_;
  std::atomic<std::thread::id> user_;
};

void bind_declarations(nb::module_& module);
void bind_values(nb::module_& module);
void bind_session(nb::module_& module);
void bind_jobs(nb::module_& module);

}  // namespace opticl::python
