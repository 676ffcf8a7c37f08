// What a camera records of an exposure, in EXIF and XMP.
#include <fmt/format.h>
#include <libexif/exif-data.h>

#include <chrono>
#include <cmath>
#include <opticl/fail.hpp>
#include <pugixml.hpp>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

using ExifHandle = std::unique_ptr<ExifData, decltype(&exif_data_unref)>;

enum GpsTag { latitude_side = 1, latitude, longitude_side, longitude, altitude_side, altitude, horizontal_error = 31 };

class Tags {
 public:
  explicit Tags(const std::string& start) : exif_(exif_data_new(), exif_data_unref) {
    exif_data_unset_option(exif_.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(exif_.get(), reinterpret_cast<const unsigned char*>(start.data()), start.size());
    if (const std::size_t first = start.find("<x:xmpmeta"); first != start.npos)
      xmp_.load_buffer(&start[first], std::min(start.find("</x:xmpmeta>", first), start.size()) - first);
  }

  std::string text(ExifIfd directory, int tag) const {
    const ExifEntry* found = entry(directory, tag);
    if (!found) return "";
    const std::string_view all(reinterpret_cast<const char*>(found->data), found->size);
    return std::string(trimmed(all.substr(0, all.find('\0'))));
  }

  /// NaN if it is absent.
  double number(ExifIfd directory, int tag, std::size_t index = 0) const {
    const ExifEntry* found = entry(directory, tag);
    const std::size_t size = found ? exif_format_get_size(found->format) : 0;
    if (!found || (index + 1) * size > found->size) return NAN;
    const unsigned char* bytes = found->data + index * size;
    const ExifByteOrder order = exif_data_get_byte_order(exif_.get());
    switch (found->format) {
      case EXIF_FORMAT_BYTE: return *bytes;
      case EXIF_FORMAT_SHORT: return exif_get_short(bytes, order);
      case EXIF_FORMAT_LONG: return exif_get_long(bytes, order);
      case EXIF_FORMAT_RATIONAL: return 1.0 * exif_get_long(bytes, order) / exif_get_long(bytes + 4, order);
      case EXIF_FORMAT_SRATIONAL: return 1.0 * exif_get_slong(bytes, order) / exif_get_slong(bytes + 4, order);
      default: return NAN;
    }
  }

  /// The first of these properties, in any maker's namespace, as an attribute or an element. It may be a fraction.
  double property(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      const std::string value =
          pugi::xpath_query(fmt::format("string((//@*|//*)[local-name()='{}'])", name).c_str()).evaluate_string(xmp_);
      try {
        const auto parts = split(trimmed(value), "/");
        if (!value.empty()) return parsed<double>(parts[0]) / (parts.size() > 1 ? parsed<double>(parts[1]) : 1);
      } catch (const InputError&) {
        continue;
      }
    }
    return NAN;
  }

 private:
  const ExifEntry* entry(ExifIfd directory, int tag) const {
    const ExifEntry* found = exif_content_get_entry(exif_->ifd[directory], static_cast<ExifTag>(tag));
    return found && found->data ? found : nullptr;
  }

  ExifHandle exif_;
  pugi::xml_document xmp_;
};

double degrees_in(const Tags& tags, GpsTag tag, const char* negative) {
  const auto part = [&](int index) { return tags.number(EXIF_IFD_GPS, tag, index); };
  const double degrees = part(0) + part(1) / 60 + (std::isfinite(part(2)) ? part(2) / 3600 : 0);
  return tags.text(EXIF_IFD_GPS, tag - 1) == negative ? -degrees : degrees;
}

