#include <atomic>
#include <cstdio>
#include <opticl/signals.hpp>

#include "platform/windows/windows.hpp"

namespace opticl::signals {
namespace {

std::atomic<bool> deferring = false;
std::atomic<bool> stopping = false;
std::function<void()> cleaning;

void die_of_control_c() { TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT); }

/// Windows calls it on a thread of its own.
BOOL WINAPI on_console_event(DWORD event) {
  const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
  if (deferring && !stopping.exchange(true)) {
    // A closing console ends the process as soon as this returns, and otherwise grants a few seconds.
    if (!is_key) Sleep(INFINITE);
    return TRUE;
  }
  cleaning();
  die_of_control_c();
  return TRUE;
}

}  // namespace

void watch(std::function<void()> clean_up) {
  cleaning = std::move(clean_up);
  SetConsoleCtrlHandler(on_console_event, TRUE);
}

void defer_stop() { deferring = true; }
bool stop_requested() { return stopping; }

void end_if_stopped() {
  std::fflush(stdout);
  if (stop_requested()) die_of_control_c();
}

void end_if_unheard() {
  const HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  if (std::ferror(stdout) && GetFileType(output) == FILE_TYPE_PIPE) TerminateProcess(GetCurrentProcess(), 1);
}

// A driver's console handler is added to the program's, and replaces none.
KeptHandlers::KeptHandlers() = default;
KeptHandlers::~KeptHandlers() = default;

}  // namespace opticl::signals
