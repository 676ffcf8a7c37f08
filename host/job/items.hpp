#pragma once

#include <opticl/job.hpp>

namespace opticl::job {

/// The inputs of one run of a batch, and where its outputs go.
struct Item {
  std::vector<std::string> inputs;
  std::vector<Target> targets;
  bool is_stream = false;
  /// Of its work and the names of its outputs.
  std::string fingerprint;
};

struct ItemList {
  std::vector<Item> items;
  /// Every file that the items depend on.
  std::vector<io::Path> sources;
  std::vector<io::Path> left_out;
};

/// The runs of a batch, from its files, folders and lists. Refuses outputs that would collide or replace an input.
ItemList items_of(const Job& job, const std::vector<std::string>& given);

}  // namespace opticl::job
