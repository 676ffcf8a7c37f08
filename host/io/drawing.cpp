#include "io/drawing.hpp"

#include <cmath>
#include <opticl/embedded.hpp>
#include <sstream>

#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

constexpr int letter_width = 10;
constexpr int letter_height = 20;
constexpr std::uint8_t ink = 230;

std::vector<unsigned> table_in(std::string_view file, const std::string& name, int count) {
  const std::string_view text = embedded_file(file);
  std::istringstream words(std::string(text.substr(text.find(name + ":\n") + name.size() + 1)));
  std::vector<unsigned> table(count);
  for (unsigned& value : table) words >> std::hex >> value;
  return table;
}

int channels_of(const HostArray& picture) { return picture.spec().rank() == 3 ? picture.shape()[2] : 1; }

/// Calls `use` with each of `from` pixels that pixel `index` of `to` covers, and its share.
template <class Use>
void for_each_covered(int index, int to, int from, const Use& use) {
  const double scale = 1.0 * from / to;
  const double start = index * scale;
  const double end = std::min(start + scale, 1.0 * from);
  for (int i = static_cast<int>(start); i < end; ++i)
    use(i, (std::min(end, i + 1.0) - std::max(start, 1.0 * i)) / scale);
}

}  // namespace

std::vector<Colour> map_colours(const std::string& map) {
  std::vector<Colour> colours;
  for (const unsigned packed : table_in("colour_maps.txt", map, 256)) {
    const auto byte = [&](int shift) { return static_cast<std::uint8_t>(packed >> shift); };
    colours.push_back({byte(16), byte(8), byte(0)});
  }
  return colours;
}

void paste(const HostArray& picture, const HostArray& canvas, Box box) {
  const std::size_t own = channels_of(picture);
  const std::size_t channels = channels_of(canvas);
  parallel_for(box.height, [&](int y) {
    std::vector<float> row(own * picture.shape()[1]);
    for_each_covered(y, box.height, picture.shape()[0], [&](int source, double share) {
      const std::uint8_t* values = &picture.values<std::uint8_t>()[source * row.size()];
      for (float& sum : row) sum += static_cast<float>(share * *values++);
    });
    std::uint8_t* to = &canvas.slice(box.top + y).values<std::uint8_t>()[box.left * channels];
    for (int x = 0; x < box.width; ++x) {
      for (std::size_t channel = 0; channel < channels; ++channel) {
        double sum = 0.5;
        for_each_covered(x, box.width, picture.shape()[1],
                         [&](int source, double share) { sum += share * row[source * own + channel % own]; });
        *to++ = static_cast<std::uint8_t>(sum);
      }
    }
  });
}

void write_caption(std::string_view text, const HostArray& canvas, Box box) {
  static const std::vector<unsigned> font = table_in("font.txt", "rows", ('~' - ' ' + 1) * letter_height);
  const int advance = box.height * letter_width / letter_height;
  text = text.substr(0, box.width / advance);
  if (text.empty()) return;
  const int count = static_cast<int>(text.size());
  const HostArray letters(DType::uint8, {letter_height, count * letter_width});
  for (int i = 0; std::uint8_t & pixel : letters.values<std::uint8_t>()) {
    const auto [y, x] = std::div(i++, count * letter_width);
    const char letter = text[x / letter_width];
    const unsigned row = font[((letter >= ' ' && letter <= '~' ? letter : '?') - ' ') * letter_height + y];
    pixel = row >> (letter_width - 1 - x % letter_width) & 1 ? ink : 0;
  }
  paste(letters, canvas, {box.left, box.top, count * advance, box.height});
}

HostArray with_channels(const HostArray& picture, int channels) {
  if (channels_of(picture) == channels) return picture;
  Shape shape{picture.shape()[0], picture.shape()[1]};
  if (channels == 3) shape.push_back(3);
  const HostArray from = picture.converted(DType::uint16);
  const HostArray to(DType::uint16, shape);
  const auto values = from.values<std::uint16_t>();
  for (std::size_t i = 0; std::uint16_t & value : to.values<std::uint16_t>()) {
    value = channels == 3 ? values[i / 3]
                          : std::lround(0.299 * values[3 * i] + 0.587 * values[3 * i + 1] + 0.114 * values[3 * i + 2]);
    ++i;
  }
  return to.converted(picture.dtype());
}

}  // namespace opticl::io
