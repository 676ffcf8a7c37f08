#include <charconv>
#include <opticl/header.hpp>
#include <opticl/text.hpp>

namespace opticl {

std::optional<double> header_number(const Header& header, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const Card* card = find_card(header, key);
    if (!card) continue;
    if (const auto* real = std::get_if<double>(&card->value)) return *real;
    if (const auto* whole = std::get_if<std::int64_t>(&card->value)) return static_cast<double>(*whole);
    if (const auto* text = std::get_if<std::string>(&card->value)) {
      const std::string_view digits = trimmed(*text);
      double value = 0;
      if (!digits.empty() && std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end()) return value;
    }
  }
  return {};
}

std::string header_text(const Header& header, std::string_view key) {
  const Card* card = find_card(header, key);
  const auto* text = card ? std::get_if<std::string>(&card->value) : nullptr;
  return text ? *text : "";
}

}  // namespace opticl
