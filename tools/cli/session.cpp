#include "cli/session.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include <opticl/fail.hpp>
#include <opticl/timeline.hpp>

namespace opticl::cli {

namespace {

/// Prints when the program ends. It is made before any driver is loaded, and so outlives them and can time their end.
struct Profile {
  Profile() = default;
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile() {  // NOLINT(bugprone-exception-escape)
    if (!finished_us) return;
    const double now_us = timeline->now_us();
    timeline->add({"end the program", "setup", "host", *finished_us, now_us - *finished_us});
    fmt::print(stderr, "{}These rows, some of which overlap, cover {:.0f} of the {:.0f} ms until now.\n",
               timeline->table(), timeline->covered_us() / 1e3, (start_us + now_us) / 1e3);
  }

  std::shared_ptr<Timeline> timeline;
  /// How long the program ran before the timeline began, and when on that the work was done.
  double start_us = 0;
  std::optional<double> finished_us;
};

Profile& profile() {
  static Profile only;
  return only;
}

}  // namespace

Session::Session(CommonFlags flags) : flags_(std::move(flags)) {
  if (flags_.profile || !flags_.trace.empty()) {
    options_.timeline = std::make_shared<Timeline>();
    // Until now one thread has been loading libraries, so its processor time is about the time since the start.
    const double start_us = 1e6 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    timeline()->add({"start the program", "setup", "host", -start_us, start_us});
    profile().timeline = options_.timeline;
    profile().start_us = start_us;
  }
  if (!flags_.trace.empty()) io::Writer::check_place(flags_.trace);
  if (!flags_.memory.empty())
    options_.memory_limit = concerning("--memory", [&] { return parse_bytes(flags_.memory); });
  if (!flags_.quiet) options_.on_note = std::bind_front(&Session::note, this);
  options_.on_progress = std::bind_front(&Session::show_progress, this);
}

bool Session::is_profiled() { return profile().finished_us.has_value(); }

Session::~Session() { clear_bar(); }

const Device& Session::device() {
  if (!device_) device_ = Device::open(flags_.device, options_);
  return *device_;
}

std::vector<DeviceInfo> Session::chosen_devices() const {
  std::vector<DeviceInfo> devices = discover_devices().select(flags_.device);
  const char* usual = std::getenv("OPTICL_DEVICE");
  if (flags_.device.empty() && !(usual && *usual)) devices.resize(1);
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

void Session::warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  clear_bar();
  fmt::print(stderr, "opticl: warning: {}\n", message);
}

void Session::note(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (flags_.quiet || !said_.insert(message).second) return;
  clear_bar();
  fmt::print(stderr, "opticl: {}\n", spelled(message));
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
  if (flags_.profile) profile().finished_us = timeline()->now_us();
}

}  // namespace opticl::cli
