#pragma once

#include <stdexcept>

namespace opticl {

/// Any failure. The message gives the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A failure that the caller's data or parameters caused.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace opticl
