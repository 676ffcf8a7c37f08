#pragma once

namespace opticl::io {

/// For a process that is about to be stopped: lets any write or commit end, removes all temporary files, and holds
/// every Writer up for good.
void abandon_writers();

}  // namespace opticl::io
