#pragma once

#include "cli/job.hpp"

namespace opticl::cli {

/// The runs of a batch, from its files, folders and lists. Refuses outputs that would collide or replace an input.
std::vector<Item> items_of(const Job& job);

/// Whether all of its outputs are there.
bool is_finished(const Item& item);

}  // namespace opticl::cli
