#include <fmt/format.h>

#include <opticl/io.hpp>

namespace opticl::io {

Destination::Destination(const Path& pattern) : before(pattern.string()) {
  const std::string name = before;
  for (auto at = name.find('%', name.size() - pattern.filename().string().size()); at != name.npos;
       at = name.find('%', at + 1)) {
    const auto end = name.find_first_not_of("0123456789", at + 1);
    if (end == name.npos || name[end] != 'd' || end - at > 3) continue;
    digits = end > at + 1 ? std::max(1, parsed<int>(name.substr(at + 1, end - at - 1))) : 1;
    before = name.substr(0, at);
    after = name.substr(end + 1);
    return;
  }
}

Path Destination::path(int number) const {
  return is_numbered() ? fmt::format("{}{:0{}}{}", before, number, digits, after) : before;
}

Destination Destination::replacing(std::string_view from, std::string_view to) const {
  Destination result = *this;
  result.before = replaced(before, from, to);
  result.after = replaced(after, from, to);
  return result;
}

Path Destination::pattern() const {
  return !is_numbered() ? before
         : digits == 1  ? before + "%d" + after
                        : fmt::format("{}%0{}d{}", before, digits, after);
}

}  // namespace opticl::io
