#include <opticl/fail.hpp>

#include "io/modules.hpp"

namespace opticl::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view hdf5_signature = "\x89HDF\r\n\x1a\n";

template <class... Signatures>
auto signed_by(Signatures... any) {
  return [=](const Source& source) { return source.starts_with(any...); };
}

/// A user block may come first, of 512 bytes or a power of two above.
bool is_hdf5(const Source& source) {
  for (std::int64_t at = 512; at < source.file->size(); at *= 2) {
    if (source.file->text(at, hdf5_signature.size()) == hdf5_signature) return true;
  }
  return source.starts_with(hdf5_signature);
}

bool is_netcdf(const Source& source) {
  if (source.starts_with("CDF\1", "CDF\2", "CDF\5")) return true;
  return has_geo() && source.starts_with(hdf5_signature) && (!OPTICL_WITH_HDF || hdf().is_netcdf(source.file->path()));
}

/// The usual containers, so that a video need not wait for GDAL to turn it down.
bool is_usual_video(const Source& source) {
  const auto has = [&](std::size_t at, std::string_view text) {
    return source.start.size() > at && std::string_view(source.start).substr(at).starts_with(text);
  };
  const bool is_photograph = has(8, "hei") || has(8, "mif1") || has(8, "avif");
  return (has(4, "ftyp") && !is_photograph) || (has(0, "RIFF") && has(8, "AVI ")) ||
         source.starts_with("\x1a\x45\xdf\xa3", "GIF8", "YUV4MPEG2");
}

Stored open_by_gdal(const Source& source, const ReadOptions& options) {
  const Path& path = source.file->path();
  auto stored = has_geo() ? geo().open(path, options.palette) : std::nullopt;
  if (stored) return *stored;
  refuse(is_video(path) ? "it is a video, and one picture or array is needed"
                        : "it is damaged, and GDAL cannot open it");
}

/// The values lie beside it, under its name with or without another extension.
Path envi_values(const Path& header) {
  std::error_code ignored;
  for (const char* extension : {"", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".bin", ".IMG", ".DAT", ".BSQ"}) {
    Path values = Path(header).replace_extension() += extension;
    if (values != header && is_regular_file(values, ignored)) return values;
  }
  refuse("it is an ENVI header, and no file of its values lies beside it");
}

/// A world file or the like gives a plain picture its place.
auto placed(std::function<Stored(const OpenFile&, Palette)> open) {
  return [open = std::move(open)](const Source& source, const ReadOptions& options) {
    const Path& path = source.file->path();
    if (sidecars_of(path).empty()) return open(source.file, options.palette);
    Stored stored = open(source.file, options.palette == Palette::automatic ? Palette::indices : options.palette);
    const std::optional<double> white = stored.metadata.white;
    stored.metadata = geo().describe(path);
    stored.metadata.white = white;
    return stored;
  };
}

void write_png(const Path& path, const Outgoing& data) {
  data.each_piece([&](const HostArray& picture) { write_file(path, {png_bytes(picture)}); });
}

