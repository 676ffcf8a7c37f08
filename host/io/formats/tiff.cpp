// What a TIFF file's pages mean together.
#include <cmath>
#include <numbers>
#include <numeric>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

#include "io/formats/libtiff.hpp"
#include "io/modules.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

using tiff::field;
using tiff::Page;
using tiff::Recorded;

/// What the directories say besides their pages.
struct TiffSurvey {
  std::vector<Page> pages;
  std::string description;
  int orientation = 1;
  bool has_gdal_tags = false, has_class_colours = false, masked = false, compact = false, sparse = false;
  Xy resolution{};
  /// Where the first page's values start, and whether they are big-endian.
  std::int64_t first_offset = 0;
  bool swapped = false;
};

bool has_gdal_tags(TIFF* file) {
  // A pixel scale, tie points, a transform, GeoTIFF's keys, GDAL's metadata and nodata, and RPCs.
  constexpr std::array<std::uint32_t, 7> tags{33550, 33922, 34264, 34735, 42112, 42113, 50844};
  for (int i = 0; i < TIFFGetTagListCount(file); ++i) {
    if (std::ranges::count(tags, TIFFGetTagListEntry(file, i))) return true;
  }
  return false;
}

bool has_class_colours(TIFF* file) {
  std::array<std::uint16_t*, 3> table{};
  if (!TIFFGetField(file, TIFFTAG_COLORMAP, &table[0], &table[1], &table[2])) return false;
  return std::ranges::all_of(std::array{0, 1, 2},
                             [&](int i) { return table[i][0] == 0 && table[i][1] >> 8 == class_colour(1)[i]; });
}

TiffSurvey survey_tiff(const Path& path) {
  const tiff::Handle owner = tiff::open(path, "rm");
  TIFF* const file = owner.get();
  if (!file) tiff::refuse_damaged();
  TiffSurvey found{{},
                   field<const char*>(file, TIFFTAG_IMAGEDESCRIPTION, ""),
                   field<std::uint16_t>(file, TIFFTAG_ORIENTATION),
                   has_gdal_tags(file),
                   has_class_colours(file)};
  found.resolution = {field<float>(file, TIFFTAG_XRESOLUTION, 1), field<float>(file, TIFFTAG_YRESOLUTION, 1)};
  found.first_offset = static_cast<std::int64_t>(TIFFGetStrileOffset(file, 0));
  found.swapped = TIFFIsByteSwapped(file);
  for (;;) {
    const auto role = field<std::uint32_t>(file, TIFFTAG_SUBFILETYPE);
    found.masked |= (role & FILETYPE_MASK) != 0;
    if (!(role & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))) {
      const ArraySpec spec = found.pages.emplace_back(file).spec(), first = found.pages[0].spec();
      if (spec != first)
        refuse("page {} is {}, and page 1 is {}", found.pages.size(), to_string(spec), to_string(first));
      const std::uint32_t blocks = TIFFIsTiled(file) ? TIFFNumberOfTiles(file) : TIFFNumberOfStrips(file);
      for (std::uint32_t i = 0; i < blocks && !found.sparse; ++i) found.sparse = TIFFGetStrileOffset(file, i) == 0;
      found.compact |=
          found.pages.back().rendered || field<std::uint16_t>(file, TIFFTAG_COMPRESSION) != COMPRESSION_NONE;
    }
    if (TIFFLastDirectory(file)) break;
    if (!TIFFReadDirectory(file)) tiff::refuse_damaged();
  }
  if (found.pages.empty()) refuse("it holds only thumbnails");
  return found;
}

/// GDAL and tifffile call any fourth band alpha, infrared too. Real alpha is mostly clear or opaque.
bool looks_like_alpha(const Path& path, const Page& page) {
  constexpr int sampled_rows = 8;
  const double opaque = is_integer(page.spec().dtype) ? std::ldexp(1, page.bits) - 1 : 1;
  std::atomic<std::int64_t> lead = 0;
  tiff::Handles handles(path);
  parallel_for(std::min(sampled_rows, page.height), [&](std::size_t i) {
    const HostArray row(page.spec().dtype, {page.width, page.samples});
    page.read(handles,
              static_cast<int>((2 * i + 1) * page.height / (std::size_t{2} * std::min(sampled_rows, page.height))), 1,
              row.bytes().data());
    const HostArray wide = row.converted(DType::float64);
    for (auto rest = wide.values<double>(); !rest.empty(); rest = rest.subspan(page.samples))
      lead += rest[page.samples - 1] == opaque || rest[page.samples - 1] == 255 ? 1
              : rest[page.samples - 1] == 0                                     ? 0
                                                                                : -1;
  });
  return lead >= 0;
}

