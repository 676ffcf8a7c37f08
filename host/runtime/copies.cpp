#include "runtime/copies.hpp"

#include <condition_variable>
#include <mutex>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>

#include "platform/system.hpp"
#include "runtime/compiler.hpp"
#include "runtime/disk_cache.hpp"

namespace opticl {
namespace {

constexpr const char* copy_argument = "--compile-for-parent";
/// A copy's context takes up to an eighth of this, which is the share that plans leave free.
constexpr std::int64_t memory_for_each_copy = std::int64_t{4} << 30;

struct Compilers {
  std::mutex mutex;
  std::condition_variable freed;
  /// False again once a copy has failed, as on a card that allows only one process.
  bool may_start_copies = false;
  int own = 0;
  int copies = 0;
  /// By their device's index.
  std::multimap<int, std::unique_ptr<platform::Line>> idle;
};

Compilers& compilers() {
  static Compilers only;
  return only;
}

std::unique_ptr<platform::Line> started_copy(const DeviceInfo& device) {
  auto copy = platform::Line::to_new_copy(copy_argument);
  if (!copy) return {};
  copy->send(std::to_string(device.index));
  copy->send(driver_key(device));
  return copy;
}

/// A copy hears the device's index and its driver, and then the options and the source of each program.
void serve(platform::Line& parent) {
  const int index = parsed<int>(parent.receive().value_or(""));
  const Device device(discover_devices().devices.at(index));
  if (parent.receive() != driver_key(device.info())) return;
  while (const auto options = parent.receive())
    parent.send(compiled_binary(device, parent.receive().value_or(""), *options));
}

}  // namespace

void compile_in_copies(int argc, char** argv) {
  compilers().may_start_copies = true;
  if (argc != 2 || std::string_view(argv[1]) != copy_argument) return;
  if (const auto parent = platform::Line::to_parent()) serve(*parent);
  std::_Exit(0);
}

CompilerTurn::CompilerTurn(const Device& device) : index_(device.info().index) {
  Compilers& all = compilers();
  std::unique_lock lock(all.mutex);
  const auto most = std::min<std::int64_t>({device.tuned("compile.processes", 1) - 1, usable_cores() - 1,
                                            device.info().memory_bytes / memory_for_each_copy});
  // A second program in this process would only keep the copies' binaries from being loaded.
  while (all.own > 0 && all.may_start_copies && most > 0) {
    if (all.idle.contains(index_)) {
      copy_ = std::move(all.idle.extract(index_).mapped());
      return;
    }
    if (all.copies >= most) {
      all.freed.wait(lock);
    } else if ((copy_ = started_copy(device.info()))) {
      ++all.copies;
      return;
    } else {
      all.may_start_copies = false;
    }
  }
  is_own_ = true;
  ++all.own;
}

CompilerTurn::~CompilerTurn() {
  if (!is_own_) return;
  Compilers& all = compilers();
  const std::lock_guard lock(all.mutex);
  --all.own;
  all.freed.notify_all();
}

std::string CompilerTurn::binary_from_copy(const std::string& source, const std::string& options) {
  if (!copy_) return {};
  copy_->send(options);
  copy_->send(source);
  const std::optional<std::string> binary = copy_->receive();
  Compilers& all = compilers();
  const std::lock_guard lock(all.mutex);
  all.may_start_copies &= binary.has_value();
  all.idle.emplace(index_, std::move(copy_));
  all.freed.notify_all();
  return binary.value_or("");
}

void CompilerTurn::dismiss_copies() {
  Compilers& all = compilers();
  const std::lock_guard lock(all.mutex);
  all.copies -= static_cast<int>(all.idle.size());
  all.idle.clear();
}

}  // namespace opticl
