#pragma once

#include <condition_variable>
#include <deque>
#include <opticl/stream.hpp>
#include <thread>

#include "job/state.hpp"

namespace opticl::job {

/// Reads a frame of each input at a time, a few ahead, on a thread of its own.
class FrameFeed {
 public:
  struct Frame {
    Loaded loaded;
    /// Counted from 0 among all that came, and the frames that were passed over until now.
    std::int64_t number = 0, dropped = 0;
    double seconds = 0;
  };

  FrameFeed(const Job& job, const Inputs& inputs, const StreamOptions& options,
            const std::shared_ptr<Timeline>& timeline);
  FrameFeed(const FrameFeed&) = delete;
  FrameFeed& operator=(const FrameFeed&) = delete;
  ~FrameFeed();

  /// Empty at the end, or once `stop` says so.
  std::optional<Frame> next(const std::function<bool()>& stop);

  /// The first input, without its functions.
  const io::Video& source() const { return source_; }
  const std::vector<io::Path>& left_out() const { return left_out_; }
  /// Of what has been read so far.
  std::vector<std::string> warnings() const;

 private:
  /// Outlives the feed if the thread is still waiting for a camera or a pipe.
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Frame> frames;
    std::vector<std::string> warnings;
    std::exception_ptr failure;
    bool ended = false, closed = false;
  };

  static void read(const Job& job, const std::vector<io::Video>& videos, bool drops, Timeline* timeline,
                   Shared& shared);

  io::Video source_;
  std::vector<io::Path> left_out_;
  std::int64_t taken_ = 0;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::thread reader_;
};

}  // namespace opticl::job
