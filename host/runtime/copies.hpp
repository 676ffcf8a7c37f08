#pragma once

#include <opticl/device.hpp>

#include "platform/copy.hpp"

namespace opticl {

/// NVIDIA's compiler takes one program at a time in each process. So while this process compiles, copies of it do.
class CompilerTurn {
 public:
  /// Waits until this process or a copy is free.
  explicit CompilerTurn(const Device& device);
  CompilerTurn(const CompilerTurn&) = delete;
  CompilerTurn& operator=(const CompilerTurn&) = delete;
  ~CompilerTurn();

  bool is_own() const { return is_own_; }
  /// Empty if it is this process's turn, or if the copy has failed in any way. Call it once.
  std::string binary_from_copy(const std::string& source, const std::string& options);

  /// Ends those that are idle, since each holds some of the device's memory.
  static void dismiss_copies();

 private:
  int index_;
  bool is_own_ = false;
  std::unique_ptr<platform::Line> copy_;
};

}  // namespace opticl
