#pragma once

namespace opticl::cli {

/// Makes a file-size limit an ordinary write error, and has Ctrl-C or a kill remove unfinished files.
/// Call it before any thread starts.
void watch_signals();

/// Lets the next Ctrl-C only set `interrupted`.
void defer_interrupt();
bool interrupted();

}  // namespace opticl::cli
