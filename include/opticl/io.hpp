#pragma once

#include <bit>
#include <filesystem>
#include <opticl/value.hpp>
#include <optional>
#include <set>

/// Arrays in files. Link to opticl::io. A bad file is an InputError that names it and the cause.
namespace opticl::io {

using Path = std::filesystem::path;

struct Dataset {
  HostArray array;
  /// The file says that the last axis is channels.
  bool colour = false;
  Metadata metadata;
  /// The files that it was read from, with their sidecars and whatever they refer to.
  std::vector<Path> files;
  /// What was passed over or guessed, for the user to hear.
  std::vector<std::string> notes;
  /// From alpha or a mask: uint8, 0 where a pixel has no value, in the array's shape with or without its channels.
  /// It is empty where all have one. The bands' nodata values mark missing values too.
  HostArray valid;
};

/// As float32 with NaN wherever a value is missing or infinite, if any is. It then has no `valid` and no nodata values.
Dataset with_nan(Dataset data, bool keep_float64 = false);
/// With its bands' scales applied, as floats, if they still need that.
Dataset in_physical_units(Dataset data);
/// In another type, with a note if that changes a value by more than a float's rounding does.
Dataset converted(Dataset data, DType dtype);

/// What a picture with a palette gives.
enum class Palette {
  automatic,  ///< colours, unless it is a map of classes: georeferenced, or saved by classify
  colours,
  indices
};

/// What becomes of the scale and offset that a file declares.
enum class Scaling {
  applied,
  deferred,  ///< the stored values come with their scale, for whoever computes with them or saves them to apply
  ignored
};

/// How frames lie in a file that has no header.
struct RawLayout {
  /// (H, W), or (T, H, W) to have the count checked. A last length of up to four is channels.
  Shape shape;
  DType dtype = DType::uint16;
  std::int64_t offset = 0;

  ArraySpec frame() const;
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
  /// Of raw and SER files. Otherwise it is little, unless the values rule that out.
  std::optional<std::endian> byte_order;
  /// A damaged file among many frames gives a frame of zeros and a note, not an error.
  bool blank_damaged_frames = false;
  /// Where a file may hold either frames or channels, it holds frames.
  bool wants_series = false;
  Palette palette = Palette::automatic;
  /// Leaves the pixels as they are stored, whatever orientation the file states.
  bool stored_orientation = false;
  /// May refuse the shape that the result will have, before any value is read.
  std::function<void(const ArraySpec&)> check_shape;
  /// Frames of red, green and blue stay so, unless the three are the same.
  bool keep_colour = false;
  /// Where a scene's pictures are.
  Path picture_folder;
  /// A stored value that stands for none, besides any that the file declares.
  std::optional<double> nodata;
  Scaling scaling = Scaling::applied;
  /// Of a raster with three axes, in place of what its file or its shape suggests.
  std::optional<LastAxis> last_axis;
  /// Without it, no name and no file's content opens a network connection.
  bool allow_network = false;
  /// Of a scene: a file for each picture, with commas between them or as a list. Masks may also be a folder.
  std::vector<Path> masks, rpc_files;
  /// In place of a light field, one picture will do, as its only view.
  bool or_picture = false;
};

/// Reads any format of docs/files.md, judged by content. Colour comes as RGB, without alpha.
/// `name.fits[2]` or `name.fits[SCI]` picks a FITS extension, and `name.h5[path]` or `name.mat[variable]` an array.
Dataset read(const Path& path, const ReadOptions& options = {});

/// Every file that reading this name depends on: the file behind `name[part]`, its sidecars, the sources of a VRT at
/// any depth, or those of a folder's entries. It reads no pixels, and of a file that cannot be opened it gives only
/// that.
std::vector<Path> files_behind(const Path& name, const ReadOptions& options = {});

/// The entries of a folder that are neither hidden nor among the files used. Nothing for what is no folder.
std::vector<Path> left_out_of(const Path& folder, const std::vector<Path>& used);

/// Reads grey ([T,] H, W) from one file or video, a folder or a list of files. Colour becomes the mean of the channels.
Dataset read_frames(const std::vector<Path>& paths, const ReadOptions& options = {});

/// What read_frames makes of an array.
Dataset as_grey_frames(Dataset data, const ReadOptions& options = {});

/// Reads (V, U, H, W[, C]) from a folder of views, a list of views, or one array file.
Dataset read_light_field(const std::vector<Path>& paths, const ReadOptions& options = {});

/// Empty unless it is a folder with a Lytro camera's raw pictures.
std::optional<PictureLibrary> open_lytro_library(const Path& folder);

/// Reads (N, K) float64 from rows of numbers, passing over titles, blank lines and columns of text. The columns'
/// headings, if it has any, are the names of its bands.
Dataset read_table(const Path& path);

/// Reads an e-foto project, a camera table, a COLMAP model or an OpenSfM reconstruction; or takes photographs without
/// poses, or pictures with RPCs, as a folder or a list. The pictures are read when they are asked for, from beside the
/// project unless there is a folder for them.
Scene read_scene(const std::vector<Path>& paths, const ReadOptions& options = {});

/// Reads OpenDroneMap's gcp_list.txt, or tables of points and of their marks.
ControlPoints read_control_points(const std::vector<Path>& paths);

/// Reads OpenCV's stereo calibration, as YAML, XML or JSON, or Middlebury's calib.txt.
/// It may be in two files, as OpenCV's sample saves it.
StereoRig read_stereo_rig(const std::vector<Path>& paths);
inline StereoRig read_stereo_rig(const Path& path) { return read_stereo_rig(std::vector{path}); }

/// Opens whatever `read` does, with alpha or a mask as a last band. Several files of one size become bands.
Raster open_raster(const std::vector<Path>& paths, const ReadOptions& options = {.palette = Palette::indices});
/// The same raster in another type. Its warnings tell of values that this has changed.
Raster converted(const Raster& raster, DType dtype);
/// All of it, as (H, W, bands).
Dataset read_raster(const Path& path, const ReadOptions& options = {.palette = Palette::indices});
/// An array as a raster. If nothing says where its bands are, its shape must make that plain.
Raster as_raster(Dataset data, const ReadOptions& options = {});

/// Reads (N, bands) float64 from lines such as `[10, 200, 30]`, `10,200,30` or `#0ac81e`.
Dataset read_colours(const Path& path);

/// Polygons in any format that GDAL reads, or a label raster.
Training open_training(const Path& path, const ReadOptions& options = {});
Training training_of_geojson(const std::string& text);

/// The WKT of an EPSG code, a PROJ string, WKT, or the coordinate system of a file.
std::string resolve_crs(const std::string& text, const ReadOptions& options = {});

/// Metadata as the keywords of a FITS file, and back. The user's own come through unchanged.
Header fits_cards(const Metadata& metadata);
Metadata from_fits_cards(Header cards);

/// The whole file without its byte-order mark, UTF-16 converted. The limit is 256 MiB.
std::string read_text(const Path& path);

/// In lower case, with its dot.
std::string extension_of(const Path& path);
/// In UTF-8.
std::vector<std::string> names_of(const std::vector<Path>& paths);

/// How values become a picture.
struct Look {
  /// The values at the two ends of the scale. Without it, each picture is stretched.
  std::optional<Interval> range;
  /// One of `colour_maps`. By default a map is viridis, or grey in a video, and other outputs keep their own colours.
  std::string colour_map;

