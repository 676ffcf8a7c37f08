#include <zlib.h>

#include <opticl/fail.hpp>

#include "io/modules.hpp"
#include "platform/files.hpp"

namespace opticl::io {
namespace {

std::string inflated(const Path& path, std::int64_t most_bytes) {
  constexpr int piece = 1 << 20;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(platform::open_for_reading(path), "rb"), gzclose);
  std::string bytes;
  for (int count = piece; count == piece && std::ssize(bytes) < most_bytes;) {
    const std::size_t before = bytes.size();
    // The values will be copied out of it, so there must be room for both.
    check_fits_host({DType::uint8, {2, static_cast<int>(before / piece) + 1, piece}});
    bytes.resize(before + piece);
    count = gzread(file.get(), &bytes[before], piece);
    int status = Z_OK;
    gzerror(file.get(), &status);
    if (count < 0 || status != Z_OK) refuse("the compressed file is truncated or damaged");
    bytes.resize(before + count);
  }
  return bytes;
}

}  // namespace

Stored open_gzip(const Source& source, const ReadOptions& options) {
  const Path& path = source.file->path();
  const auto whole = [&] { return std::make_shared<InputFile>(path, inflated(path, INT64_MAX)); };
  const std::string start = inflated(path, 1);
  if (start.starts_with("SIMPLE")) return open_fits(whole(), source.part, options.scaling);
  if (!source.part.empty()) refuse("it has no parts to choose from");
  if (start.starts_with("\x93NUMPY")) return open_npy(whole());
  if (auto stored = has_geo() ? geo().open("/vsigzip/" + resolved(path).string(), options.palette) : std::nullopt)
    return *stored;
  refuse("what it holds compressed is neither .npy nor FITS, nor a raster that GDAL knows");
}

}  // namespace opticl::io
