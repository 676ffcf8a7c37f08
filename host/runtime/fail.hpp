#pragma once

#include <fmt/format.h>

#include <opticl/error.hpp>

namespace opticl {

template <class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> message, Values&&... values) {
  throw Error(fmt::format(message, std::forward<Values>(values)...));
}

/// Turns down the caller's data or parameters.
template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw InputError(fmt::format(message, std::forward<Values>(values)...));
}

/// Runs `action`, and puts the file or flag in front of any InputError.
template <class Action>
auto concerning(std::string_view subject, Action&& action) {
  try {
    return action();
  } catch (const InputError& error) {
    refuse("{}: {}", subject, error.what());
  }
}

}  // namespace opticl
