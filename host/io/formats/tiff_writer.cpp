#include <cstring>
#include <opticl/fail.hpp>

#include "io/formats/libtiff.hpp"
#include "io/modules.hpp"

namespace opticl::io {
namespace {

class PageWriter {
 public:
  PageWriter(const Path& path, const Outgoing& data)
      : data_(data),
        channels_(data.colour ? data.spec.length(-1) : 1),
        width_(data.spec.length(-1 - data.colour)),
        height_(data.spec.length(-2 - data.colour)),
        file_(tiff::open(path, data.spec.bytes() > 4'000'000'000 ? "w8" : "w")) {
    require(file_ != nullptr);
    TIFFSetField(file_.get(), TIFFTAG_IMAGEDESCRIPTION, tiff::description_of(data).c_str());
  }

  void add(const HostArray& pages) const {
    const std::int64_t row_bytes = size_of(data_.spec.dtype) * width_ * channels_;
    const std::int64_t strip_rows = std::clamp<std::int64_t>((1 << 20) / row_bytes, 1, height_);
    for (auto rest = pages.bytes(); !rest.empty(); rest = rest.subspan(row_bytes * height_)) {
      describe_page(static_cast<int>(strip_rows));
      for (std::int64_t top = 0; top < height_; top += strip_rows)
        require(TIFFWriteEncodedStrip(file_.get(), top / strip_rows, &rest[top * row_bytes],
                                      std::min(strip_rows, height_ - top) * row_bytes) >= 0);
      require(TIFFWriteDirectory(file_.get()));
    }
  }

 private:
  static void require(bool succeeded) {
    if (!succeeded) fail("{}: {}", tiff::last_error(), std::strerror(errno));
  }

  void describe_page(int strip_rows) const {
    TIFF* const file = file_.get();
    TIFFSetField(file, TIFFTAG_IMAGEWIDTH, width_);
    TIFFSetField(file, TIFFTAG_IMAGELENGTH, height_);
    TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, channels_);
    TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(data_.spec.dtype)));
    TIFFSetField(file, TIFFTAG_SAMPLEFORMAT, tiff::sample_formats.at(static_cast<int>(data_.spec.dtype)));
    TIFFSetField(file, TIFFTAG_PHOTOMETRIC, channels_ == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    TIFFSetField(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, strip_rows);
    if (const auto& voxel = data_.metadata.voxel) {
      TIFFSetField(file, TIFFTAG_XRESOLUTION, 1 / voxel->size[0]);
      TIFFSetField(file, TIFFTAG_YRESOLUTION, 1 / voxel->size[1]);
      TIFFSetField(file, TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    }
    const std::vector<std::uint16_t> extras(channels_ == 3 ? 0 : channels_ - 1, EXTRASAMPLE_UNSPECIFIED);
    if (!extras.empty()) TIFFSetField(file, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
  }

  const Outgoing& data_;
  int channels_;
  int width_;
  int height_;
  tiff::Handle file_;
};

}  // namespace

bool is_for_gdal(const ArraySpec& spec, bool colour, const Metadata& metadata) {
  const bool describes_bands = std::ranges::any_of(metadata.bands, [&](const Band& band) {
    return band.nodata || band.is_scaled() || (!band.name.empty() && !metadata.voxel);
  });
  const bool one_picture = spec.rank() == (colour ? 3 : 2);
  return one_picture && (metadata.place || (has_geo() && (metadata.legend || metadata.rpc || describes_bands)));
}

void write_tiff(const Path& path, const Outgoing& data) {
  if (data.spec.rank() < 2) refuse("TIFF holds pictures, not {}; use .npy", to_string(data.spec.shape));
  if (!is_for_gdal(data.spec, data.colour, data.metadata)) {
    const PageWriter pages(path, data);
    return data.each_piece([&](const HostArray& piece) { pages.add(piece); });
  }
  const TiffSink file = geo().create_tiff(path, data.spec, data.metadata);
  data.each_piece([&](const HostArray& whole) { file(whole, {}, {}); });
  file({}, {}, data.warnings);
}

}  // namespace opticl::io
