#include <fmt/format.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <opticl/fail.hpp>

#include "io/formats/libtiff.hpp"

namespace opticl::io {
namespace {

/// ImageJ takes a voxel's depth and unit from the first page's description, and its width from the resolution.
std::string imagej_description(const Outgoing& data) {
  const double spacing = header_number(data.header, {"CDELT3"}).value_or(1);
  return fmt::format(
      "ImageJ=1.11a\nslices={}\nunit=micron\nspacing={}\nzorigin={}\nloop=false\n{}", data.spec.shape[0],
      std::abs(spacing), -header_number(data.header, {"CRVAL3"}).value_or(0) / spacing,
      data.warnings.empty() ? "" : "warnings=" + replaced(joined(data.warnings, "; "), "\n", " ") + "\n");
}

}  // namespace

void write_tiff(const Path& path, const Outgoing& data) {
  const ArraySpec& spec = data.spec;
  if (spec.rank() < 2) refuse("TIFF holds pictures, not {}; use .npy", to_string(spec.shape));
  const int channels = data.colour ? spec.length(-1) : 1;
  const int width = spec.length(-1 - data.colour);
  const int height = spec.length(-2 - data.colour);
  const std::int64_t row_bytes = size_of(spec.dtype) * width * channels;
  const std::int64_t strip_rows = std::clamp<std::int64_t>((1 << 20) / row_bytes, 1, height);
  nlohmann::json stated{{"shape", spec.shape}};
  if (!data.warnings.empty()) stated["warnings"] = data.warnings;
  const bool has_voxels = spec.rank() == 3 + data.colour && header_text(data.header, "CUNIT1") == "um" &&
                          header_text(data.header, "CUNIT3") == "um" && header_number(data.header, {"CDELT1"}) > 0;
  std::string description =
      has_voxels ? imagej_description(data) : stated.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  const std::vector<std::uint16_t> extras(channels == 3 ? 0 : channels - 1, EXTRASAMPLE_UNSPECIFIED);

  const tiff::Handle owner = tiff::open(path, spec.bytes() > 4'000'000'000 ? "w8" : "w");
  TIFF* const file = owner.get();
  const auto require = [](bool succeeded) {
    if (!succeeded) fail("{}: {}", tiff::last_error(), std::strerror(errno));
  };
  require(file != nullptr);
  const auto write_page = [&](std::byte* page) {
    if (!description.empty()) TIFFSetField(file, TIFFTAG_IMAGEDESCRIPTION, description.c_str());
    description.clear();
    TIFFSetField(file, TIFFTAG_IMAGEWIDTH, width);
    TIFFSetField(file, TIFFTAG_IMAGELENGTH, height);
    TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, channels);
    TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(spec.dtype)));
    TIFFSetField(file, TIFFTAG_SAMPLEFORMAT, tiff::sample_formats.at(static_cast<int>(spec.dtype)));
    TIFFSetField(file, TIFFTAG_PHOTOMETRIC, channels == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    TIFFSetField(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, static_cast<int>(strip_rows));
    if (has_voxels) {
      for (const ttag_t tag : {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION})
        TIFFSetField(file, tag, 1 / header_number(data.header, {"CDELT1"}).value_or(1));
      TIFFSetField(file, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    }
    if (!extras.empty()) TIFFSetField(file, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
    for (std::int64_t top = 0; top < height; top += strip_rows) {
      require(TIFFWriteEncodedStrip(file, top / strip_rows, page + top * row_bytes,
                                    std::min(strip_rows, height - top) * row_bytes) >= 0);
    }
    require(TIFFWriteDirectory(file));
  };
  data.each_piece([&](const HostArray& piece) {
    for (auto rest = piece.bytes(); !rest.empty(); rest = rest.subspan(row_bytes * height)) write_page(rest.data());
  });
}

}  // namespace opticl::io
