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

/// What to do with a folder's second series of like names.
enum class Rivals {
  refused,
  passed_over  ///< if it is much shorter, as the depth maps beside a light field's views are
};

/// A folder's series, or the listed files, in the order of their numbers.
std::vector<SeriesFile> find_series(const std::vector<Path>& folder_or_files, Rivals rivals = Rivals::refused);

/// One (H, W[, C]) picture, whichever end its file keeps the colours at.
Dataset read_frame(const Path& path, ReadOptions options);

/// The first file that can be read, where damaged ones count as blank.
Dataset read_model_frame(const std::vector<SeriesFile>& files, const ReadOptions& options);
/// Another frame like the model, or a blank one with a note. Refuses one of another size or type.
Dataset read_frame_like(const Dataset& model, const Path& path, const ReadOptions& options);

/// Reads pictures of one size into (count, H, W[, C]), on several threads.
Dataset read_series(const std::vector<SeriesFile>& files, const ReadOptions& options);

/// A folder's entries that are not hidden, with the numbers in their names ordered as numbers.
std::vector<Path> in_natural_order(const Path& folder);
/// Whether it is by its name a part of another file, such as overviews or a header.
bool is_sidecar(const Path& path);

}  // namespace opticl::io
