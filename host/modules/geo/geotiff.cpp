#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "modules/geo/gdal.hpp"

namespace opticl::io::gdal {

namespace {

void add_legend(GDALRasterBand& band, int classes, const Header& header) {
  GDALColorTable table;
  for (int label = 0; label <= std::min(classes, 65535); ++label) {
    const auto [red, green, blue] = class_colour(label);
    const GDALColorEntry entry{red, green, blue, 255};
    table.SetColorEntry(label, &entry);
    const std::string key = fmt::format("CLASS{}", label), name = header_text(header, key);
    if (!name.empty()) band.SetMetadataItem(key.c_str(), name.c_str());
  }
  band.SetColorTable(&table);
}

constexpr int block_side = 256;

/// Past GDAL's cache, which would hold a copy of it all before any block is compressed.
CPLErr write_blocks(GDALRasterBand& band, const HostArray& piece, std::array<int, 2> corner) {
  const int height = piece.shape()[0], width = piece.shape()[1];
  const std::int64_t size = size_of(piece.dtype());
  const HostArray block(piece.dtype(), {block_side, block_side});
  for (int top = 0; top < height; top += block_side) {
    for (int left = 0; left < width; left += block_side) {
      for (std::int64_t y = 0; y < std::min(block_side, height - top); ++y) {
        std::copy_n(&piece.bytes()[((top + y) * width + left) * size], std::min(block_side, width - left) * size,
                    &block.bytes()[y * block_side * size]);
      }
      if (const CPLErr status =
              band.WriteBlock((corner[1] + left) / block_side, (corner[0] + top) / block_side, block.bytes().data()))
        return status;
    }
  }
  return CE_None;
}

void write_piece(GDALDataset& file, const HostArray& piece, std::array<int, 2> corner) {
  const int height = piece.shape()[0], width = piece.shape()[1], bands = file.GetRasterCount();
  const auto fits = [](int first, int length, int whole) {
    return first % block_side == 0 && (length % block_side == 0 || first + length == whole);
  };
  const std::int64_t size = size_of(piece.dtype());
  const CPLErr status =
      bands == 1 && fits(corner[0], height, file.GetRasterYSize()) && fits(corner[1], width, file.GetRasterXSize())
          ? write_blocks(*file.GetRasterBand(1), piece, corner)
          : file.RasterIO(GF_Write, corner[1], corner[0], width, height, piece.bytes().data(), width, height,
                          type_of(piece.dtype()), bands, nullptr, size * bands, size * bands * width, size, nullptr);
  if (status != CE_None) fail("{}", CPLGetLastErrorMsg());
}

/// Pieces come row by row, so a piece completes the blocks whose last pixel it has. They need not wait in the cache.
void flush_blocks(GDALDataset& file, std::array<int, 2> corner, std::array<int, 2> end) {
  for (int row = corner[0] / block_side; row < end[0] / block_side; ++row) {
    for (int column = corner[1] / block_side; column < end[1] / block_side; ++column) {
      for (GDALRasterBand* band : file.GetBands()) band->FlushBlock(column, row);
    }
  }
}

/// The means of 2 x 2 pixels, of those that have a value.
HostArray halved(const HostArray& piece, double nodata) {
  const int height = piece.shape()[0], width = piece.shape()[1],
            bands = piece.spec().rank() == 3 ? piece.shape()[2] : 1;
  HostArray half(piece.dtype(), {(height + 1) / 2, (width + 1) / 2, bands});
  visit(piece.dtype(), [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      T* to = half.values<T>().data();
      for (std::int64_t y = 0; y < height; y += 2) {
        const T *upper = &piece.values<T>()[y * width * bands], *lower = upper + (y + 1 < height ? width * bands : 0);
        for (int x = 0; x < width; x += 2) {
          for (int i = x * bands, next = x + 1 < width ? bands : 0; i < (x + 1) * bands; ++i) {
            double sum = 0, count = 0;
            for (const double value :
                 std::array<double, 4>{1.0 * upper[i], 1.0 * upper[i + next], 1.0 * lower[i], 1.0 * lower[i + next]}) {
              if (!std::isnan(value) && value != nodata) sum += value, ++count;
            }
            *to++ = static_cast<T>(count == 0 ? nodata : sum / count + (std::is_integral_v<T> ? 0.5 : 0));
          }
        }
      }
    }
  });
  return half;
}

/// Empty ones, down to one block. The pieces fill them, which spares reading the file again.
void add_overviews(GDALDataset& file) {
  std::vector<int> factors;
  for (int factor = 2; std::max(file.GetRasterXSize(), file.GetRasterYSize()) > block_side * factor / 2; factor *= 2)
    factors.push_back(factor);
  CPLSetThreadLocalConfigOption("GDAL_TIFF_OVR_BLOCKSIZE", "256");
  const int count = static_cast<int>(factors.size());
  if (count > 0 && GDALBuildOverviews(&file, "NONE", count, factors.data(), 0, nullptr, nullptr, nullptr) != CE_None)
    fail("cannot add overviews to {}: {}", file.GetDescription(), CPLGetLastErrorMsg());
}

}  // namespace

