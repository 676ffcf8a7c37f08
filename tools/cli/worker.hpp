#pragma once

#include "cli/job.hpp"
#include "pipeline/dispatcher.hpp"

namespace opticl::cli {

/// Takes items for one device until there are no more. While one is computed, the next ones are read and uploaded and
/// earlier ones written. Only the calling thread uses `source`.
void work(const Job& job, const std::vector<Item>& items, const Device& device, WorkSource& source, int worker);

}  // namespace opticl::cli
