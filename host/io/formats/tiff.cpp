// What a TIFF file's pages mean together.
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <opticl/parameter.hpp>

#include "io/formats/libtiff.hpp"
#include "io/modules.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

using tiff::field;
using tiff::Page;

/// What the directories say besides their pages.
struct TiffSurvey {
  std::vector<Page> pages;
  std::string description;
  int orientation = 1;
  bool has_gdal_tags = false, has_class_colours = false, masked = false, compact = false, sparse = false;
};

bool has_gdal_tags(TIFF* file) {
  // A pixel scale, tie points, a transform, GeoTIFF's keys, and GDAL's metadata and nodata.
  constexpr std::array<std::uint32_t, 6> tags{33550, 33922, 34264, 34735, 42112, 42113};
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
  parallel_for(std::min(sampled_rows, page.height), [&](std::size_t i) {
    const HostArray row(page.spec().dtype, {page.width, page.samples});
    page.read(path,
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
  stored.read = [=](int first, const HostArray& slices) {
    // Rows are counted through all pages. A task has whole blocks of one page, of about a mebibyte.
    const std::int64_t start = first * slice_rows, end = start + slices.spec().bytes() / row_bytes;
    std::vector<std::int64_t> cuts{start};
    while (cuts.back() < end) {
      const std::int64_t row = cuts.back() % height,
                         step = round_up(divide_up(1 << 20, row_bytes), pages[cuts.back() / height].block_rows);
      cuts.push_back(std::min(end, cuts.back() - row + std::min(row - row % step + step, height)));
    }
    parallel_for(cuts.size() - 1, [&](std::size_t i) {
      pages[cuts[i] / height].read(path, static_cast<int>(cuts[i] % height), static_cast<int>(cuts[i + 1] - cuts[i]),
                                   &slices.bytes()[(cuts[i] - start) * row_bytes]);
    });
  };
  return stored;
}

/// The shape, and a letter for each axis if there are any, that tifffile or ImageJ recorded.
struct Recorded {
  Shape shape;
  std::string axes;
};

Recorded imagej_axes(const std::string& description, const ArraySpec& page) {
  Recorded recorded;
  const auto count_of = [&](const std::string& key) {
    std::int64_t count = 1;
    if (const auto at = description.find("\n" + key + "="); at != description.npos)
      std::from_chars(&description[at + key.size() + 2], description.data() + description.size(), count);
    return checked_shape({count})[0];
  };
  for (const auto& [key, letter] : {std::pair("frames", 'T'), {"slices", 'Z'}, {"channels", 'C'}}) {
    if (count_of(key) > 1) recorded.shape.push_back(count_of(key)), recorded.axes += letter;
  }
  if (recorded.shape.empty() && count_of("images") > 1) recorded = {{count_of("images")}, "I"};
  recorded.shape.insert(recorded.shape.end(), page.shape.begin(), page.shape.end());
  recorded.axes += page.rank() == 3 ? "YXS" : "YX";
  return recorded;
}

Recorded recorded_axes(const std::string& description, const ArraySpec& page) {
  if (description.starts_with("ImageJ=")) return imagej_axes(description, page);
  try {
    const auto stated = nlohmann::json::parse(description);
    return {checked_shape(stated.at("shape").get<std::vector<std::int64_t>>()), stated.value("axes", "")};
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

/// Follows the record where it fits the pages. An axis that it calls channels comes last.
Stored shaped(const Path& path, const std::vector<Page>& pages, const Recorded& recorded) {
  const Page& page = pages[0];
  const ArraySpec each = page.spec();
  const auto count = static_cast<int>(pages.size()), rank = static_cast<int>(recorded.shape.size());
  const std::int64_t promised = ArraySpec{{}, recorded.shape}.count();
  if (promised % each.count() == 0 && promised / each.count() > count)
    refuse("the file is truncated, or too long for ImageJ's TIFF: it promises {} pages, and has {}",
           promised / each.count(), count);
  const auto ends_with = [&](const Shape& tail) {
    return promised == count * each.count() && rank >= std::ssize(tail) &&
           std::equal(tail.rbegin(), tail.rend(), recorded.shape.rbegin());
  };
  const auto leading = [&] { return Shape(recorded.shape.begin(), recorded.shape.end() - each.rank()); };
  const bool in_planes = page.planar && !page.rendered && ends_with({page.samples, page.height, page.width});
  if (!in_planes && !ends_with(each.shape)) {
    Stored stored = stored_pages(path, pages, count == 1 ? Shape{} : Shape{count});
    // tifffile drops a last axis of one.
    if (promised != count * each.count() || page.planar) return stored;
    Stored reshaped = rearranged(stored, recorded.shape, std::identity());
    reshaped.colour = rank > 2 && recorded.shape.back() == 1;
    return reshaped;
  }
  Stored stored = stored_pages(path, pages, leading());
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  const auto channels =
      static_cast<int>(std::ssize(recorded.axes) == rank ? recorded.axes.find_first_of("CS") : std::string::npos);
  // tifffile stores any stack of three or four as planes of colour. Three of up to 16 bits are likely to be that.
  const bool stack =
      in_planes && channels != rank - 3 && (!recorded.axes.empty() || page.samples != 3 || page.bits > 16);
  if (stack) std::rotate(axes.end() - 3, axes.end() - 1, axes.end());
  if (!stored.colour && channels >= 0 && channels < rank - 2)
    std::rotate(axes.begin() + channels, axes.begin() + channels + 1, axes.end());
  if (std::ranges::is_sorted(axes)) return stored;
  stored = transposed(stored, axes);
  stored.colour = !stack;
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
  const bool placed = OPTICL_WITH_GDAL && (found.has_gdal_tags || has_georeference_beside(path));
  const bool indices = options.palette == Palette::indices ||
                       (options.palette == Palette::automatic && (placed || found.has_class_colours));
  const bool raw = indices && (page.photometric == PHOTOMETRIC_PALETTE || page.bits < 8);
  std::error_code ignored;
  if (found.masked || exists(Path(path) += ".msk", ignored) || (!page.dtype && (raw || !page.rendered))) {
    if (auto stored = OPTICL_WITH_GDAL ? geo().open(path, indices ? Palette::indices : Palette::colours) : std::nullopt)
      return *stored;
    if (!page.dtype) refuse("it has {}-bit samples, which need GDAL; save it with 8, 16 or 32 bits", page.bits);
  }

  const Header place = placed ? geo().describe(path) : Header();
  for (Page& each : found.pages) each.rendered &= !raw, each.fill = header_number(place, {"NODATA1"}).value_or(0);
  const Recorded recorded =
      Georeference::of(place) && found.pages.size() == 1 ? Recorded() : recorded_axes(found.description, page.spec());
  Stored stored = shaped(path, found.pages, recorded);
  if (!found.sparse && (!found.compact || stored.spec.bytes() / best_compression > file->size()))
    file->expect(0, stored.spec);
  stored.alpha =
      stored.colour && page.alpha && stored.spec.shape.back() == page.samples && looks_like_alpha(path, page);
  stored.orientation = found.orientation, stored.header = place;
  if (!stored.colour && stored.spec.rank() > 2 && (recorded.shape.empty() || stored.spec.shape.back() > 4))
    stored.header.push_back(last_axis_card(LastAxis::columns));
  if (raw && page.photometric == PHOTOMETRIC_PALETTE) stored.header.push_back({"PALETTE", true});
  if (raw && found.has_class_colours && !find_card(place, "CLASSES"))
    stored.header.push_back({"CLASSES", std::int64_t{255}});
  return stored;
}

}  // namespace opticl::io
