#pragma once

#include "io/stored.hpp"

/// One reader and one writer per format. Their errors leave naming the file to the caller.
namespace opticl::io {

/// No compressed file can honestly promise more than this many times its size.
constexpr std::int64_t best_compression = 50'000;

/// The row that knows the file's content, or null.
const Format* format_of(const Source& source);
/// The row that has the name's extension, or null. That of a compressed file is the one before .gz.
const Format* format_named(const Path& path);
/// The same, if it can write.
const Format* format_to_write(const Path& path);
bool keeps_values(const Format* format);
/// The extensions that can be written with any of these contents, for a message.
std::string extensions_for(std::initializer_list<Content> contents);

Source source_of(const OpenFile& file, const std::string& part = "");
/// Whether its extension is that of notes or tables, which are never tried as pictures.
bool is_text(const Path& path);
/// Whether the content or the extension is that of a format. It may load GDAL and FFmpeg to find out.
bool holds_data(const Path& path);

Stored open_gzip(const Source& source, const ReadOptions& options);

Stored open_npy(const OpenFile& file);
void write_npy(const Path& path, const Outgoing& data);

/// `extension` is a number or a name; empty means the first that holds an image. BSCALE and BZERO are applied
/// unless they are to be ignored.
Stored open_fits(const OpenFile& opened, const std::string& extension, Scaling scaling);
void write_fits(const Path& path, const Outgoing& data);

Stored open_tiff(const OpenFile& file, const ReadOptions& options);
void write_tiff(const Path& path, const Outgoing& data);

/// One picture with a place, classes, a scale or names is a GeoTIFF.
bool is_for_gdal(const ArraySpec& spec, bool colour, const Metadata& metadata);

/// PFM, PPM, PGM and PBM.
Stored open_netpbm(const OpenFile& file);
void write_pfm(const Path& path, const Outgoing& data);
/// PGM or PPM, as the extension says.
void write_netpbm(const Path& path, const Outgoing& data);

Stored open_png(const OpenFile& file, Palette palette);
Stored open_jpeg(const OpenFile& file);
void write_jpeg(const Path& path, const Outgoing& data);
Stored open_bmp(const OpenFile& file);
void write_bmp(const Path& path, const Outgoing& data);
/// Refuses a header that claims more pixels than the file can hold, at `densest` to a byte.
void check_density(const InputFile& file, std::int64_t width, std::int64_t height, std::int64_t densest);

/// A raw picture with what `lenslet` needs in its cards, or else the stack of refocused pictures.
Stored open_lytro_container(const OpenFile& file);
/// The file of metadata beside a Lytro's raw file, if it is one.
std::vector<Path> lytro_metadata_of(const Path& raw);
Stored open_lytro_raw(const OpenFile& file);

bool is_ser(const InputFile& file);
Stored open_ser(const OpenFile& file, const ReadOptions& options);
Stored open_raw(const OpenFile& file, const ReadOptions& options);

/// The world file, RPCs, mask and GDAL's .aux.xml, as far as they lie beside a picture.
std::vector<Path> sidecars_of(const Path& picture);
/// The names of those that can belong to no other file, and of its overviews.
std::vector<Path> own_sidecar_names(const Path& picture);
/// What classify's colour table gives a class: hues a golden angle apart, and black for unknown.
std::array<short, 3> class_colour(int label);

/// The step between the values, if it is the same throughout.
std::optional<double> even_step(const Numbers& values);

/// For a format that cannot hold a scale.
Output in_physical_units(Output output);

/// A raster whose alpha shows as NaN instead.
Raster without_alpha(const Raster& raster);

bool is_video_file(const Path& path, const ReadOptions& options);
/// One array file; or the pictures of a video, a folder or a list as one stack.
Dataset read_pictures(const std::vector<Path>& paths, const ReadOptions& options);

/// These leave out rows that hold NaN, unless the Table keeps them, and add the origin to points.
void write_rows_fits(const Path& path, const Output& output);
void write_csv(const Path& path, const Output& output);
void write_xyz(const Path& path, const Output& output);
void write_ply(const Path& path, const Output& output);
void write_las(const Path& path, const Output& output);
void write_mesh(const Path& path, const Output& output);
/// Empty if it has none.
PointCloud cloud_of(const Output& output);
/// (N, K) float64.
HostArray complete_rows(const Output& output);

void write_polygons_csv(const Path& path, const Output& output);
/// Rows of x and y, and the class where there can be several.
HostArray polygon_rows(const Output& output);
void write_geojson(const Path& path, const Output& output);
void write_geopackage(const Path& path, const Output& output);

/// One name may stand for several, with commas between them.
std::vector<Path> listed_files(const std::vector<Path>& paths);
/// Empty if none of the first few has RPCs, and no files of them are given.
std::optional<Scene> read_satellite_scene(const std::vector<Path>& pictures, const ReadOptions& options);

/// The numbers and matrices at the top of OpenCV's YAML, XML or JSON, by their names.
std::map<std::string, Numbers> parse_opencv_storage(const std::string& text);

/// Photographs' files are as the text gives them.
Scene parse_epp(const std::string& text);
std::string epp_text(const Scene& survey);
Scene parse_camera_table(const std::string& whole_text);
/// Empty if the text holds none.
std::optional<Rpc> parse_rpc(const std::string& text);
Scene parse_opensfm(const std::string& text);
/// With the model's own files in the scene's.
Scene read_colmap(const Path& folder);
/// It lies beside a COLMAP model, and names its coordinate system and the folder of its pictures.
constexpr const char* block_file = "block.json";
/// Returns that folder, or nothing if the model has no such file.
Path apply_block_file(const Path& folder, Scene& scene);
/// The texts of a model in that folder, by their files' names.
std::map<std::string, std::string> colmap_files(const Scene& scene, const Path& folder);

/// Of a picture of this size.
Exposure read_exposure(const Path& path, const Shape& size);
std::string with_exposure(const std::string& jpeg, const Exposure& exposure, const Shape& size);
/// The surveyed points, as OpenDroneMap lists them.
std::string gcp_list_text(const Scene& scene);

/// Whether its extension is that of a format of arrays or pictures.
/// Splits `name.fits[SCI]`, unless a file has that very name.
std::pair<Path, std::string> split_part(const Path& path);
bool has_data_extension(const Path& path);
bool has_video_extension(const Path& path);

}  // namespace opticl::io
