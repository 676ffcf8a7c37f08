#pragma once

#include <cstdint>
#include <initializer_list>
#include <opticl/error.hpp>
#include <variant>

/// Throwing with a message in the manner of std::format. A parameter's name goes between backticks.
namespace opticl {
namespace detail {

using Formatted = std::variant<std::int64_t, float, double, char, std::string_view>;

std::string format(std::string_view message, std::initializer_list<Formatted> values);

template <class T>
Formatted formatted(const T& value) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, char>) {
    return static_cast<std::int64_t>(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return std::string_view(value);
  }
}

}  // namespace detail

template <class... Values>
[[noreturn]] void fail(std::string_view message, const Values&... values) {
  throw Error(detail::format(message, {detail::formatted(values)...}));
}

/// Turns down the caller's data or parameters.
template <class... Values>
[[noreturn]] void refuse(std::string_view message, const Values&... values) {
  throw InputError(detail::format(message, {detail::formatted(values)...}));
}

/// Runs `action`, and puts the file or parameter in front of any InputError.
template <class Action>
auto concerning(std::string_view subject, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    refuse("{}: {}", subject, error.message());
  }
}

}  // namespace opticl