/// All pages as (pages, H, W[, samples]), or the only one as it is. They are decoded on all cores.
Stored stored_pages(const Path& path, const std::vector<Page>& pages, const Shape& leading) {
  const ArraySpec each = pages[0].spec();
  Stored stored{each, nullptr, true, each.rank() == 3};
  stored.spec.shape.insert(stored.spec.shape.begin(), leading.begin(), leading.end());
  const std::int64_t height = each.shape[0], row_bytes = each.bytes() / height,
                     slice_rows = stored.spec.bytes() / stored.spec.shape[0] / row_bytes;
  stored.read = [=, handles = std::make_shared<tiff::Handles>(path)](int first, const HostArray& slices) {
    // Rows are counted through all pages. A task has whole blocks of one page, of about a mebibyte.
    const std::int64_t start = first * slice_rows, end = start + slices.spec().bytes() / row_bytes;
    std::vector<std::int64_t> cuts{start};
    while (cuts.back() < end) {
      const std::int64_t row = cuts.back() % height,
                         step = round_up(divide_up(1 << 20, row_bytes), pages[cuts.back() / height].block_rows);
      cuts.push_back(std::min(end, cuts.back() - row + std::min(row - row % step + step, height)));
    }
    parallel_for(cuts.size() - 1, [&](std::size_t i) {
      pages[cuts[i] / height].read(*handles, static_cast<int>(cuts[i] % height),
                                   static_cast<int>(cuts[i + 1] - cuts[i]),
                                   &slices.bytes()[(cuts[i] - start) * row_bytes]);
    });
  };
  return stored;
}

/// The pages as the record counts them. Past 4 GB ImageJ writes one directory, and lets the other pages follow its own.
Stored pages_as_recorded(const OpenFile& file, const TiffSurvey& found, const Shape& leading) {
  const Page& page = found.pages[0];
  const std::int64_t promised = leading.empty() ? 1 : ArraySpec{{}, leading}.count();
  if (promised <= std::ssize(found.pages)) return stored_pages(file->path(), found.pages, leading);
  if (found.pages.size() > 1 || found.compact || found.sparse || page.tiled || page.planar)
    refuse("the file is truncated: it promises {} pages, and has {}", promised, found.pages.size());
  ArraySpec spec = page.spec();
  spec.shape.insert(spec.shape.begin(), leading.begin(), leading.end());
  Stored stored = open_plain(file, found.first_offset, spec, found.swapped);
  stored.colour = page.spec().rank() == 3;
  return stored;
}

/// For a record whose last axes are not those of a page.
Stored pages_as_found(const Path& path, const std::vector<Page>& pages, const Shape& recorded) {
  const auto count = static_cast<int>(pages.size());
  Stored stored = stored_pages(path, pages, count == 1 ? Shape{} : Shape{count});
  if (ArraySpec{{}, recorded}.count() != stored.spec.count() || pages[0].planar) return stored;
  // tifffile drops a last axis of one.
  Stored reshaped = rearranged(stored, recorded, std::identity());
  reshaped.colour = recorded.size() > 2 && recorded.back() == 1;
  return reshaped;
}

bool ends_with(const Shape& shape, const Shape& tail) {
  return shape.size() >= tail.size() && std::equal(tail.rbegin(), tail.rend(), shape.rbegin());
}

/// tifffile stores any stack of three or four as planes of colour. Three of up to 16 bits are likely to be colour,
/// unless a series is wanted.
bool planes_are_frames(const Page& page, const Recorded& recorded, bool wants_series) {
  if (!recorded.axes.empty()) return recorded.axes.find_first_of("CS") != recorded.shape.size() - 3;
  return page.samples != 3 || page.bits > 16 || (wants_series && recorded.shape.size() == 3);
}

