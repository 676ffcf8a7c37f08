// Points and meshes, as PLY and LAS.
#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>

#include "io/modules.hpp"

namespace opticl::io {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class... Values>
void append(std::string& bytes, Values... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

/// Those of complete_rows, from 0 to 1; or none.
std::vector<float> colours_of(const Output& output) {
  const HostArray given = cloud_of(output).colours;
  if (given.empty()) return {};
  const auto places = output.array.values<float>(), all = given.values<float>();
  std::vector<float> colours;
  float brightest = 0;
  for (std::size_t i = 0; i < std::min(places.size(), all.size()); ++i) {
    if (std::isnan(places[i / 3 * 3] + places[i / 3 * 3 + 1] + places[i / 3 * 3 + 2])) continue;
    brightest = std::max(brightest, colours.emplace_back(all[i] > 0 ? all[i] : 0));
  }
  // Resampled bytes overshoot a little.
  const float white = brightest > 2 && brightest < 320 ? 255 : std::max(brightest, std::numeric_limits<float>::min());
  for (float& colour : colours) colour = std::min(colour / white, 1.0F);
  return colours;
}

/// Those of complete_rows; 0 stands for never classified.
std::vector<std::uint8_t> classes_of(const Output& output) {
  const HostArray given = cloud_of(output).classes;
  const auto places = output.array.values<float>();
  std::vector<std::uint8_t> classes;
  for (std::size_t i = 0; i < places.size() / 3; ++i) {
    if (std::isnan(places[3 * i] + places[3 * i + 1] + places[3 * i + 2])) continue;
    classes.push_back(!given.empty() && i < given.bytes().size() ? given.values<std::uint8_t>()[i] : 0);
  }
  return classes;
}

std::string ply_header(std::int64_t vertices, const std::string& more) {
  return fmt::format(
      "ply\nformat binary_little_endian 1.0\nelement vertex {}\nproperty double x\nproperty double y\nproperty double "
      "z\n{}end_header\n",
      vertices, more);
}

}  // namespace

void write_ply(const Path& path, const Output& output) {
  const HostArray rows = complete_rows(output);
  const auto places = rows.values<double>();
  const std::vector<float> colours = colours_of(output);
  std::string bytes;
  for (std::size_t i = 0; i < places.size(); i += 3) {
    append(bytes, places[i], places[i + 1], places[i + 2]);
    for (std::size_t k = i; k < std::min(i + 3, colours.size()); ++k)
      append(bytes, static_cast<std::uint8_t>(std::lround(255 * colours[k])));
  }
  write_file(path,
             {ply_header(rows.shape()[0],
                         colours.empty() ? "" : "property uchar red\nproperty uchar green\nproperty uchar blue\n"),
              bytes});
}

/// LAS 1.4, with points of format 7.
void write_las(const Path& path, const Output& output) {
  using std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t;
  const HostArray rows = complete_rows(output);
  const auto places = rows.values<double>();
  const std::vector<float> colours = colours_of(output);
  const std::vector<uint8_t> classes = classes_of(output);
  Xyz low{}, high{}, step{};
  for (std::size_t i = 0; i < places.size(); ++i)
    low[i % 3] = i < 3 ? places[i] : std::min(low[i % 3], places[i]),
            high[i % 3] = i < 3 ? places[i] : std::max(high[i % 3], places[i]);
  for (int axis = 0; axis < 3; ++axis)
    step[axis] = std::pow(10, std::max(std::ceil(std::log10((high[axis] - low[axis]) / 2e9)), -4.0));
  const auto text = [](std::string words, std::size_t length) { return words.resize(length), words; };

  std::string system;
  if (const std::string crs = cloud_of(output).crs; !crs.empty()) {
    const std::string wkt = geo().plain_wkt(crs) + '\0';
    system = text("", 2) + text("LASF_Projection", 16);
    append(system, uint16_t{2112}, static_cast<uint16_t>(wkt.size()));
    system += text("", 32) + wkt;
  }
  constexpr uint16_t header_bytes = 375, has_wkt = 16, point_bytes = 36;
  std::string bytes = text("LASF", 6);
  append(bytes, has_wkt, uint64_t{}, uint64_t{}, uint8_t{1}, uint8_t{4});
  bytes += text("OTHER", 32) + text("opticl", 32);
  append(bytes, uint32_t{}, header_bytes, static_cast<uint32_t>(header_bytes + system.size()),
         uint32_t{!system.empty()}, uint8_t{7}, point_bytes);
  bytes += text("", 24);
  append(bytes, step, low, high[0], low[0], high[1], low[1], high[2], low[2], uint64_t{}, uint64_t{}, uint32_t{},
         uint64_t{places.size() / 3}, uint64_t{places.size() / 3});
  bytes = text(bytes, header_bytes) + system;
  for (std::size_t i = 0; i < places.size(); i += 3) {
    for (int axis = 0; axis < 3; ++axis)
      append(bytes, static_cast<std::int32_t>(std::lround((places[i + axis] - low[axis]) / step[axis])));
    constexpr uint8_t only_return = 0x11;
    append(bytes, uint16_t{}, only_return, uint8_t{}, classes[i / 3], std::array<uint8_t, 13>{});
    for (std::size_t k = i; k < i + 3; ++k)
      append(bytes, static_cast<uint16_t>(k < colours.size() ? std::lround(65535 * colours[k]) : 0));
  }
  write_file(path, {bytes});
}

void write_mesh(const Path& path, const Output& output) {
  const Georeference place = output.metadata.place.value_or(Georeference());
  const auto heights = output.array.values<float>();
  const int columns = output.array.shape()[1];
  if (heights.size() > std::numeric_limits<int>::max()) refuse("the limit for a mesh is 2^31 cells");
  std::vector<int> numbers(heights.size(), -1);
  std::string vertices, faces;
  int count = 0;
  for (int i = 0; i < std::ssize(heights); ++i) {
    const auto [row, column] = std::div(i, columns);
    if (!std::isnan(heights[i])) numbers[i] = count++, append(vertices, place.ground(column, row), double{heights[i]});
    if (row == 0 || column == 0) continue;
    // Anticlockwise from above.
    std::vector<int> corners{numbers[i - columns - 1], numbers[i - 1], numbers[i], numbers[i - columns]};
    std::erase(corners, -1);
    for (std::size_t k = 2; k < corners.size(); ++k)
      append(faces, std::uint8_t{3}, corners[0], corners[k - 1], corners[k]);
  }
  write_file(
      path,
      {ply_header(count, fmt::format("element face {}\nproperty list uchar int vertex_indices\n", faces.size() / 13)),
       vertices, faces});
}

}  // namespace opticl::io
