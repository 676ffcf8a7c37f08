#pragma once

#include <condition_variable>
#include <mutex>
#include <opticl/tiles.hpp>
#include <thread>

namespace opticl {

/// Does tiles on all devices, and hands them over in order. Few wait at a time.
class TileCrew {
 public:
  TileCrew(const Tiled& tiled, const std::vector<Device>& devices, std::vector<int> tiles);
  TileCrew(const TileCrew&) = delete;
  TileCrew& operator=(const TileCrew&) = delete;
  ~TileCrew();

  TileResult next();

 private:
  void change(const std::function<void()>& action);
  void work(const Tiled& tiled, const Device& device);

  std::vector<int> tiles_;
  std::size_t most_ahead_ = 0, taken_ = 0, handed_ = 0;
  std::map<std::size_t, TileResult> done_;
  std::exception_ptr failure_;
  bool stopped_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::jthread> threads_;
};

}  // namespace opticl
