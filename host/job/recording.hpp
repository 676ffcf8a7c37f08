#pragma once

#include <deque>
#include <future>
#include <list>
#include <opticl/stream.hpp>

#include "job/state.hpp"

namespace opticl::job {

bool is_video_target(const Target& target);

/// Turns a stream's results into files on several threads, and adds them to those in order.
class Recording {
 public:
  Recording(Job job, std::vector<Target> targets, const io::Path& reports, const io::Video& source, io::Writer& writer,
            Timeline* timeline);

  void add(const Result& result);
  /// Until all that were added have been written.
  void wait();
  std::vector<std::string> warnings() const;
  /// Whether frames or reports go to a program that has gone.
  bool is_unheard() const;
  void finish(const std::vector<std::string>& warnings);

 private:
  void finish_oldest();
  void report(const std::string& line);

  Job job_;
  std::vector<Target> targets_;
  io::Path reports_, staged_reports_;
  Timeline* timeline_;
  SteadyLooks steady_;
  std::list<io::Recorder> recorders_;
  int count_ = 0;
  std::atomic<bool> reports_unheard_ = false;
  /// Last, so that its threads end before what they use.
  std::deque<std::shared_future<void>> saving_;
};

}  // namespace opticl::job
