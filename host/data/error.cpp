#include <fmt/args.h>
#include <fmt/format.h>

#include <opticl/fail.hpp>

namespace opticl {

std::string as_flag(const std::string& parameter) { return "--" + parameter; }

std::string spelled(std::string_view message, const Spelling& spelling) {
  std::string text;
  for (auto open = message.find('`'); open != message.npos; open = message.find('`')) {
    const auto close = message.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.", open + 1);
    const bool is_name = close != message.npos && message[close] == '`' && close > open + 1;
    text += message.substr(0, is_name ? open : open + 1);
    if (is_name) text += spelling(std::string(message.substr(open + 1, close - open - 1)));
    message.remove_prefix((is_name ? close : open) + 1);
  }
  return text += message;
}

std::string Error::parameter() const {
  std::string first;
  spelled(message(), [&](const std::string& name) { return first.empty() ? first = name : name; });
  return first;
}

std::string detail::format(std::string_view message, std::initializer_list<Formatted> values) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const Formatted& value : values) std::visit([&](const auto& each) { arguments.push_back(each); }, value);
  return fmt::vformat(message, arguments);
}

}  // namespace opticl
