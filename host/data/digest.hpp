#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace opticl {

/// FNV-1a, which unlike std::hash is the same in every build.
class Digest {
 public:
  Digest& add(std::string_view bytes) {
    for (const unsigned char byte : bytes) hash_ = (hash_ ^ byte) * 0x100000001b3;
    return *this;
  }
  /// With its length, so that where one field ends and the next begins counts too.
  Digest& add_field(std::string_view text) { return add(std::to_string(text.size()) + ':').add(text); }

  /// Sixteen hexadecimal digits.
  std::string text() const { return fmt::format("{:016x}", hash_); }

 private:
  std::uint64_t hash_ = 0xcbf29ce484222325;
};

}  // namespace opticl
