#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <opticl/text.hpp>
#include <optional>

namespace opticl::io {

/// A file name that holds %d or %03d.
struct Numbering {
  std::string before;
  std::string after;
  int digits = 1;

  static std::optional<Numbering> of(const std::string& name) {
    for (auto at = name.find('%'); at != name.npos; at = name.find('%', at + 1)) {
      const auto end = name.find_first_not_of("0123456789", at + 1);
      if (end == name.npos || name[end] != 'd' || end - at > 3) continue;
      const int digits = end > at + 1 ? std::max(1, parsed<int>(name.substr(at + 1, end - at - 1))) : 1;
      return Numbering{name.substr(0, at), name.substr(end + 1), digits};
    }
    return {};
  }
  std::string name(int index) const { return fmt::format("{}{:0{}}{}", before, index, digits, after); }
};

}  // namespace opticl::io
