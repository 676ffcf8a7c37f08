#pragma once

#include "io/file.hpp"

/// One reader and one writer per format. Their errors leave naming the file to the caller.
namespace opticl::io {

/// No compressed file can honestly promise more than this many times its size.
constexpr std::int64_t best_compression = 50'000;

Dataset read_npy(const InputFile& file, const ReadOptions& options);
void write_npy(const Path& path, const Dataset& data);

/// `extension` is a number or a name; empty means the first that holds an image.
Dataset read_fits(const InputFile& file, const std::string& extension, const ReadOptions& options);
void write_fits(const Path& path, const Dataset& data);

Dataset read_tiff(const InputFile& file, const ReadOptions& options);
void write_tiff(const Path& path, const Dataset& data);

Dataset read_pfm(const InputFile& file, const ReadOptions& options);
void write_pfm(const Path& path, const Dataset& data);

Dataset read_ser(const InputFile& file, const ReadOptions& options);
Dataset read_raw(const InputFile& file, const ReadOptions& options);

/// These leave out rows that hold NaN, and add the origin to points.
void write_csv(const Path& path, const Output& output);
void write_xyz(const Path& path, const Output& output);
void write_ply(const Path& path, const Output& output);
void write_rows_npy(const Path& path, const Output& output);

void write_polygons_csv(const Path& path, const Output& output);
/// Rows of x and y, and the class where there can be several.
void write_polygons_npy(const Path& path, const Output& output);
void write_geojson(const Path& path, const Output& output);
void write_geopackage(const Path& path, const Output& output);

/// Photographs' files are as the text gives them.
Survey parse_epp(const std::string& text);
std::string epp_text(const Survey& survey);
Survey parse_camera_table(const std::string& text);

/// The four words that open a PFM or PPM file (three for a bitmap), and where its values start.
struct NetpbmHeader {
  explicit NetpbmHeader(std::string_view start);

  char type = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
  double scale = 1;
  std::int64_t end = 0;
};

/// Refuses a damaged picture file, which decoders would pad with grey or complain of on their own. Returns whether
/// the picture is grey with alpha.
bool inspect_picture(const InputFile& file, std::string_view bytes);

/// Whether a folder's file looks like data rather than a note or a thumbnail database.
bool has_data_extension(const Path& path);
bool has_video_extension(const Path& path);

}  // namespace opticl::io
