#pragma once

#include <mutex>
#include <opticl/device.hpp>
#include <semaphore>

namespace opticl {

/// A device's programs, by their file and macros. The parts of a divided device share them.
class Programs {
 public:
  explicit Programs(int compilers) : compiles_ahead_(compilers > 1), compilers_(compilers) {}

  Program get(const Device& device, const std::string& file, const Macros& macros);

 private:
  bool compiles_ahead_;
  std::counting_semaphore<> compilers_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<Program::Built>> built_;
};

}  // namespace opticl
