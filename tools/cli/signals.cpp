// Drivers built on LLVM put their own handlers in place of a program's, even for signals that it ignores. So the
// signals are blocked in every thread, and one thread waits for them.
#include "cli/signals.hpp"

#include <atomic>
#include <csignal>
#include <thread>

#include <opticl/io.hpp>

namespace opticl::cli {
namespace {

std::atomic<bool> deferring = false, deferred = false;

void stop_on(sigset_t signals) {
  int number = 0;
  while (sigwait(&signals, &number) == 0 && number == SIGINT && deferring.exchange(false)) deferred = true;
  io::abandon_writers();
  // Dying of the signal tells a shell to stop its script too.
  std::signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(number);
}

}  // namespace

void watch_signals() {
  sigset_t stopping;
  sigemptyset(&stopping);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&stopping, number);  // as under nohup
  }
  sigset_t blocked = stopping;
  sigaddset(&blocked, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  std::thread(stop_on, stopping).detach();
}

void defer_interrupt() { deferring = true; }
bool interrupted() { return deferred; }

}  // namespace opticl::cli
