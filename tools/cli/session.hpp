#pragma once

#include <chrono>
#include <mutex>
#include <opticl/device.hpp>
#include <opticl/io.hpp>
#include <optional>
#include <set>

namespace opticl::cli {

/// The flags of every command that uses a device.
struct CommonFlags {
  std::string device;
  std::string memory;
  std::string trace;
  bool json = false;
  bool profile = false;
  bool quiet = false;
};

/// One run of the command: its device, opened when first needed, and what it tells the user on standard error.
class Session {
 public:
  explicit Session(CommonFlags flags);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Whether a profile is still to be printed, when the program ends.
  static bool is_profiled();

  const CommonFlags& flags() const { return flags_; }
  const Device& device();
  const DeviceOptions& options() const { return options_; }
  Timeline* timeline() const { return options_.timeline.get(); }
  /// Those that `--device` names, or else the default one.
  std::vector<DeviceInfo> chosen_devices() const;
  /// For one of several devices, which leave the progress bar to their caller.
  DeviceOptions worker_options() const;
  /// Says a thing once. Any thread may call this and the next three.
  void note(const std::string& message);
  /// Even when quiet.
  void warn(const std::string& message);
  /// An error that does not end the run.
  void complain(const std::string& message);
  void show_progress(const std::string& task, std::int64_t done, std::int64_t total);
  /// Adds the trace to the writer's files, commits them all, and prints the profile.
  void finish(io::Writer& writer);

 private:
  void clear_bar();

  CommonFlags flags_;
  DeviceOptions options_;
  std::optional<Device> device_;
  std::mutex mutex_;
  std::set<std::string> said_;
  std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
  bool bar_shown_ = false;
};

}  // namespace opticl::cli
