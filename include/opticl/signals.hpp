#pragma once

#include <functional>

/// For a program that wants to stop in good order. Drivers built on LLVM put their own handlers in place of a
/// program's, so the signals are blocked in every thread, and one thread waits for them.
namespace opticl::signals {

/// Call it before any thread starts. Ctrl-C, SIGTERM and SIGHUP then run `clean_up`, and end the process. Writing to a
/// closed pipe or past a size limit becomes an error of that write.
void watch(std::function<void()> clean_up);
/// From now on those signals only set `stop_requested`, but for a second Ctrl-C.
void defer_stop();
bool stop_requested();
/// Dies of the signal that was deferred, which tells a shell to stop its script too.
void end_if_stopped();
/// Dies quietly, as other programs do, if writing failed because the reader of standard output has gone.
void end_if_unheard();

/// Puts the program's own handlers back when it goes out of scope, except for SIGFPE, by which PoCL survives a
/// kernel's division by zero.
class KeptHandlers {
 public:
  KeptHandlers();
  ~KeptHandlers();
};

}  // namespace opticl::signals
