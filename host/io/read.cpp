#include <cstring>
#include <opticl/fail.hpp>
#include <set>

#include "io/formats.hpp"
#include "io/modules.hpp"

namespace opticl::io {
namespace {

/// Splits `name.fits[SCI]`, unless a file has that very name.
std::pair<Path, std::string> split_selection(const Path& path) {
  const std::string name = path.string();
  const auto bracket = name.rfind('[');
  std::error_code ignored;
  if (!name.ends_with(']') || bracket == name.npos || std::filesystem::exists(path, ignored)) return {path, ""};
  return {name.substr(0, bracket), name.substr(bracket + 1, name.size() - bracket - 2)};
}

std::optional<Stored> open_by_gdal(const Path& path, const ReadOptions& options) {
  return OPTICL_WITH_GDAL ? geo().open(path, options.palette) : std::nullopt;
}

Stored open_picture(const OpenFile& file, char first_byte, const ReadOptions& options) {
  const bool placed = OPTICL_WITH_GDAL && has_georeference_beside(file->path());
  const Palette palette = placed && options.palette == Palette::automatic ? Palette::indices : options.palette;
  Stored stored = first_byte == '\x89' ? open_png(file, palette)
                  : first_byte == 'B'  ? pictures().open_bmp(file)
                  : first_byte == 'P'  ? open_netpbm(file)
                                       : open_jpeg(file);
  if (placed) std::ranges::copy(geo().describe(file->path()), std::back_inserter(stored.header));
  return stored;
}

Stored open_by_content(const Path& path, const std::string& selection, const ReadOptions& options) {
  using namespace std::string_view_literals;
  // GDAL also knows folders, and names such as NETCDF:file:variable.
  if (std::error_code ignored;
      is_folder(path) || (!exists(path, ignored) && path.string().find(':') != std::string::npos)) {
    if (auto stored = open_by_gdal(path, options)) return *stored;
  }
  const auto file = std::make_shared<const InputFile>(path);
  if (options.raw && !has_data_extension(path)) return open_raw(file, options);
  const std::string start = file->text(0, 10);
  const auto starts = [&](auto... magic) { return (start.starts_with(magic) || ...); };
  if (starts("SIMPLE", "\x1f\x8b")) return open_fits(file, selection);
  // matio passes over the arrays of such a file unless MATLAB itself wrote it.
  if (starts("MATLAB 7.3")) return with_axes_reversed(hdf().open_hdf5(path, selection));
  if (starts("MATLAB")) return hdf().open_mat(path, selection);
  if (starts("\x89HDF") && (!selection.empty() || extension_of(path) != ".nc")) return hdf().open_hdf5(path, selection);
  if (!selection.empty()) refuse("only FITS, HDF5 and MATLAB files have parts to choose from");
  if (starts("\x93NUMPY")) return open_npy(file);
  if (starts("II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv)) return open_tiff(file, options);
  if (starts("\x89PNG", "\xff\xd8\xff", "BM", "Pf", "PF", "P1", "P2", "P3", "P4", "P5", "P6"))
    return open_picture(file, start[0], options);
  if (is_ser(*file)) return open_ser(file, options);
  if (auto stored = open_by_gdal(path, options)) return *stored;
  if (starts("PK\3\4")) refuse("it is a zip or .npz archive; save one array with numpy.save");
  refuse(
      "its content is not .npy, FITS, TIFF, SER, HDF5, MATLAB, PFM, PNG, JPEG, BMP or PPM, nor a raster that GDAL "
      "knows");
}

}  // namespace

bool has_data_extension(const Path& path) {
  static const std::set<std::string> known{".png",  ".jpg", ".jpeg", ".bmp", ".ppm", ".pgm", ".pnm", ".tif",
                                           ".tiff", ".pfm", ".fits", ".fit", ".fts", ".fz",  ".npy", ".ser"};
  return known.contains(extension_of(extension_of(path) == ".gz" ? path.stem() : path));
}

bool has_georeference_beside(const Path& path) {
  const std::string extension = path.extension().string();
  if (extension.size() < 3) return false;
  const bool capitals = extension != lower_case(extension);
  const char w = capitals ? 'W' : 'w';
  const auto beside = [&](const std::string& other) { return Path(path).replace_extension(other); };
  std::error_code ignored;
  return std::ranges::any_of(std::array{beside(extension.substr(0, 2) + extension.back() + w), beside(extension + w),
                                        beside(capitals ? ".WLD" : ".wld"), beside(extension + ".aux.xml")},
                             [&](const Path& other) { return exists(other, ignored); });
}

void check_density(const InputFile& file, std::int64_t width, std::int64_t height, std::int64_t densest) {
  if (ArraySpec{DType::uint8, checked_shape({height, width})}.count() > densest * file.size())
    refuse("the file is truncated: its header claims {} x {} pixels, which {} bytes cannot hold", width, height,
           file.size());
}

Stored open_stored(const Path& path, const ReadOptions& options) {
  return concerning(path.string(), [&] {
    const auto [name, selection] = split_selection(path);
    Stored stored = open_by_content(name, selection, options);
    stored.file = name;
    // A georeference speaks of the stored pixels.
    if (!options.stored_orientation && !Georeference::of(stored.header)) stored = upright(stored);
    stored.read = [subject = path.string(), read = stored.read](int first, const HostArray& slices) {
      concerning(subject, [&] { read(first, slices); });
    };
    return stored;
  });
}

Dataset read(const Path& path, const ReadOptions& options) {
  const Stored stored = open_stored(path, options);
  const HostArray values = concerning(path.string(), [&] {
    ArraySpec spec = stored.spec;
    if (stored.alpha && --spec.shape.back() == 1) spec.shape.pop_back();
    if (options.check_shape) options.check_shape(spec);
    return stored.alpha ? HostArray(stored.spec) : allocate(options, spec);
  });
  stored.read(0, values);
  return dataset_of(stored, values);
}

}  // namespace opticl::io
