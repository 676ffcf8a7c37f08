// What tifffile, ImageJ and OME record about a TIFF's pages, and what opticl records for them.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <opticl/fail.hpp>
#include <pugixml.hpp>

#include "io/formats/libtiff.hpp"
#include "io/rows.hpp"

namespace opticl::io::tiff {
namespace {

/// 0 for a unit that is not known.
double micrometres_in(const std::string& unit) {
  static const std::map<std::string, double> lengths{{"nm", 1e-3},    {"um", 1},     {"µm", 1},      {"μm", 1},
                                                     {"\\u00B5m", 1}, {"micron", 1}, {"microns", 1}, {"mm", 1e3},
                                                     {"cm", 1e4},     {"m", 1e6}};
  return lengths.contains(unit) ? lengths.at(unit) : 0;
}

double seconds_in(const std::string& unit) {
  static const std::map<std::string, double> times{{"ms", 1e-3}, {"msec", 1e-3}, {"s", 1},
                                                   {"sec", 1},   {"min", 60},    {"h", 3600}};
  return times.contains(unit) ? times.at(unit) : 0;
}

void add_axis(Recorded& recorded, char letter, double length) {
  if (!(length > 1)) return;
  recorded.shape.push_back(checked_shape({static_cast<std::int64_t>(std::min(length, 1e18))})[0]);
  recorded.axes += letter;
}

void add_page_axes(Recorded& recorded, const ArraySpec& page) {
  recorded.shape.insert(recorded.shape.end(), page.shape.begin(), page.shape.end());
  recorded.axes += page.rank() == 3 ? "YXS" : "YX";
}

void record_voxel(Recorded& recorded, const Voxel& voxel) {
  if (voxel.size[0] > 0 && voxel.size[1] > 0 && std::isfinite(voxel.size[0] + voxel.size[1] + voxel.size[2]))
    recorded.metadata.voxel = voxel;
}

/// Only the first axis can have times, and the channels will not be that.
void add_times(Recorded& recorded, double interval) {
  constexpr int most_times = 1 << 24;
  const std::size_t first = recorded.axes.find_first_not_of('C');
  if (!(interval > 0) || recorded.axes[first] != 'T' || recorded.shape[first] > most_times) return;
  for (int frame = 0; frame < recorded.shape[first]; ++frame) recorded.metadata.times.push_back(frame * interval);
}

Recorded recorded_by_imagej(const std::string& description, const ArraySpec& page, Xy resolution, bool wants_series) {
  Header settings;
  for (const std::string_view line : lines_of(description)) {
    if (const auto parts = split(line, "="); parts.size() == 2)
      settings.push_back({std::string(parts[0]), std::string(parts[1])});
  }
  const auto number = [&](const char* key) { return header_number(settings, {key}).value_or(0); };
  Recorded recorded;
  for (const auto& [key, letter] : {std::pair("frames", 'T'), {"slices", 'Z'}, {"channels", 'C'}})
    add_axis(recorded, letter, number(key));
  if (recorded.shape.empty()) add_axis(recorded, 'I', number("images"));
  // tifffile calls the pictures of any stack channels unless it is told their axes.
  const bool is_coloured = header_text(settings, "mode").starts_with("co");
  if (recorded.axes == "C" && !is_coloured && (wants_series || recorded.shape[0] > 4)) recorded.axes = "I";
  add_page_axes(recorded, page);
  const double unit = micrometres_in(header_text(settings, "unit"));
  const double spacing = unit * header_number(settings, {"spacing"}).value_or(number("slices") > 1 ? 1 : 0);
  record_voxel(recorded, {{unit / resolution[0], unit / resolution[1], spacing}, -number("zorigin") * spacing});
  add_times(recorded,
            number("finterval") * (find_card(settings, "tunit") ? seconds_in(header_text(settings, "tunit")) : 1));
  return recorded;
}

Recorded recorded_by_ome(const std::string& description, const ArraySpec& page) {
  pugi::xml_document document;
  document.load_string(description.c_str());
  const pugi::xml_node pixels = document.select_node("//*[local-name()='Pixels']").node();
  const std::string order = pixels.attribute("DimensionOrder").as_string();
  if (!order.starts_with("XY") || order.size() != 5) return {};
  const auto number = [&](const std::string& name) { return pixels.attribute(name.c_str()).as_double(); };
  Recorded recorded{.spans_files = true};
  for (const char letter : {order[4], order[3], order[2]})
    add_axis(recorded, letter,
             number(std::string("Size") + letter) / (letter == 'C' && page.rank() == 3 ? page.shape[2] : 1));
  add_page_axes(recorded, page);
  const auto size = [&](const std::string& name) {
    return number(name) * micrometres_in(pixels.attribute((name + "Unit").c_str()).as_string("um"));
  };
  record_voxel(recorded, {{size("PhysicalSizeX"), size("PhysicalSizeY"), size("PhysicalSizeZ")}});
  add_times(recorded, number("TimeIncrement") * seconds_in(pixels.attribute("TimeIncrementUnit").as_string("s")));
  for (const pugi::xpath_node& channel : pixels.select_nodes("*[local-name()='Channel'][@Name]"))
    recorded.metadata.bands.push_back({channel.node().attribute("Name").as_string()});
  return recorded;
}

Recorded recorded_by_tifffile(const std::string& description) try {
  const auto stated = nlohmann::json::parse(description);
  Recorded recorded{checked_shape(stated.at("shape").get<std::vector<std::int64_t>>()), stated.value("axes", "")};
  const nlohmann::json own = stated.value("opticl", nlohmann::json::object());
  record_voxel(recorded, {own.value("voxel_um", Xyz()), own.value("first_depth_um", 0.0)});
  recorded.metadata.times = own.value("times_s", Numbers());
  for (const std::string& name : own.value("bands", std::vector<std::string>()))
    recorded.metadata.bands.push_back({name});
  return recorded;
} catch (const nlohmann::json::exception&) {
  return {};
}

/// ImageJ takes a voxel's depth and unit from the description, and its width from the resolution.
std::string imagej_description(const Outgoing& data, std::optional<double> interval) {
  const std::optional<Voxel>& voxel = data.metadata.voxel;
  std::string text = "ImageJ=1.11a\n";
  if (data.spec.rank() > 2 + data.colour)
    text += fmt::format("{}={}\n", interval ? "frames" : "slices", data.spec.shape[0]);
  if (interval) text += fmt::format("finterval={}\n", *interval);
  if (voxel) text += "unit=micron\n";
  if (voxel && voxel->size[2] != 0)
    text += fmt::format("spacing={}\nzorigin={}\n", std::abs(voxel->size[2]), -voxel->first_depth / voxel->size[2]);
  text += "loop=false\n";
  if (!data.warnings.empty()) text += "warnings=" + replaced(joined(data.warnings, "; "), "\n", " ") + "\n";
  return text;
}

std::string tifffile_description(const Outgoing& data) {
  const Metadata& metadata = data.metadata;
  nlohmann::json stated{{"shape", data.spec.shape}};
  if (!data.warnings.empty()) stated["warnings"] = data.warnings;
  if (metadata.voxel)
    stated["opticl"] = {{"voxel_um", metadata.voxel->size}, {"first_depth_um", metadata.voxel->first_depth}};
  if (!metadata.times.empty()) stated["opticl"]["times_s"] = metadata.times;
  if (std::ranges::any_of(metadata.bands, [](const Band& band) { return !band.name.empty(); })) {
    for (const Band& band : metadata.bands) stated["opticl"]["bands"].push_back(band.name);
  }
  return stated.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Recorded recorded_in(const std::string& description, const ArraySpec& page, Xy resolution, bool wants_series) {
  if (description.starts_with("ImageJ=")) return recorded_by_imagej(description, page, resolution, wants_series);
  return description.starts_with('<') ? recorded_by_ome(description, page) : recorded_by_tifffile(description);
}

std::string description_of(const Outgoing& data) {
  const ArraySpec& spec = data.spec;
  const Metadata& metadata = data.metadata;
  const bool is_stack = spec.rank() == 3 + data.colour;
  const auto interval =
      is_stack && std::ssize(metadata.times) == spec.shape[0] ? even_step(metadata.times) : std::nullopt;
  const bool is_rgb = data.colour && spec.dtype == DType::uint8 && spec.shape.back() == 3;
  // ImageJ's description has no axis of one, and no room for names or uneven times.
  const bool fits_imagej = (is_stack ? spec.shape[0] > 1 : spec.rank() == 2 + data.colour) &&
                           (!data.colour || is_rgb) && (interval || metadata.times.size() <= 1) &&
                           metadata.band(0).name.empty();
  return fits_imagej && (metadata.voxel || interval) ? imagej_description(data, interval) : tifffile_description(data);
}

}  // namespace opticl::io::tiff