  bool is_set() const { return range || !colour_map.empty(); }
};

const std::vector<std::string>& colour_maps();

/// An array to be saved, with what it takes to show it.
struct Output {
  HostArray array;
  Kind kind = Kind::array;
  /// The type whose range the values are in. Without it, pictures of floats are stretched.
  std::optional<DType> scale;
  /// Captions for the planes on a contact sheet.
  std::vector<std::string> labels;
  Metadata metadata;
  Value value;
  Look look;
  /// FITS and TIFF files keep these.
  std::vector<std::string> warnings;
};

/// All of an output on one picture: uint8 (H, W) or (H, W, 3).
HostArray picture_of(const Output& output);
/// Such pictures from left to right, at the height of the first.
HostArray side_by_side(const HostArrays& parts);
/// A PNG file of (H, W[, C]) uint8 or uint16; a second or a fourth channel is alpha.
std::string png_bytes(const HostArray& picture);
/// The values that a picture of it spans.
Interval range_of(const Output& output);

/// Where an output goes: one file, or a numbered series if the name holds %d or %03d.
struct Destination {
  Destination(const Path& pattern);

  bool is_numbered() const { return digits > 0; }
  Path path(int number = 0) const;
  /// With some text replaced. A % in the new text stays a %.
  Destination replacing(std::string_view from, std::string_view to) const;
  /// As a user would write it.
  Path pattern() const;

  std::string before, after;
  int digits = 0;
};

/// Takes the pieces of a raster, each with its row and column; and then an empty one, with the warnings, to complete
/// it.
using TiffSink =
    std::function<void(const HostArray& piece, std::array<int, 2> corner, const std::vector<std::string>& warnings)>;

/// Saves files in a hidden folder, and moves them into place together at `commit`, each with its sidecars.
/// The extension picks the format. `%d` or `%02d` in a name numbers the planes; a light field may go to a folder.
/// Several threads may add at once.
class Writer {
 public:
  Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  /// Removes whatever was not committed.
  ~Writer();

  /// Refuses, before any work is done, a name that `add` would.
  static void check(const Path& path, Kind kind);
  /// Refuses a place where no file can be made.
  static void check_place(const Path& path);

  void add(const Path& path, const Output& output) { add_to(path, output); }
  void add_to(const Destination& destination, const Output& output);
  /// One file, whatever its name holds.
  void add_file(const Path& path, const Output& output);
  /// A GeoTIFF of this shape, whose pieces come later.
  TiffSink add_in_pieces(const Path& path, const ArraySpec& spec, const Metadata& metadata);
  void add_text(const Path& path, std::string_view text);
  /// Has `write` make the file, and any sidecars, in a temporary place and with the same extension.
  void stage(const Path& path, const std::function<void(const Path& temporary)>& write);
  /// Makes `add` refuse to replace these files.
  void protect(const std::vector<Path>& paths);
  /// `saved` hears of each file that is now in place.
  void commit(const std::function<void(const Path&)>& saved = {});

 private:
  void add_planes(const std::vector<Path>& paths, const Output& output);
  void add_scene(const Path& path, const Output& output);
  void add_geotagged(const Path& folder, Scene scene, const HostArray& pictures);

  struct State;
  std::unique_ptr<State> state_;
};

void write(const Path& path, const Output& output);

/// For a process that is about to be stopped: lets any write or commit end, removes all temporary files, and holds
/// every Writer up for good.
void abandon_writers();

}  // namespace opticl::io
