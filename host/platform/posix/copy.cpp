#include "platform/copy.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

namespace opticl::platform {
namespace {

class SocketLine final : public Line {
 public:
  explicit SocketLine(int socket) : socket_(socket) {}
  ~SocketLine() override { close(socket_); }

  void send(const std::string& message) override {
    const std::size_t size = message.size();
    const std::string whole = std::string(reinterpret_cast<const char*>(&size), sizeof size) + message;
    if (::send(socket_, whole.data(), whole.size(), MSG_NOSIGNAL) != std::ssize(whole)) shutdown(socket_, SHUT_RDWR);
  }

  std::optional<std::string> receive() override {
    std::size_t size = 0;
    if (recv(socket_, &size, sizeof size, MSG_WAITALL) != sizeof size) return {};
    std::string message(size, '\0');
    if (size > 0 && recv(socket_, message.data(), size, MSG_WAITALL) != std::ssize(message)) return {};
    return message;
  }

 private:
  int socket_;
};

}  // namespace

std::unique_ptr<Line> Line::to_new_copy(const char* argument) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return {};
  auto line = std::make_unique<SocketLine>(ends[0]);
  const SocketLine theirs(ends[1]);
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  std::array<std::string, 2> words{"opticl", argument};
  const std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
  pid_t copy = 0;
  const int error = posix_spawn(&copy, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {};
  std::thread([copy] { waitpid(copy, nullptr, 0); }).detach();
  return line;
}

std::unique_ptr<Line> Line::to_parent() { return std::make_unique<SocketLine>(STDIN_FILENO); }

}  // namespace opticl::platform
