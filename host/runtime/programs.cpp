#include "runtime/programs.hpp"

#include <fmt/format.h>

#include <thread>

#include "runtime/compiler.hpp"
#include "runtime/copies.hpp"

namespace opticl {
namespace {

constexpr std::size_t most_programs_in_memory = 256;

/// What a thread has asked for inside `compile_together`.
struct Orders {
  Orders() { current = this; }
  Orders(const Orders&) = delete;
  Orders& operator=(const Orders&) = delete;
  ~Orders() {
    current = nullptr;
    compilers.clear();
    CompilerTurn::dismiss_copies();
  }

  static inline thread_local Orders* current = nullptr;
  std::vector<Kernel> kernels;
  std::vector<std::jthread> compilers;
};

}  // namespace

void compile_together(const std::function<void()>& plan) {
  if (Orders::current) return plan();
  Orders orders;
  plan();
  for (const Kernel& kernel : orders.kernels) kernel.built();
}

Program Programs::get(const Device& device, const std::string& file, const Macros& macros) {
  std::string key = file;
  for (const auto& [name, value] : macros) key += fmt::format("\n{} {}", name, value.text);
  std::unique_lock lock(mutex_);
  if (built_.size() >= most_programs_in_memory && !built_.contains(key)) built_.clear();
  // A thread that asks for what another is compiling waits for that.
  std::promise<Program::Built> promise;
  const auto [entry, is_new] = built_.try_emplace(key, promise.get_future());
  const std::shared_future<Program::Built> built = entry->second;
  lock.unlock();
  auto build = [=, this, promise = std::move(promise)]() mutable {
    try {
      promise.set_value(build_program(device, file, macros));
    } catch (...) {
      const std::lock_guard forgetting(mutex_);
      built_.erase(key);
      promise.set_exception(std::current_exception());
    }
  };
  if (!compiles_ahead_ || !Orders::current) {
    if (is_new) build();
    built.get();
  } else if (is_new) {
    Orders::current->compilers.emplace_back([this, build = std::move(build)]() mutable {
      compilers_.acquire();
      build();
      compilers_.release();
    });
  }
  return Program(built);
}

Kernel Program::kernel(const std::string& name, Extent group) const {
  Kernel kernel(
      std::async(std::launch::deferred, [=, built = built_] { return build_kernel(built.get(), name, group); }));
  if (Orders::current) return Orders::current->kernels.emplace_back(kernel);
  kernel.built();
  return kernel;
}

}  // namespace opticl
