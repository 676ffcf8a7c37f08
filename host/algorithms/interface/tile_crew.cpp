#include "algorithms/interface/tile_crew.hpp"

#include <opticl/timeline.hpp>

namespace opticl {

TileCrew::TileCrew(const Tiled& tiled, const std::vector<Device>& devices, std::vector<int> tiles)
    : tiles_(std::move(tiles)) {
  std::vector<Device> parts;
  for (const Device& device : devices)
    std::ranges::copy(device.divided(tiled.workers(device)), std::back_inserter(parts));
  // Tiles differ widely in their work, and a quick worker must not wait for a slow one.
  most_ahead_ = 3 * parts.size() - 1;
  for (const Device& part : parts) {
    threads_.emplace_back([this, &tiled, part] {
      try {
        work(tiled, part);
      } catch (...) {
        change([&] { failure_ = std::current_exception(), stopped_ = true; });
      }
    });
  }
}

TileCrew::~TileCrew() {
  change([&] { stopped_ = true; });
}

TileResult TileCrew::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || done_.contains(handed_); });
  if (!done_.contains(handed_)) std::rethrow_exception(failure_);
  changed_.notify_all();
  return std::move(done_.extract(handed_++).mapped());
}

void TileCrew::change(const std::function<void()>& action) {
  const std::lock_guard lock(mutex_);
  action();
  changed_.notify_all();
}

void TileCrew::work(const Tiled& tiled, const Device& device) {
  const auto make = tiled.worker(device);
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopped_ || taken_ <= handed_ + most_ahead_; });
    if (stopped_ || taken_ == tiles_.size()) return;
    const std::size_t turn = taken_++;
    lock.unlock();
    const Timeline::Scope scope(device.timeline(), "tile", "host");
    TileResult result;
    compile_together([&] { result = make(tiles_[turn]); });
    change([&] { done_[turn] = std::move(result); });
  }
}

}  // namespace opticl
