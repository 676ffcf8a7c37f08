#pragma once

#include <bit>
#include <filesystem>
#include <opticl/array.hpp>
#include <opticl/header.hpp>
#include <opticl/raster.hpp>
#include <opticl/survey.hpp>
#include <opticl/text.hpp>
#include <optional>
#include <set>

/// Arrays in files. Link to opticl::io. A bad file is an InputError that names it and the cause.
namespace opticl::io {

using Path = std::filesystem::path;

struct Dataset {
  HostArray array;
  /// The file says that the last axis is channels.
  bool colour = false;
  Header header;
  /// The files that it was read from.
  std::vector<Path> files;
  /// What was passed over or guessed, for the user to hear.
  std::vector<std::string> notes;
};

/// How frames lie in a file that has no header.
struct RawLayout {
  /// (H, W), or (T, H, W) to have the count checked.
  Shape shape;
  DType dtype = DType::uint16;
  std::int64_t offset = 0;
};

struct ReadOptions {
  /// Ordinary memory if empty.
  HostAllocator allocate;
  /// The grid of a light field whose files do not show it.
  std::optional<GridSize> views;
  /// In place of a light field, a stack (P, H, W[, C]) or a folder of plane_00.png... will do.
  bool or_planes = false;
  /// For files whose extension is not that of a known format.
  std::optional<RawLayout> raw;
  /// Of raw and SER files. Otherwise it is judged from the values.
  std::optional<std::endian> byte_order;
  /// A damaged file among many frames gives a frame of zeros and a note, not an error.
  bool blank_damaged_frames = false;
};

/// Reads .npy, FITS, TIFF, SER, PFM, PNG, JPEG, BMP or PPM, judged by content. Colour comes as RGB, without alpha.
/// `name.fits[2]` or `name.fits[SCI]` picks a FITS extension.
Dataset read(const Path& path, const ReadOptions& options = {});

/// Reads grey ([T,] H, W) from one file, a folder or a list of files. Colour becomes the mean of the channels.
Dataset read_frames(const std::vector<Path>& paths, const ReadOptions& options = {});

/// Reads (V, U, H, W[, C]) from a folder of views, a list of views, or one array file.
Dataset read_light_field(const std::vector<Path>& paths, const ReadOptions& options = {});

/// Reads (N, K) float64 from rows of numbers, passing over titles and blank lines.
Dataset read_table(const Path& path);

/// Reads an e-foto project or a camera table. The pictures are read when they are asked for.
Survey read_survey(const Path& path);

/// Opens whatever GDAL or `read` does. Several files of one size become bands.
/// A picture with a palette gives its indices, unless `colours` are asked for.
Raster open_raster(const std::vector<Path>& paths, bool colours = false);
/// All of it, as (H, W, bands).
Dataset read_raster(const Path& path);

/// Reads (N, bands) float64 from lines such as `[10, 200, 30]`, `10,200,30` or `#0ac81e`.
Dataset read_colours(const Path& path);

/// Polygons in any format that GDAL reads, or a label raster.
Training open_training(const Path& path);

/// The WKT of an EPSG code, a PROJ string, WKT, or the coordinate system of a file.
std::string resolve_crs(const std::string& text);

/// An array to be saved, with what it takes to show it.
struct Output {
  HostArray array;
  Kind kind = Kind::array;
  /// The type whose range the values are in. Without it, pictures of floats are stretched.
  std::optional<DType> scale;
  /// Captions for the planes on a contact sheet.
  std::vector<std::string> labels;
  Header header;
  Attachment attachment;
};

/// Saves files under temporary names, and gives them their real ones together at `commit`.
/// The extension picks the format. `%d` or `%02d` in a name numbers the planes; a light field may go to a folder.
class Writer {
 public:
  Writer() = default;
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  /// Removes whatever was not committed.
  ~Writer();

  /// Refuses, before any work is done, a name that `add` would.
  static void check(const Path& path, Kind kind);
  /// Refuses a place where no file can be made.
  static void check_place(const Path& path);

  void add(const Path& path, const Output& output);
  void add_text(const Path& path, std::string_view text);
  /// Has `write` make the file under a temporary name with the same extension.
  void stage(const Path& path, const std::function<void(const Path& temporary)>& write);
  /// Makes `add` refuse to replace this file.
  void protect(const Path& path);
  void commit();

 private:
  struct Staged {
    Path temporary;
    Path final;
  };

  void add_survey(const Path& path, const Output& output);

  std::vector<Staged> staged_;
  std::set<Path> protected_;
};

void write(const Path& path, const Output& output);

}  // namespace opticl::io