std::optional<Geotag> geotag_in(const Tags& tags) {
  const double height = tags.number(EXIF_IFD_GPS, altitude) * (tags.number(EXIF_IFD_GPS, altitude_side) == 1 ? -1 : 1);
  Geotag tag{{degrees_in(tags, longitude, "W"), degrees_in(tags, latitude, "S"), height}};
  // An RTK receiver's position has more digits in XMP. DJI misspells the longitude in some models.
  const Xyz precise{tags.property({"GpsLongitude", "GpsLongtitude"}), tags.property({"GpsLatitude"}),
                    tags.property({"AbsoluteAltitude"})};
  if (std::isfinite(precise[0] + precise[1] + precise[2])) tag.place = precise;
  // A receiver without a fix writes zeros.
  if (!(std::abs(tag.place[0]) <= 180 && std::abs(tag.place[1]) <= 90) || (tag.place[0] == 0 && tag.place[1] == 0))
    return {};
  double across = std::fmax(tags.property({"RtkStdLon", "GPSXYAccuracy"}), tags.property({"RtkStdLat"}));
  if (!(across > 0)) across = tags.number(EXIF_IFD_GPS, horizontal_error);
  const double up = tags.property({"RtkStdHgt", "GPSZAccuracy"});
  // Receivers state their precision, and the antenna is not at the lens.
  constexpr double least_error = 0.02;
  if (across > 0 && std::isfinite(across))
    tag.accuracy = {std::max(across, least_error), std::max(up > 0 ? up : 2 * across, least_error)};
  return tag;
}

/// In pixels of a picture that may have been resized or turned since.
double focal_length_in(const Tags& tags, const Shape& size) {
  constexpr double film_diagonal = 43.27;
  const auto number = [&](int tag) { return tags.number(EXIF_IFD_EXIF, tag); };
  const double side = std::max(size[0], size[1]);
  const double aspect = side / std::min(size[0], size[1]);
  // A wide picture is cut from a sensor of 4:3.
  const double diagonal = side * std::hypot(1, aspect > 1.6 ? 0.75 : 1 / aspect);
  const double by_film = number(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM) / film_diagonal * diagonal;
  const double unit = number(EXIF_TAG_FOCAL_PLANE_RESOLUTION_UNIT);
  const double per_mm = number(EXIF_TAG_FOCAL_PLANE_X_RESOLUTION) / (unit == 3   ? 10
                                                                     : unit == 4 ? 1
                                                                     : unit == 5 ? 1e-3
                                                                                 : 25.4);
  const double by_sensor = number(EXIF_TAG_FOCAL_LENGTH) * per_mm * side /
                           std::max(number(EXIF_TAG_PIXEL_X_DIMENSION), number(EXIF_TAG_PIXEL_Y_DIMENSION));
  // Some programs that resize a picture rewrite its dimensions and not its resolution.
  const bool agree = !(by_film > 0) || std::abs(by_sensor / by_film - 1) < 0.1;
  return by_sensor > 0 && agree ? by_sensor : by_film;
}

std::optional<double> seconds_in(const std::string& text) try {
  using namespace std::chrono;
  const auto parts = split(text, ": ");
  if (parts.size() != 6) return {};
  const auto part = [&](int index) { return parsed<int>(parts[index]); };
  const sys_days date = year(part(0)) / part(1) / part(2);
  return duration<double>(date.time_since_epoch() + hours(part(3)) + minutes(part(4)) + seconds(part(5))).count();
} catch (const InputError&) {
  return {};
}

class TagWriter {
 public:
  TagWriter() : exif_(exif_data_new(), exif_data_unref) {}

