#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace opticl {

/// How a client writes a parameter's name. Messages, notes and help hold the bare name between backticks.
using Spelling = std::function<std::string(const std::string& parameter)>;

std::string as_flag(const std::string& parameter);
std::string spelled(std::string_view message, const Spelling& spelling = as_flag);

/// Any failure. The message gives the cause and, where there is one, the remedy. `what` spells parameters as flags.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(spelled(message)), message_(message) {}

  /// With its parameters still between backticks.
  std::string_view message() const { return message_.what(); }
  /// The first parameter that it names, if any.
  std::string parameter() const;

 private:
  std::runtime_error message_;  // which, unlike a string, cannot fail to be copied
};

/// A failure that the caller's data or parameters caused.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The caller asked for the work to stop. It is no Error, so that nothing takes it for a device's fault.
struct Cancelled : std::exception {
  const char* what() const noexcept override { return "the work was cancelled"; }
};

}  // namespace opticl