TiffSink create_tiff(const Path& path, const ArraySpec& spec, const Header& header) {
  const Scope scope;
  // Older GDAL lacks signed bytes and 64-bit integers.
  const DType dtype = type_of(spec.dtype) != GDT_Unknown ? spec.dtype
                      : spec.dtype == DType::int8        ? DType::int16
                                                         : DType::float64;
  const int bands = spec.rank() == 3 ? spec.shape[2] : 1;
  // Light compression on all cores costs less time than the writing that it saves.
  const std::array<const char*, 7> options{"ALPHA=UNSPECIFIED",    "TILED=YES",       "COMPRESS=DEFLATE", "ZLEVEL=1",
                                           "NUM_THREADS=ALL_CPUS", "BIGTIFF=IF_SAFER"};
  std::shared_ptr<GDALDataset> file(
      GetGDALDriverManager()->GetDriverByName("GTiff")->Create(path.c_str(), spec.shape[1], spec.shape[0], bands,
                                                               type_of(dtype), const_cast<char**>(options.data())),
      [](GDALDataset* opened) {
        const CPLErrorHandlerPusher quiet(CPLQuietErrorHandler);
        GDALClose(opened);
      });
  if (!file) fail("{}", CPLGetLastErrorMsg());
  if (auto place = Georeference::of(header)) {
    file->SetGeoTransform(place->transform.data());
    const OGRSpatialReference reference = place->crs.empty() ? OGRSpatialReference() : reference_of(place->crs);
    if (!reference.IsEmpty()) file->SetSpatialRef(&reference);
  }
  if (find_card(header, "VERTICAL")) file->SetMetadataItem("VERTICAL_DATUM", header_text(header, "VERTICAL").c_str());
  const auto stated = header_number(header, {"NODATA", "NODATA1"}),
             nodata = is_integer(dtype) ? stated : stated.value_or(NAN);
  for (int band = 1; nodata && band <= bands; ++band) file->GetRasterBand(band)->SetNoDataValue(*nodata);
  if (const auto classes = header_number(header, {"CLASSES"});
      classes && bands == 1 && (dtype == DType::uint8 || dtype == DType::uint16))
    add_legend(*file->GetRasterBand(1), static_cast<int>(*classes), header);
  if (find_card(header, "OVERVIEW") && nodata) add_overviews(*file);
  Scope::check();

  return [file = std::make_shared<std::shared_ptr<GDALDataset>>(std::move(file)), dtype, nodata](
             const HostArray& given, std::array<int, 2> corner, const std::vector<std::string>& warnings) {
    const Scope writing;
    if (given.empty()) {
      for (std::size_t i = 0; i < warnings.size(); ++i)
        (*file)->SetMetadataItem(fmt::format("WARNING_{}", i + 1).c_str(), warnings[i].c_str());
      // Closing would compress what is left of the overviews on one thread.
      GDALRasterBand& band = *(*file)->GetRasterBand(1);
      for (int level = 0; level < band.GetOverviewCount(); ++level) band.GetOverview(level)->GetDataset()->FlushCache();
      file->reset();
      return Scope::check();
    }
    HostArray piece = given.converted(dtype);
    write_piece(**file, piece, corner);
    GDALRasterBand& first = *(*file)->GetRasterBand(1);
    for (int level = 0; level < first.GetOverviewCount(); ++level) {
      piece = halved(piece, *nodata), corner = {corner[0] / 2, corner[1] / 2};
      GDALDataset& overview = *first.GetOverview(level)->GetDataset();
      write_piece(overview, piece, corner);
      flush_blocks(overview, corner, {corner[0] + piece.shape()[0], corner[1] + piece.shape()[1]});
    }
  };
}

}  // namespace opticl::io::gdal
