// Lytro's containers (.lfp, .lfr), and its raw files with their metadata beside them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "io/rows.hpp"
#include "io/series.hpp"

namespace opticl::io {
namespace {

using Json = nlohmann::json;

struct Chunk {
  std::int64_t start = 0, size = 0;
};

/// By their names; the table of contents has none.
std::map<std::string, Chunk> chunks_of(const InputFile& file) {
  constexpr std::int64_t alignment = 16, magic = 12, name_length = 45, header = 96;
  std::map<std::string, Chunk> chunks;
  for (std::int64_t at = alignment; at + header <= file.size();) {
    const std::string head = file.text(at, header);
    if (!head.starts_with("\x89LF")) refuse("it is damaged at byte {}", at);
    std::int64_t size = 0;
    for (const char byte : head.substr(magic, 4)) size = size << 8 | static_cast<unsigned char>(byte);
    if (at + header + size > file.size()) refuse("the file is truncated");
    chunks[head[3] == 'M' ? "" : head.substr(magic + 4, name_length)] = {at + header, size};
    at = (at + header + size + alignment - 1) / alignment * alignment;
  }
  return chunks;
}

/// The first object at any depth with both keys; the cameras and their tools nest them differently.
const Json* object_with(const Json& json, const char* first, const char* second, int depth = 0) {
  constexpr int deepest = 16;
  if (json.contains(first) && json.contains(second)) return &json;
  if (!json.is_structured() || depth > deepest) return nullptr;
  for (const Json& child : json) {
    if (const Json* found = object_with(child, first, second, depth + 1)) return found;
  }
  return nullptr;
}

std::string listed(const Numbers& values) { return fmt::format("{}", fmt::join(values, ",")); }

/// What `lenslet` reads.
Header cards_of(const Json& frame) {
  const Json &image = frame.at("image"), &details = image.contains("rawDetails") ? image.at("rawDetails") : image;
  const Json &devices = frame.at("devices"), colour = image.value("color", Json::object());
  const std::map<std::string, std::string> mosaics{{"r", "rggb"}, {"gr", "grbg"}, {"gb", "gbrg"}, {"b", "bggr"}};
  const std::string corner = details.at("mosaic").at("upperLeftPixel");
  if (!mosaics.contains(corner)) refuse("its mosaic starts with '{}', which is no colour", corner);
  Header cards{{"LFBAYER", mosaics.at(corner)},
               {"LFBLACK", details.at("pixelFormat").at("black").at("gr").get<double>()},
               {"LFWHITE", details.at("pixelFormat").at("white").at("gr").get<double>()},
               {"LFGAMMA", colour.value("gamma", 1 / 2.2)}};
  if (const Json gains = colour.value("whiteBalanceGain", Json()); gains.is_object())
    cards.push_back({"LFGAINS", listed({gains.at("r"), gains.at("gr"), gains.at("b")})});
  for (const char* key : {"ccmRgbToSrgbArray", "ccm"}) {
    if (colour.contains(key)) cards.push_back({"LFCCM", listed(colour.at(key))});
  }
  if (const Json lens = devices.value("lens", Json()); lens.contains("zoomStep"))
    cards.push_back({"LFSTEPS", listed({lens.at("zoomStep"), lens.at("focusStep")})});
  if (const Json array = devices.value("mla", Json()); array.is_object()) {
    const double pixel = devices.at("sensor").at("pixelPitch"), pitch = array.at("lensPitch").get<double>() / pixel;
    const Json &scale = array.at("scaleFactor"), &offset = array.at("sensorOffset");
    cards.push_back({"LFARRAY", listed({pitch * scale.at("x").get<double>(), pitch * scale.at("y").get<double>(),
                                        array.at("rotation"), offset.at("x").get<double>() / pixel,
                                        offset.at("y").get<double>() / pixel})});
  }
  return cards;
}

/// Twelve bits have two pixels in three bytes, from the top bit down. Ten have four high bytes, and then the low pairs.
void unpack(std::string_view packed, int bits, std::span<std::uint16_t> pixels) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(packed[at]); };
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const std::size_t group = bits == 10 ? i / 4 * 5 : i / 2 * 3;
    pixels[i] = bits == 10 ? byte(group + i % 4) << 2 | (byte(group + 4) >> 2 * (i % 4) & 3)
                : i % 2    ? (byte(group + 1) & 15) << 8 | byte(group + 2)
                           : byte(group) << 4 | byte(group + 1) >> 4;
  }
}

