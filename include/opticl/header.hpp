#pragma once

#include <cstdint>
#include <optional>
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

/// The last card with that key, or null.
inline const Card* find_card(const Header& header, std::string_view key) {
  for (auto card = header.rbegin(); card != header.rend(); ++card) {
    if (card->key == key) return &*card;
  }
  return nullptr;
}

/// The value of the first of these keys that the header has as a number, or as text that is one.
std::optional<double> header_number(const Header& header, std::initializer_list<std::string_view> keys);
/// Empty if there is no such text.
std::string header_text(const Header& header, std::string_view key);

}  // namespace opticl
