#include "io/light_field_content.hpp"

#include <cmath>
#include <cstring>
#include <numeric>
#include <opticl/fail.hpp>

#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

constexpr int blocks_a_side = 4, sampled_lines = 128;

/// A row as float32, with the channels added up and missing values as 0.
std::vector<float> grey_row(const HostArray& picture, int y) {
  const HostArray row = picture.slice(y).converted(DType::float32);
  std::vector<float> grey(picture.shape()[1]);
  const std::size_t channels = row.values<float>().size() / grey.size();
  for (std::size_t i = 0; const float value : row.values<float>())
    grey[i++ / channels] += std::isfinite(value) ? value : 0;
  return grey;
}

/// For each block: the energy of the differences between pixels two apart, over that between pixels eight apart.
Numbers sharpness_of(const HostArray& picture) {
  constexpr int near = 2, far = 8;
  const int height = picture.shape()[0], width = picture.shape()[1];
  Numbers fine(std::size_t{blocks_a_side} * blocks_a_side), coarse(fine.size());
  for (int y = 0; y < height; y += height / sampled_lines + 1) {
    const std::vector<float> row = grey_row(picture, y);
    for (int x = 0; x + far < width; ++x) {
      const int block = y * blocks_a_side / height * blocks_a_side + x * blocks_a_side / width;
      fine[block] += std::pow(row[x + near] - row[x], 2);
      coarse[block] += std::pow(row[x + far] - row[x], 2);
    }
  }
  std::ranges::transform(fine, coarse, fine.begin(), std::divides());
  return fine;
}

/// How much the steps between neighbouring pixels vary with their place in a period, as a share of their mean.
double periodicity(const Numbers& steps, int period) {
  Numbers sums(period);
  for (std::size_t i = 0; i + period < steps.size(); ++i) sums[i % period] += steps[i];
  const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / period;
  return (std::ranges::max(sums) - std::ranges::min(sums)) / mean;
}

std::optional<GridSize> lenslet_block_of(const HostArray& picture) {
  constexpr int smallest = 3, largest = 32, fewest_lenslets = 12;
  // JPEG's blocks give less than a third of this.
  constexpr double least_periodicity = 0.6;
  const int height = picture.shape()[0], width = picture.shape()[1];
  Numbers across(width), down(height);
  std::vector<float> above;
  for (int y = 0; y < height; ++y) {
    const std::vector<float> row = grey_row(picture, y);
    for (int x = 0; x + 1 < width; ++x) across[x] += std::abs(row[x + 1] - row[x]);
    for (std::size_t x = 0; x < above.size(); ++x) down[y - 1] += std::abs(row[x] - above[x]);
    above = row;
  }
  std::optional<GridSize> found;
  double best = least_periodicity;
  for (int side = smallest; side <= std::min(largest, std::min(width, height) / fewest_lenslets); ++side) {
    const double score =
        width % side || height % side ? 0 : std::min(periodicity(across, side), periodicity(down, side));
    // A multiple of the period scores a little more by chance, and a part of it far less.
    if (!(score > (found ? 1.3 : 1) * best)) continue;
    found = GridSize{side, side};
    best = score;
  }
  return found;
}

}  // namespace

double sharpness_ratio(const std::vector<SeriesFile>& files, const ReadOptions& options) {
  constexpr std::size_t most_read = 6;
  std::vector<Numbers> pictures(std::min(files.size(), most_read));
  ReadOptions plain = options;
  plain.check_shape = nullptr;
  plain.allocate = nullptr;
  parallel_for(pictures.size(), [&](std::size_t i) {
    const std::size_t index = (2 * i + 1) * files.size() / (2 * pictures.size());
    pictures[i] = sharpness_of(read_frame(files[index].path, plain).array);
  });
  Numbers ratios;
  for (std::size_t block = 0; block < pictures[0].size(); ++block) {
    Numbers values;
    for (const Numbers& picture : pictures) {
      if (std::isnormal(picture[block])) values.push_back(picture[block]);
    }
    if (!values.empty()) ratios.push_back(std::ranges::max(values) / std::ranges::min(values));
  }
  std::ranges::sort(ratios);
  return ratios.empty() ? 1 : ratios[ratios.size() / 2];
}

std::optional<HostArray> views_of_lenslet_blocks(const HostArray& picture, std::optional<GridSize> stated) {
  const std::optional<GridSize> grid = stated ? stated : lenslet_block_of(picture);
  if (!grid) return {};
  Shape shape = picture.shape();
  if (shape[0] % grid->rows != 0 || shape[1] % grid->columns != 0)
    refuse("its {} x {} pixels are no whole lenslets of `views` {}", shape[1], shape[0], to_string(*grid));
  const int height = shape[0] /= grid->rows, width = shape[1] /= grid->columns;
  shape.insert(shape.begin(), {grid->rows, grid->columns});
  HostArray views(picture.dtype(), shape);
  const std::size_t pixel = picture.bytes().size() / picture.shape()[0] / picture.shape()[1];
  parallel_for(std::size_t{1} * grid->rows * grid->columns, [&](std::size_t view) {
    const auto [v, u] = std::div(static_cast<int>(view), grid->columns);
    std::byte* to = views.slice(v).slice(u).bytes().data();
    for (int y = 0; y < height; ++y) {
      const auto row = picture.slice(y * grid->rows + v).bytes();
      for (int x = 0; x < width; ++x)
        to = std::copy_n(&row[(std::size_t{1} * x * grid->columns + u) * pixel], pixel, to);
    }
  });
  return views;
}

}  // namespace opticl::io