std::vector<Format> array_formats() {
  const auto fits = [](const Source& source, const ReadOptions& options) {
    return open_fits(source.file, source.part, options.scaling);
  };
  const auto hdf5 = [](const Source& source, const ReadOptions&) {
    return hdf().open_hdf5(source.file->path(), source.part);
  };
  const auto matlab = [=](const Source& source, const ReadOptions& options) {
    // matio passes over the arrays of such a file unless MATLAB itself wrote it.
    if (source.starts_with("MATLAB 7.3")) return with_axes_reversed(hdf5(source, options));
    return hdf().open_mat(source.file->path(), source.part);
  };
  const auto netcdf = [](const Source& source, const ReadOptions& options) {
    return geo().open_netcdf(source.file->path(), source.part, options.wants_series);
  };
  return {{.name = ".npy",
           .extensions = {".npy"},
           .recognises = signed_by("\x93NUMPY"),
           .open = [](const Source& source, const ReadOptions&) { return open_npy(source.file); },
           .write = write_npy},
          {"FITS", {".fits", ".fit", ".fts"}, Content::arrays, signed_by("SIMPLE"), fits, write_fits, {}, true},
          {.extensions = {".fz"}},
          {.recognises = signed_by("\x1f\x8b"), .open = open_gzip, .has_parts = true},
          {.name = "TIFF",
           .extensions = {".tif", ".tiff"},
           .recognises = signed_by("II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv),
           .open = [](const Source& source, const ReadOptions& options) { return open_tiff(source.file, options); },
           .write = write_tiff,
           .sources = sidecars_of},
          {"MATLAB", {".mat"}, Content::arrays, signed_by("MATLAB"), matlab, {}, {}, true},
          {"netCDF", {".nc", ".nc4"}, Content::arrays, is_netcdf, netcdf, {}, sidecars_of, true},
          {.name = "HDF5",
           .extensions = {".h5", ".hdf5"},
           .recognises = is_hdf5,
           .open = hdf5,
           .sources = [](const Path& path) { return hdf().linked_files(path); },
           .has_parts = true}};
}

std::vector<Format> picture_formats() {
  const auto jpeg = placed([](const OpenFile& file, Palette) { return open_jpeg(file); });
  const auto bmp = placed([](const OpenFile& file, Palette) { return open_bmp(file); });
  const auto netpbm = placed([](const OpenFile& file, Palette) { return open_netpbm(file); });
  const auto is_ppm = signed_by("P1", "P2", "P3", "P4", "P5", "P6");
  return {{"PFM", {".pfm"}, Content::one_plane, signed_by("Pf", "PF"), netpbm, write_pfm, sidecars_of},
          {"PNG", {".png"}, Content::deep_pictures, signed_by("\x89PNG"), placed(open_png), write_png, sidecars_of},
          {"JPEG", {".jpg", ".jpeg"}, Content::pictures, signed_by("\xff\xd8\xff"), jpeg, write_jpeg, sidecars_of},
          {"BMP", {".bmp"}, Content::pictures, signed_by("BM"), bmp, write_bmp, sidecars_of},
          {"PPM", {".ppm", ".pgm"}, Content::deep_pictures, is_ppm, netpbm, write_netpbm, sidecars_of},
          {.extensions = {".pnm", ".pbm"}}};
}

/// Those that no signature tells for certain come last.
std::vector<Format> other_formats() {
  const auto gdal_files = [](const Path& path) { return geo().files_of(path); };
  const auto envi = [](const Source& source, const ReadOptions& options) {
    return open_by_gdal(source_of(std::make_shared<InputFile>(envi_values(source.file->path()))), options);
  };
  return {
      {.extensions = {".mp4", ".m4v", ".avi", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".ogv", ".mts", ".gif"},
       .content = Content::video,
       .recognises = is_usual_video,
       .open = open_by_gdal},
      {.name = "Lytro's",
       .extensions = {".lfp", ".lfr"},
       .recognises = signed_by("\x89LFP\r\n"),
       .open = [](const Source& source, const ReadOptions&) { return open_lytro_container(source.file); }},
      {.recognises = [](const Source& source) { return !lytro_metadata_of(source.file->path()).empty(); },
       .open = [](const Source& source, const ReadOptions&) { return open_lytro_raw(source.file); },
       .sources = lytro_metadata_of},
      {.name = "SER",
       .extensions = {".ser"},
       .content = Content::frames,
       .recognises = [](const Source& source) { return is_ser(*source.file); },
       .open = [](const Source& source, const ReadOptions& options) { return open_ser(source.file, options); }},
      {.recognises = signed_by("ENVI"),
       .open = envi,
       .sources = [=](const Path& header) { return gdal_files(envi_values(header)); }},
      {.name = has_geo() ? "a raster that GDAL knows" : "",
       .recognises = [](const Source& source) { return has_geo() && geo().holds_raster(source.file->path()); },
       .open = open_by_gdal,
       .sources = gdal_files},
      {.name = OPTICL_WITH_VIDEO ? "a video that FFmpeg knows" : "",
       .content = Content::video,
       .recognises = [](const Source& source) { return OPTICL_WITH_VIDEO && video().recognises(*source.file); },
       .open = open_by_gdal}};
}

std::vector<Format>& table() {
  static std::vector<Format> rows = [] {
    std::vector<Format> all;
    for (const auto& some : {array_formats(), picture_formats(), other_formats()})
      all.insert(all.end(), some.begin(), some.end());
    return all;
  }();
  return rows;
}

const Format* with_extension(const std::string& extension) {
  const auto found = std::ranges::find_if(
      formats(), [&](const Format& format) { return std::ranges::count(format.extensions, extension) > 0; });
  return found == formats().end() ? nullptr : &*found;
}

}  // namespace

const std::vector<Format>& formats() { return table(); }

void add_format(Format format) { table().insert(table().begin(), std::move(format)); }

Source source_of(const OpenFile& file, const std::string& part) { return {file, part, file->text(0, 512)}; }

const Format* format_of(const Source& source) {
  const auto found = std::ranges::find_if(
      formats(), [&](const Format& format) { return format.recognises && format.open && format.recognises(source); });
  return found == formats().end() ? nullptr : &*found;
}

const Format* format_named(const Path& path) {
  return with_extension(extension_of(extension_of(path) == ".gz" ? path.stem() : path));
}

const Format* format_to_write(const Path& path) {
  const Format* format = with_extension(extension_of(path));
  return format && format->write ? format : nullptr;
}

bool keeps_values(const Format* format) {
  return format && format->content != Content::pictures && format->content != Content::deep_pictures;
}

std::string extensions_for(std::initializer_list<Content> contents) {
  std::vector<std::string> first_ones;
  for (const Format& format : formats()) {
    if (format.write && !format.extensions.empty() && std::ranges::count(contents, format.content) > 0)
      first_ones.push_back(format.extensions[0]);
  }
  const std::string last = first_ones.back();
  first_ones.pop_back();
  return joined(first_ones) + " or " + last;
}

bool has_data_extension(const Path& path) { return format_named(path) && !has_video_extension(path); }

bool has_video_extension(const Path& path) {
  const Format* format = with_extension(extension_of(path));
  return format && format->content == Content::video;
}

bool is_text(const Path& path) {
  static const std::set<std::string> known{".txt", ".md",   ".csv", ".json", ".geojson", ".cfg", ".ini", ".log",
                                           ".yml", ".yaml", ".epp", ".pdf",  ".html",    ".py",  ".sh"};
  return known.contains(extension_of(path)) && !format_named(path);
}

bool holds_data(const Path& path) {
  if (format_named(path)) return true;
  if (std::error_code ignored; is_text(path) || !is_regular_file(path, ignored) || file_size(path, ignored) == 0)
    return false;
  try {
    return format_of(source_of(std::make_shared<InputFile>(path))) != nullptr;
  } catch (const InputError&) {
    return true;  // reading it will say what is wrong
  }
}

}  // namespace opticl::io
