#pragma once

#include <memory>
#include <optional>
#include <string>

namespace opticl::platform {

/// A line for whole messages between a program and a copy of it that it has started.
class Line {
 public:
  /// Starts a copy with one argument, and without an output. Null where that cannot be done.
  static std::unique_ptr<Line> to_new_copy(const char* argument);
  /// The copy's end.
  static std::unique_ptr<Line> to_parent();

  Line() = default;
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  virtual ~Line() = default;

  /// If the other end has gone, it is lost, and nothing more is received.
  virtual void send(const std::string& message) = 0;
  virtual std::optional<std::string> receive() = 0;
};

}  // namespace opticl::platform
