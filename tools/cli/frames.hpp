#pragma once

#include "cli/job.hpp"

namespace opticl::cli {

/// Runs a job on each frame of a video, a camera or a series of pictures. Stages the outputs in `writer`, and returns
/// the summary. The device is asked for once the first frame has been read.
Json run_frames(const Job& job, const Item& item, const std::function<const Device&()>& device, KeptPlan& plan,
                io::Writer& writer);

}  // namespace opticl::cli
