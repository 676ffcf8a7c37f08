#include "platform/copy.hpp"

// Windows starts no copies, so the first run compiles in one process there.
namespace opticl::platform {

std::unique_ptr<Line> Line::to_new_copy(const char* /*argument*/) { return {}; }

std::unique_ptr<Line> Line::to_parent() { return {}; }

}  // namespace opticl::platform
