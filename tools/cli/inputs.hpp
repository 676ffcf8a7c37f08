#pragma once

#include "cli/commands.hpp"

namespace opticl::cli {

/// A flag that says how to read files which do not say it themselves.
struct LayoutFlag {
  std::string name;
  std::string Request::*text;
  std::string placeholder;
  std::string help;
};

std::vector<LayoutFlag> layout_flags(const AlgorithmInfo& info);

/// Each in a type that its port takes.
std::vector<io::Dataset> read_inputs(const AlgorithmInfo& info, const Request& request, Session& session);
/// The parameter that stands in the place of INPUT, for an algorithm that takes no array; or null.
const ParameterInfo* subject_of(const AlgorithmInfo& info);
/// The text, or what the file that it names holds. The writer is told to protect that file.
Setting read_setting(const ParameterInfo& parameter, const std::string& text, const Request& request,
                     io::Writer& writer);

}  // namespace opticl::cli