  void text(ExifIfd directory, int tag, const std::string& value) {
    std::ranges::copy(value, add(directory, tag, EXIF_FORMAT_ASCII, value.size() + 1));
  }
  void whole(ExifIfd directory, int tag, int value) {
    exif_set_long(add(directory, tag, EXIF_FORMAT_LONG, 1), order(), value);
  }
  void fractions(ExifIfd directory, int tag, const Numbers& values) {
    constexpr ExifLong denominator = 100'000;
    unsigned char* bytes = add(directory, tag, EXIF_FORMAT_RATIONAL, values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      exif_set_rational(bytes + 8 * i, order(),
                        {static_cast<ExifLong>(std::llround(values[i] * denominator)), denominator});
  }
  void degrees(GpsTag tag, double value, const char* sides) {
    const double minutes = 60 * std::abs(value);
    text(EXIF_IFD_GPS, tag - 1, {sides[value < 0]});
    fractions(EXIF_IFD_GPS, tag,
              {std::floor(minutes / 60), std::floor(std::fmod(minutes, 60)), 60 * std::fmod(minutes, 1)});
  }

  /// A JPEG's APP1 segment.
  std::string segment() {
    unsigned char* bytes = nullptr;
    unsigned size = 0;
    exif_data_save_data(exif_.get(), &bytes, &size);
    const std::unique_ptr<unsigned char, decltype(&std::free)> owner(bytes, std::free);
    return std::string{'\xff', '\xe1', static_cast<char>((size + 2) >> 8), static_cast<char>(size + 2)} +
           std::string(bytes, bytes + size);
  }

 private:
  ExifByteOrder order() const { return exif_data_get_byte_order(exif_.get()); }

  unsigned char* add(ExifIfd directory, int tag, ExifFormat format, std::size_t count) {
    ExifEntry* entry = exif_entry_new();
    entry->tag = static_cast<ExifTag>(tag);
    entry->format = format;
    entry->components = count;
    entry->size = count * exif_format_get_size(format);
    entry->data = static_cast<unsigned char*>(std::calloc(entry->size, 1));
    unsigned char* bytes = entry->data;
    exif_content_add_entry(exif_->ifd[directory], entry);
    exif_entry_unref(entry);
    return bytes;
  }

  ExifHandle exif_;
};

}  // namespace

Exposure read_exposure(const Path& path, const Shape& size) {
  constexpr std::int64_t tagged_bytes = 1 << 18;
  constexpr Interval plausible_focal_lengths{0.15, 6};
  const Tags tags(InputFile(path).text(0, tagged_bytes));
  const std::string make = tags.text(EXIF_IFD_0, EXIF_TAG_MAKE);
  const std::string model = tags.text(EXIF_IFD_0, EXIF_TAG_MODEL);
  const std::string camera =
      (model.starts_with(make) ? "" : make + " ") + model + " " + tags.text(EXIF_IFD_EXIF, EXIF_TAG_BODY_SERIAL_NUMBER);
  Exposure exposure{.camera = std::string(trimmed(camera)),
                    .seconds = seconds_in(tags.text(EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_ORIGINAL)),
                    .geotag = geotag_in(tags)};
  const double focal_length = focal_length_in(tags, size);
  const double in_sides = focal_length / std::max(size[0], size[1]);
  if (in_sides > plausible_focal_lengths.low && in_sides < plausible_focal_lengths.high)
    exposure.focal_length = focal_length;
  return exposure;
}

std::string with_exposure(const std::string& jpeg, const Exposure& exposure, const Shape& size) {
  constexpr double pixels_per_mm = 100;
  TagWriter tags;
  tags.text(EXIF_IFD_0, EXIF_TAG_MODEL, exposure.camera);
  tags.whole(EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, size[1]);
  tags.whole(EXIF_IFD_EXIF, EXIF_TAG_PIXEL_Y_DIMENSION, size[0]);
  tags.fractions(EXIF_IFD_EXIF, EXIF_TAG_FOCAL_PLANE_X_RESOLUTION, {25.4 * pixels_per_mm});
  if (exposure.focal_length)
    tags.fractions(EXIF_IFD_EXIF, EXIF_TAG_FOCAL_LENGTH, {*exposure.focal_length / pixels_per_mm});
  if (const auto& geotag = exposure.geotag) {
    tags.degrees(longitude, geotag->place[0], "EW");
    tags.degrees(latitude, geotag->place[1], "NS");
    tags.fractions(EXIF_IFD_GPS, altitude, {geotag->place[2]});
  }
  return jpeg.substr(0, 2) + tags.segment() + jpeg.substr(2);
}

}  // namespace opticl::io
