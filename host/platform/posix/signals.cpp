#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <opticl/signals.hpp>
#include <thread>

namespace opticl::signals {
namespace {

std::atomic<bool> deferring = false;
std::atomic<int> deferred_signal = 0;

/// Scopes overlap among threads, so the first saves the handlers and the last restores them.
struct {
  std::mutex mutex;
  int scopes = 0;
  std::array<struct sigaction, SIGSYS + 1> actions{};
} handlers;

void die_of(int number) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  std::signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(number);
}

void stop_on(sigset_t stopping, const std::function<void()>& clean_up) {
  int number = 0;
  // Only a person repeats Ctrl-C. A terminal that closes sends SIGHUP twice, and `timeout` its signal too.
  while (sigwait(&stopping, &number) == 0 && deferring && (deferred_signal == 0 || number != SIGINT))
    deferred_signal = number;
  clean_up();
  die_of(number);
}

}  // namespace

void watch(std::function<void()> clean_up) {
  sigset_t stopping;
  sigemptyset(&stopping);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&stopping, number);  // as under nohup
  }
  sigset_t blocked = stopping;
  sigaddset(&blocked, SIGXFSZ);
  sigaddset(&blocked, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  std::thread(stop_on, stopping, std::move(clean_up)).detach();
}

void defer_stop() { deferring = true; }
bool stop_requested() { return deferred_signal != 0; }

void end_if_stopped() {
  std::fflush(stdout);
  if (stop_requested()) die_of(deferred_signal);
}

void end_if_unheard() {
  pollfd output{STDOUT_FILENO, 0, 0};
  if (std::ferror(stdout) && poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP))) die_of(SIGPIPE);
}

KeptHandlers::KeptHandlers() {
  const std::lock_guard lock(handlers.mutex);
  if (handlers.scopes++ > 0) return;
  for (int number = 1; number <= SIGSYS; ++number) sigaction(number, nullptr, &handlers.actions[number]);
}

KeptHandlers::~KeptHandlers() {
  const std::lock_guard lock(handlers.mutex);
  if (--handlers.scopes > 0) return;
  for (int number = 1; number <= SIGSYS; ++number) {
    struct sigaction now {};
    sigaction(number, nullptr, &now);
    if (number != SIGFPE && now.sa_handler != handlers.actions[number].sa_handler)
      sigaction(number, &handlers.actions[number], nullptr);
  }
}

}  // namespace opticl::signals
