#pragma once

#include "io/stored.hpp"

/// One reader and one writer per format. Their errors leave naming the file to the caller.
namespace opticl::io {

using OpenFile = std::shared_ptr<const InputFile>;

/// No compressed file can honestly promise more than this many times its size.
constexpr std::int64_t best_compression = 50'000;

/// An array on its way to a file, which need not be in memory at once.
struct Outgoing {
  ArraySpec spec;
  /// Hands over all the values in order, in pieces of whole pictures.
  std::function<void(const std::function<void(const HostArray&)>&)> each_piece;
  bool colour = false;
  Header header;
  std::vector<std::string> warnings;

  static Outgoing of(const HostArray& array);
  static Outgoing of(const Output& output, const HostArray& values);
};

using ExactWriter = void (*)(const Path& path, const Outgoing& data);
/// Null unless the extension's format keeps values as they are.
ExactWriter exact_writer(const std::string& extension);

/// Values that lie in a file one after another.
Stored open_plain(const OpenFile& file, std::int64_t offset, const ArraySpec& spec, bool swapped);

Stored open_npy(const OpenFile& file);
void write_npy(const Path& path, const Outgoing& data);

/// `extension` is a number or a name; empty means the first that holds an image.
Stored open_fits(const OpenFile& opened, const std::string& extension);
void write_fits(const Path& path, const Outgoing& data);

Stored open_tiff(const OpenFile& file, const ReadOptions& options);
void write_tiff(const Path& path, const Outgoing& data);

/// PFM, PPM, PGM and PBM.
Stored open_netpbm(const OpenFile& file);
void write_pfm(const Path& path, const Outgoing& data);

Stored open_png(const OpenFile& file, Palette palette);
Stored open_jpeg(const OpenFile& file);
/// Refuses a header that claims more pixels than the file can hold, at `densest` to a byte.
void check_density(const InputFile& file, std::int64_t width, std::int64_t height, std::int64_t densest);

bool is_ser(const InputFile& file);
Stored open_ser(const OpenFile& file, const ReadOptions& options);
Stored open_raw(const OpenFile& file, const ReadOptions& options);

/// Whether a world file or GDAL's .aux.xml lies beside it.
bool has_georeference_beside(const Path& path);
/// What classify's colour table gives a class: hues a golden angle apart, and black for unknown.
std::array<short, 3> class_colour(int label);

/// A raster whose alpha shows as NaN instead.
Raster without_alpha(const Raster& raster);

/// One array file; or the pictures of a video, a folder or a list as one stack.
Dataset read_pictures(const std::vector<Path>& paths, const ReadOptions& options);

/// These leave out rows that hold NaN, unless the header has ALLROWS, and add the origin to points.
void write_rows_fits(const Path& path, const Output& output);
void write_csv(const Path& path, const Output& output);
void write_xyz(const Path& path, const Output& output);
void write_ply(const Path& path, const Output& output);
void write_las(const Path& path, const Output& output);
void write_mesh(const Path& path, const Output& output);
/// (N, K) float64.
HostArray complete_rows(const Output& output);

void write_polygons_csv(const Path& path, const Output& output);
/// Rows of x and y, and the class where there can be several.
HostArray polygon_rows(const Output& output);
void write_geojson(const Path& path, const Output& output);
void write_geopackage(const Path& path, const Output& output);

/// Photographs' files are as the text gives them.
Survey parse_epp(const std::string& text);
std::string epp_text(const Survey& survey);
Survey parse_camera_table(const std::string& text);
Survey parse_opensfm(const std::string& text);
Survey read_colmap(const Path& folder);

/// Whether a folder's file looks like data rather than a note or a thumbnail database.
bool has_data_extension(const Path& path);
bool has_video_extension(const Path& path);

}  // namespace opticl::io
