#pragma once

#include <opticl/io.hpp>

/// What each Kind reads and writes. Link to opticl::io.
namespace opticl::io {

struct KindRules {
  /// Null if the kind is no array that files hold.
  Dataset (*read)(const std::vector<Path>& paths, const ReadOptions& options) = nullptr;
  /// For a kind that is handed over as another Value than an array.
  Value (*open)(const std::vector<Path>& paths, const ReadOptions& options) = nullptr;
  /// Its file is text, and depends on no other.
  bool is_text = false;
  /// Whether several files, or a folder, can make up one input.
  bool from_files = false, from_folder = false;
  /// It has a grid of views.
  bool has_views = false;
  /// A video can be a stream of these.
  bool streams = false;

  /// The rank at which its last axis is channels: 0 for never, and -1 for whenever that axis is short.
  int channel_rank = 0;
  /// For rows of records, which are no pictures: the writer for each extension.
  std::map<std::string, void (*)(const Path&, const Output&)> record_formats;
  /// For those: the rows as a plain table.
  HostArray (*rows)(const Output&) = nullptr;
};

const KindRules& rules_of(Kind kind);

/// Every file that reading those as such a kind depends on.
std::vector<Path> files_behind(Kind kind, const std::vector<Path>& paths, const ReadOptions& options);

/// What a .npy file of an output holds.
HostArray values_of(const Output& output);
/// Whether the last axis of an output is channels.
bool has_channels(const Output& output);
/// An output's values as (N, H, W[, C]).
HostArray as_planes(const Output& output);

}  // namespace opticl::io
