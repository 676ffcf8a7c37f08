#pragma once

#include <any>

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace opticl {

/// A keyword of a file's metadata, in the manner of FITS. COMMENT and HISTORY have no value.
struct Card {
  std::string key;
  std::variant<std::monostate, bool, std::int64_t, double, std::string> value;
  std::string comment;
};

using Header = std::vector<Card>;

/// What belongs to a file besides arrays and cards. Its Kind tells the type.
struct Attachment {
  std::any value;
};

/// The last card with that key, or null.
inline const Card* find_card(const Header& header, std::string_view key) {
  for (auto card = header.rbegin(); card != header.rend(); ++card) {
    if (card->key == key) return &*card;
  }
  return nullptr;
}

}  // namespace opticl
