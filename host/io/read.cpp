#include <set>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace {

/// Splits `name.fits[SCI]`, unless a file has that very name.
std::pair<Path, std::string> split_extension(const Path& path) {
  const std::string name = path.string();
  const auto bracket = name.rfind('[');
  std::error_code ignored;
  if (!name.ends_with(']') || bracket == name.npos || std::filesystem::exists(path, ignored)) return {path, ""};
  return {name.substr(0, bracket), name.substr(bracket + 1, name.size() - bracket - 2)};
}

Dataset read_by_content(const InputFile& file, const std::string& fits_extension, const ReadOptions& options) {
  using namespace std::string_view_literals;
  if (options.raw && !has_data_extension(file.path())) return read_raw(file, options);
  const std::string start = file.text(0, 8);
  const auto starts = [&](auto... magic) { return (start.starts_with(magic) || ...); };
  if (starts("SIMPLE", "\x1f\x8b")) return read_fits(file, fits_extension, options);
  if (!fits_extension.empty()) refuse("only a FITS file has extensions to choose from");
  if (starts("\x93NUMPY")) return read_npy(file, options);
  if (starts("II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv)) return read_tiff(file, options);
  if (starts("Pf", "PF")) return read_pfm(file, options);
  if (starts("\x89PNG", "\xff\xd8\xff", "BM", "P1", "P2", "P3", "P4", "P5", "P6"))
    return pictures().read_picture(file, options);
  if (starts("LUCAM-RE")) return read_ser(file, options);
  if (starts("PK\3\4")) refuse("it is a zip or .npz archive; save one array with numpy.save");
  refuse("its content is not .npy, FITS, TIFF, SER, PFM, PNG, JPEG, BMP or PPM");
}

}  // namespace

bool has_data_extension(const Path& path) {
  static const std::set<std::string> known{".png",  ".jpg", ".jpeg", ".bmp", ".ppm", ".pgm", ".pnm", ".tif",
                                           ".tiff", ".pfm", ".fits", ".fit", ".fts", ".fz",  ".npy", ".ser"};
  return known.contains(extension_of(extension_of(path) == ".gz" ? path.stem() : path));
}

Dataset read(const Path& path, const ReadOptions& options) {
  return concerning(path.string(), [&] {
    const auto [name, fits_extension] = split_extension(path);
    Dataset data = read_by_content(InputFile(name), fits_extension, options);
    data.files = {name};
    return data;
  });
}

}  // namespace opticl::io
