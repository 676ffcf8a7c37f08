#include "cli/session.hpp"

#include <unistd.h>

#include <opticl/timeline.hpp>

#include "runtime/environment.hpp"
#include "runtime/fail.hpp"

namespace opticl::cli {

Session::Session(CommonFlags flags) : flags_(std::move(flags)) {
  if (flags_.profile || !flags_.trace.empty()) options_.timeline = std::make_shared<Timeline>();
  if (!flags_.trace.empty()) io::Writer::check_place(flags_.trace);
  if (!flags_.memory.empty())
    options_.memory_limit = concerning("--memory", [&] { return parse_bytes(flags_.memory); });
  options_.on_note = std::bind_front(&Session::note, this);
  options_.on_progress = std::bind_front(&Session::show_progress, this);
}

Session::~Session() { clear_bar(); }

const Device& Session::device() {
  if (!device_) device_ = Device::open(flags_.device, options_);
  return *device_;
}

HostArray Session::input_memory(const ArraySpec& spec) try { return device().pinned(spec); } catch (const Error&) {
  return HostArray(spec);
}

std::vector<DeviceInfo> Session::chosen_devices() const {
  std::vector<DeviceInfo> devices = discover_devices().select(flags_.device);
  if (flags_.device.empty() && environment("OPTICL_DEVICE").empty()) devices.resize(1);
  return devices;
}

DeviceOptions Session::worker_options() const {
  DeviceOptions options = options_;
  options.on_progress = nullptr;
  return options;
}

void Session::complain(const std::string& message) {
  const std::lock_guard lock(mutex_);
  clear_bar();
  fmt::print(stderr, "opticl: error: {}\n", message);
}

void Session::note(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (flags_.quiet || !said_.insert(message).second) return;
  clear_bar();
  fmt::print(stderr, "opticl: {}\n", message);
}

void Session::show_progress(const std::string& task, std::int64_t done, std::int64_t total) {
  using namespace std::chrono_literals;
  const std::lock_guard lock(mutex_);
  const bool terminal = isatty(STDERR_FILENO);
  const auto now = std::chrono::steady_clock::now();
  if (done == total) return clear_bar();
  if (flags_.quiet || now - last_progress_ < (terminal ? 100ms : 2000ms)) return;
  last_progress_ = now;
  if (terminal) {
    constexpr int width = 30;
    fmt::print(stderr, "\r{} [{:<{}}] {}/{}\033[K", task, std::string(done * width / total, '#'), width, done, total);
    bar_shown_ = true;
  } else {
    fmt::print(stderr, "opticl: {} {}/{}\n", task, done, total);
  }
}

void Session::clear_bar() {
  if (bar_shown_) std::fputs("\r\033[K", stderr);
  bar_shown_ = false;
}

void Session::finish(io::Writer& writer) {
  if (device_) device_->finish();
  if (!flags_.trace.empty()) writer.add_text(flags_.trace, timeline()->chrome_trace());
  writer.commit();
  if (flags_.profile) fmt::print(stderr, "{}", timeline()->table());
}

}  // namespace opticl::cli