Stored open_mosaic(const OpenFile& file, Chunk chunk, const Json& metadata) {
  const Json* frame = object_with(metadata, "image", "devices");
  if (!frame) refuse("its metadata describe no raw picture");
  const Json& image = frame->at("image");
  const int bits =
      (image.contains("rawDetails") ? image.at("rawDetails") : image).at("pixelPacking").at("bitsPerPixel");
  Stored stored{{DType::uint16, checked_shape({image.at("height"), image.at("width")})}};
  if (bits != 10 && bits != 12) refuse("it has {} bits to a pixel, and Lytro's cameras have 10 or 12", bits);
  if (stored.spec.count() % 4 != 0 || chunk.size != stored.spec.count() * bits / 8)
    refuse("its raw picture has {} bytes, which are not {} pixels of {} bits", chunk.size, to_string(stored.spec.shape),
           bits);
  stored.metadata.cards = cards_of(*frame);
  stored.metadata.white = header_number(stored.metadata.cards, {"LFWHITE"});
  stored.read = [=](int /*first*/, const HostArray& whole) {
    unpack(file->text(chunk.start, chunk.size), bits, whole.values<std::uint16_t>());
  };
  return stored;
}

/// The JPEGs that Lytro's program refocused, from far to near.
Stored open_refocused(const OpenFile& file, const std::map<std::string, Chunk>& chunks, const Json& pictures) {
  std::multimap<double, Stored, std::greater<>> planes;
  for (const Json& picture : pictures) {
    const Chunk chunk = chunks.at(picture.at("imageRef"));
    planes.emplace(picture.at("lambda"),
                   open_jpeg(std::make_shared<InputFile>(file->path(), file->text(chunk.start, chunk.size))));
  }
  Stored stored = planes.begin()->second;
  if (std::ranges::any_of(planes, [&](const auto& plane) { return plane.second.spec != stored.spec; }))
    refuse("its refocused pictures differ in size");
  stored.spec.shape.insert(stored.spec.shape.begin(), static_cast<int>(planes.size()));
  stored.read = [planes](int /*first*/, const HostArray& whole) {
    int index = 0;
    for (const auto& plane : planes) plane.second.read(0, whole.slice(index++));
  };
  return stored;
}

template <class Action>
Stored with_metadata(const Action& action) try {
  return action();
} catch (const Json::exception& error) {
  refuse("its metadata are damaged: {}", error.what());
} catch (const std::out_of_range&) {
  refuse("it lacks a part that its table of contents names");
}

}  // namespace

Stored open_lytro_container(const OpenFile& file) {
  return with_metadata([&] {
    const auto chunks = chunks_of(*file);
    const auto json_of = [&](const std::string& name) {
      return Json::parse(file->text(chunks.at(name).start, chunks.at(name).size));
    };
    const Json contents = json_of("");
    const Json* frame = object_with(contents, "metadataRef", "imageRef");
    if (frame && chunks.contains(frame->at("imageRef")))
      return open_mosaic(file, chunks.at(frame->at("imageRef")), json_of(frame->at("metadataRef")));
    const Json* stack = object_with(contents, "imageArray", "depthLut");
    if (!stack || stack->at("imageArray").empty()) refuse("it holds neither a raw picture nor refocused JPEGs");
    return open_refocused(file, chunks, stack->at("imageArray"));
  });
}

std::vector<Path> lytro_metadata_of(const Path& raw) {
  if (extension_of(raw) != ".raw") return {};
  for (const char* extension : {".json", ".txt", ".TXT", ".JSON"}) {
    const Path beside = Path(raw).replace_extension(extension);
    if (std::error_code ignored; is_regular_file(beside, ignored) &&
                                 InputFile(beside).text(0, 1 << 20).find("\"pixelPacking\"") != std::string::npos)
      return {beside};
  }
  return {};
}

Stored open_lytro_raw(const OpenFile& file) {
  return with_metadata([&] {
    return open_mosaic(file, {0, file->size()}, Json::parse(read_text(lytro_metadata_of(file->path()).at(0))));
  });
}

std::optional<PictureLibrary> open_lytro_library(const Path& folder) {
  if (!is_folder(folder)) return {};
  PictureLibrary library;
  for (const Path& path : in_natural_order(folder)) {
    const bool is_container = extension_of(path) == ".lfp" || extension_of(path) == ".lfr";
    if (!is_container && lytro_metadata_of(path).empty()) continue;
    const Stored stored = open_stored(path, {});
    library.pictures.push_back(
        {path.filename().string(), stored.spec.shape, stored.metadata.cards, [path] { return read(path).array; }});
    std::ranges::copy(stored.files, std::back_inserter(library.files));
  }
  return library.pictures.empty() ? std::nullopt : std::optional(library);
}

}  // namespace opticl::io
