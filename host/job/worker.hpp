#pragma once

#include <opticl/batch.hpp>

#include "job/items.hpp"
#include "pipeline/dispatcher.hpp"

namespace opticl::job {

/// Takes items for one device until there are no more. While one is computed, the next ones are read and uploaded and
/// earlier ones written, on as many threads as there are cores. Only the calling thread uses `source`.
void work(const Job& job, const std::vector<Item>& items, const BatchOptions& options, const Processor& processor,
          WorkSource& source, int number);

}  // namespace opticl::job
