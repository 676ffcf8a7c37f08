#pragma once

#include "cli/commands.hpp"

namespace opticl::cli {

/// A flag that says how an input's files are laid out.
struct LayoutFlag {
  const char* name;
  std::string Request::*text;
  const char* placeholder;
  const char* help;
};

std::vector<LayoutFlag> layout_flags(Kind kind);

/// Whether several files can make up one input.
bool is_series(Kind kind);
/// The array, in a type that the port takes.
HostArray accepted(const Port& port, const HostArray& array);
io::Dataset read_input(const Port& port, const std::vector<io::Path>& paths, const Request& request,
                       const HostAllocator& allocate);

/// The parameter that stands in the place of INPUT, for an algorithm that takes no array; or null.
const ParameterInfo* subject_of(const AlgorithmInfo& info);
/// The text, or what the file that it names holds. `files` gains those that were read.
Setting read_setting(const ParameterInfo& parameter, const std::string& text, const Request& request,
                     std::vector<io::Path>& files);

}  // namespace opticl::cli
