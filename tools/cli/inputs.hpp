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
io::Dataset read_calibration(const io::Path& path, const Request& request);

}  // namespace opticl::cli
