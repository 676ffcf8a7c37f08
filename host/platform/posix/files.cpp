#include "platform/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>
#include <thread>

#include "platform/system.hpp"

namespace opticl::platform {
namespace {

using namespace std::chrono_literals;

/// A file's times move in steps of up to this.
constexpr auto clock_tick = 11ms;

int open_folder(const Path& folder) { return open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC); }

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

Path real_path(const Path& path) {
  std::error_code error;
  const Path target = weakly_canonical(absolute(path), error);
  return error ? absolute(path) : target;
}

int open_for_reading(const Path& file) { return open(file.c_str(), O_RDONLY | O_CLOEXEC); }

std::int64_t read_at(int descriptor, std::int64_t offset, std::span<std::byte> into) {
  return pread(descriptor, into.data(), into.size(), offset);
}

std::string machine_name() {
  std::array<char, 64> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::shared_ptr<void> hold_folder(const Path& folder) {
  const int descriptor = open_folder(folder);
  flock(descriptor, LOCK_EX);
  return {nullptr, [descriptor](void* /*nothing*/) { close(descriptor); }};
}

void remove_unless_held(const Path& folder) {
  const int descriptor = open_folder(folder);
  if (descriptor < 0) return;
  std::error_code ignored;
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) remove_all(folder, ignored);
  close(descriptor);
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
