#pragma once

#include "io/file.hpp"

namespace opticl::io {

/// A file of a numbered series, such as view_3_10.png.
struct SeriesFile {
  explicit SeriesFile(Path file);

  Path path;
  /// The name with # for each number, in lower case.
  std::string pattern;
  std::vector<std::int64_t> numbers;
  /// Where each number stands in the name, and its length.
  std::vector<std::pair<std::size_t, std::size_t>> places;

  /// The name that the series has for other numbers.
  std::string renumbered(const std::vector<std::int64_t>& others) const;
};

/// The longest series among a folder's files, or the listed files, in the order of their numbers.
std::vector<SeriesFile> find_series(const std::vector<Path>& folder_or_files);

/// One (H, W[, C]) picture, whichever end its file keeps the colours at.
Dataset read_frame(const Path& path, ReadOptions options);

/// Reads pictures of one size into (count, H, W[, C]), on several threads.
Dataset read_series(const std::vector<SeriesFile>& files, const ReadOptions& options);

/// A folder's entries that are wanted and not hidden, with the numbers in their names ordered as numbers.
std::vector<Path> in_natural_order(const Path& folder,
                                   const std::function<bool(const std::filesystem::directory_entry&)>& wanted);

}  // namespace opticl::io