/// Follows the record where it fits the pages. An axis that it calls channels comes last.
Stored shaped(const OpenFile& file, const TiffSurvey& found, const Recorded& recorded, bool wants_series) {
  const Page& page = found.pages[0];
  const ArraySpec each = page.spec();
  const std::int64_t held = std::ssize(found.pages) * each.count();
  const std::int64_t promised = ArraySpec{{}, recorded.shape}.count();
  const bool in_planes =
      page.planar && !page.rendered && ends_with(recorded.shape, {page.samples, page.height, page.width});
  const bool counts_fit = promised == held || (promised > held && !recorded.spans_files);
  if (!counts_fit || (!in_planes && !ends_with(recorded.shape, each.shape)))
    return pages_as_found(file->path(), found.pages, recorded.shape);
  const Stored stored = pages_as_recorded(file, found, {recorded.shape.begin(), recorded.shape.end() - each.rank()});
  std::vector<int> axes(recorded.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  const std::size_t channels =
      recorded.axes.size() == axes.size() ? recorded.axes.find_first_of("CS") : std::string::npos;
  const bool stack = in_planes && planes_are_frames(page, recorded, wants_series);
  if (stack) std::rotate(axes.end() - 3, axes.end() - 1, axes.end());
  if (!stored.colour && channels < axes.size() - 2)
    std::rotate(&axes[channels], &axes[channels + 1], axes.data() + axes.size());
  Stored result = std::ranges::is_sorted(axes) ? stored : transposed(stored, axes);
  if (!std::ranges::is_sorted(axes)) result.colour = !stack;
  return result;
}

/// What the description adds to what GDAL has found.
void add_recorded(const Recorded& recorded, Stored& stored) {
  Metadata& metadata = stored.metadata;
  metadata.voxel = recorded.metadata.voxel;
  const bool is_stack = stored.spec.rank() > 2 + stored.colour;
  if (std::ssize(recorded.metadata.times) == (is_stack ? stored.spec.shape[0] : 1))
    metadata.times = recorded.metadata.times;
  if (metadata.bands.empty() && std::ssize(recorded.metadata.bands) == (stored.colour ? stored.spec.shape.back() : 1))
    metadata.bands = recorded.metadata.bands;
  if (!stored.colour && is_stack && (recorded.shape.empty() || stored.spec.shape.back() > 4))
    metadata.last_axis = LastAxis::columns;
}

/// For masks, and samples of sizes that libtiff leaves packed.
std::optional<Stored> open_unusual(const Path& path, const TiffSurvey& found, bool indices, bool raw) {
  const Page& page = found.pages[0];
  std::error_code ignored;
  if (!found.masked && !exists(Path(path) += ".msk", ignored) && (page.dtype || (!raw && page.rendered))) return {};
  auto stored = geo().open(path, indices ? Palette::indices : Palette::colours);
  if (!stored && !page.dtype)
    refuse("it has {}-bit samples, which cannot be read; save it with 8, 16 or 32 bits", page.bits);
  return stored;
}

}  // namespace

std::array<short, 3> class_colour(int label) {
  const auto level = [&](double third) {
    return static_cast<short>(label ? 140 + 105 * std::cos(2 * std::numbers::pi * (0.618 * label + third / 3)) : 0);
  };
  return {level(1), level(0), level(2)};
}

Stored open_tiff(const OpenFile& file, const ReadOptions& options) {
  const Path& path = file->path();
  TiffSurvey found = survey_tiff(path);
  const Page& page = found.pages[0];
  const bool placed = found.has_gdal_tags || !sidecars_of(path).empty();
  const bool indices = options.palette == Palette::indices ||
                       (options.palette == Palette::automatic && (placed || found.has_class_colours));
  const bool raw = indices && (page.photometric == PHOTOMETRIC_PALETTE || page.bits < 8);
  if (auto stored = open_unusual(path, found, indices, raw)) return *stored;

  const Metadata described = placed ? geo().describe(path) : Metadata();
  for (Page& each : found.pages) {
    each.rendered &= !raw;
    each.fill = described.band(0).nodata.value_or(0);
  }
  const Recorded recorded =
      described.place && found.pages.size() == 1
          ? Recorded()
          : tiff::recorded_in(found.description, page.spec(), found.resolution, options.wants_series);
  Stored stored = shaped(file, found, recorded, options.wants_series);
  if (!found.sparse && (!found.compact || stored.spec.bytes() / best_compression > file->size()))
    file->expect(0, stored.spec);
  stored.alpha =
      stored.colour && page.alpha && stored.spec.shape.back() == page.samples && looks_like_alpha(path, page);
  stored.orientation = found.orientation;
  stored.metadata = described;
  add_recorded(recorded, stored);
  if (!raw) stored.metadata.legend.reset();
  if (raw && found.has_class_colours && !described.legend) stored.metadata.legend = Legend{255};
  return stored;
}

}  // namespace opticl::io
