#pragma once

#include <opticl/job.hpp>

namespace opticl::job {

/// The inputs of one run of a batch, and where its outputs go.
struct Item {
  std::vector<std::string> inputs;
  std::vector<Target> targets;
  bool is_stream = false;
};

/// The runs of a batch, from its files, folders and lists. Refuses outputs that would collide or replace an input.
std::vector<Item> items_of(const Job& job, const std::vector<std::string>& given);

/// Whether all of its outputs are there.
bool is_finished(const Item& item);

}  // namespace opticl::job
