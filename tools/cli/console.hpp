#pragma once

#include <string>
#include <vector>

namespace opticl::cli {

/// Readies the standard streams, and gives the words after the program's name in UTF-8, with wildcards expanded.
std::vector<std::string> open_console(int count, char** words);

}  // namespace opticl::cli
