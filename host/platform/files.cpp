#include "platform/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>
#include <random>
#include <thread>

#include "platform/environment.hpp"

namespace opticl::platform {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// A file's times move in steps of up to this.
constexpr auto clock_tick = 11ms;
/// A lock may not reach other machines, so their scratch folders count as abandoned only after this.
constexpr auto longest_job = 24h * 30;

const std::string& own_prefix() {
  static const std::string prefix = [] {
    std::array<char, 64> host{};
    gethostname(host.data(), host.size() - 1);
    return ".opticl-" + replaced(host.data(), "/", "-") + ".";
  }();
  return prefix;
}

int open_folder(const Path& folder) { return open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC); }

void remove_if_abandoned(const Path& path) {
  const std::string name = path.filename().string();
  if (!name.starts_with(".opticl-") || !name.ends_with(".tmp")) return;
  const int descriptor = open_folder(path);
  if (descriptor < 0) return;
  std::error_code ignored;
  const bool is_old = fs::file_time_type::clock::now() - fs::last_write_time(path, ignored) > longest_job;
  if ((name.starts_with(own_prefix()) || is_old) && flock(descriptor, LOCK_EX | LOCK_NB) == 0)
    fs::remove_all(path, ignored);
  close(descriptor);
}

/// A batch comes here for each item, so looking is held to a hundredth of the time.
void remove_abandoned(const Path& parent) {
  constexpr std::size_t most_remembered = 1024;
  static std::mutex mutex;
  static std::map<Path, std::chrono::steady_clock::time_point> next_looks;
  const std::lock_guard lock(mutex);
  const auto start = std::chrono::steady_clock::now();
  if (next_looks.size() > most_remembered) next_looks.clear();
  if (start < next_looks[parent]) return;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent, ignored)) remove_if_abandoned(entry.path());
  next_looks[parent] = start + 100 * (std::chrono::steady_clock::now() - start);
}

}  // namespace

bool can_write_in(const Path& folder) { return access(folder.c_str(), W_OK | X_OK) == 0; }

Path private_temporary_folder() {
  const std::string root = environment("TMPDIR");
  const Path folder = Path(root.empty() ? "/tmp" : root) / fmt::format("opticl-cache-{}", geteuid());
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  const bool safe = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
                    (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return safe ? folder : Path();
}

std::shared_ptr<std::FILE> nameless_file(const Path& folder) {
  std::string name = folder / ".opticl-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) fail("{}", std::strerror(errno));
  unlink(name.c_str());
  return {fdopen(descriptor, "w+b"), std::fclose};
}

std::string stamp_of(const Path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return "";
  const auto since_1970 = [](timespec time) { return 1s * time.tv_sec + 1ns * time.tv_nsec; };
  // Another change within the same tick would leave the same stamp, so that tick must be over.
  const auto age = std::chrono::system_clock::now().time_since_epoch() - since_1970(status.st_ctim);
  if (age >= 0s && age < clock_tick) std::this_thread::sleep_for(clock_tick - age);
  return fmt::format("{} {} {}", status.st_size, since_1970(status.st_mtim).count(),
                     since_1970(status.st_ctim).count());
}

ScratchFolder::ScratchFolder(const Path& parent) {
  remove_abandoned(parent);
  // Until it is locked, another process may take it for abandoned.
  do {
    if (descriptor_ >= 0) close(descriptor_);
    path_ = parent / fmt::format("{}{}-{:08x}.tmp", own_prefix(), getpid(), std::random_device()());
    if (mkdir(path_.c_str(), ACCESSPERMS) != 0) fail("{}", std::strerror(errno));
    descriptor_ = open_folder(path_);
    flock(descriptor_, LOCK_EX);
  } while (!exists(path_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  close(descriptor_);
}

std::size_t read_standard_input(std::span<std::byte> into) {
  std::size_t done = 0;
  for (ssize_t count = 1; done < into.size() && count > 0; done += count) {
    count = TEMP_FAILURE_RETRY(read(STDIN_FILENO, &into[done], into.size() - done));
    if (count < 0) fail("standard input could not be read: {}", std::strerror(errno));
  }
  return done;
}

bool write_standard_output(std::string_view bytes) {
  if (std::fwrite(bytes.data(), bytes.size(), 1, stdout) == 1 && std::fflush(stdout) == 0) return true;
  if (errno != EPIPE) fail("standard output could not be written: {}", std::strerror(errno));
  return false;
}

}  // namespace opticl::platform
