#include "algorithms/lightfield/afst.hpp"

#include <fmt/format.h>

#include <limits>
#include <opticl/discrete_line.hpp>
#include <opticl/integers.hpp>
#include <opticl/text.hpp>

namespace opticl {
namespace {

constexpr int word_bytes = 8;
constexpr int largest_unrolled_block = 7;  // NVIDIA's compiler gives up unrolling at 8
constexpr int most_unrolled_channels = 4;

// These two mirror the kernels' structs.
struct Layout {
  int rows, words, margin_rows, margin_words;
};
struct Merge {
  Layout from, to;
  int from_slopes, to_slopes, blocks_across, channels, row_values;
};

/// The sums of every block of `block` x `block` views along each slope; block 1 is the views themselves.
struct Level {
  LightField field;
  int block = 1;

  bool last() const { return block == field.grid_rows; }
  int slopes() const { return 2 * block - 1; }
  int blocks_across() const { return field.grid_rows / block; }
  int planes() const { return blocks_across() * blocks_across() * slopes(); }
  std::int64_t largest_sum() const { return std::int64_t{block} * block * (field.dtype == DType::uint8 ? 255 : 65535); }

  DType dtype() const {
    if (block == 1 || field.dtype == DType::float32) return field.dtype;
    return largest_sum() <= 65535 ? DType::uint16 : DType::uint32;
  }
  int lanes() const { return word_bytes / static_cast<int>(size_of(dtype())); }

  /// In words of `lanes` values. Rows and margins are whole words of the input, and so of every later type.
  Layout layout(int lanes) const {
    const int step = Level{field}.lanes();
    const int reach = block / 2;
    const int margin = round_up(reach * field.channels, step);
    return {field.height + 2 * reach, (round_up(field.row_values(), step) + 2 * margin) / lanes, reach, margin / lanes};
  }
  ArraySpec spec() const { return {dtype(), {planes(), layout(1).rows, layout(1).words}}; }
};

/// From the views to the whole grid. A line splits by its smallest prime first, so merging starts with the largest.
std::vector<Level> levels_of(const Device& device, const LightField& field) {
  std::vector<int> primes;
  for (int n = field.grid_rows; n > 1; n /= primes.back()) primes.push_back(smallest_prime_factor(n));
  std::vector<Level> levels{{field, 1}};
  do {
    const int widest = device.tuned(levels.size() == 1 ? "afst.first_radix" : "afst.radix", 4);
    int radix = 1;
    for (; !primes.empty() && (radix == 1 || radix * primes.back() <= widest); primes.pop_back())
      radix *= primes.back();
    levels.push_back({field, levels.back().block * radix});
  } while (!primes.empty());
  return levels;
}

bool unrolls_first(const std::vector<Level>& levels) {
  const Level& to = levels.at(1);
  return !to.last() && to.block <= largest_unrolled_block && to.field.channels <= most_unrolled_channels;
}

/// merge_views reads rows of any length, as long as the last of them ends with a word. A CPU is faster with a copy.
bool needs_padding(const Device& device, const std::vector<Level>& levels) {
  const LightField& field = levels[0].field;
  const bool skews = device.tuned("afst.skews", device.info().type == DeviceType::gpu ? 2 : 1) == 2;
  const std::int64_t rows = skews && unrolls_first(levels) ? std::int64_t{field.views()} * field.height : 1;
  return rows * field.row_values() % levels[0].lanes() != 0;
}

/// For each slope, how far each smaller block moves beyond what its own plane has moved it.
std::vector<int> shifts_between(const Level& from, const Level& to) {
  const int radix = to.block / from.block;
  std::vector<int> shifts;
  for (int slope = 1 - to.block; slope < to.block; ++slope) {
    for (int t = 0; t < radix; ++t) {
      shifts.push_back(afst_shift(to.block, slope, t * from.block) - afst_shift(from.block, slope / radix, 0));
    }
  }
  return shifts;
}

/// For each plane and each of `length` places on an axis, how many views along that axis have their sample inside.
HostArray views_seeing(int n, int pixels, int channels, int length) {
  HostArray table(DType::float32, {2 * n - 1, length});
  for (int slope = 1 - n; slope < n; ++slope) {
    const auto counts = table.slice(slope + n - 1).values<float>();
    for (int u = 0; u < n; ++u) {
      const int shift = afst_shift(n, slope, u);
      const int end = std::min(pixels, pixels + shift) * channels;
      for (int i = std::max(0, shift) * channels; i < end; ++i) counts[i] += 1;
    }
  }
  return table;
}

Macros word_macros(const Device& device, const Level& from, const Level& to) {
  const bool narrow = device.tuned("afst.index_bits", 32) <= 32 &&
                      std::max(from.spec().count(), to.spec().count()) <= std::numeric_limits<int>::max();
  return {{"INDEX", narrow ? "int" : "long"},
          {"SOURCE", from.dtype()},
          {"LANES", from.lanes()},
          {"SUM", is_integer(from.dtype()) ? DType::uint32 : DType::float32},
          {"TARGET", to.last() ? DType::float32 : to.dtype()}};
}

Afst::Launch merge_views(const Device& device, const Level& from, const Level& to) {
  Macros macros = word_macros(device, from, to);
  const int row_values = from.field.row_values();
  macros.emplace("WHOLE_WORDS", row_values % from.lanes() == 0 || needs_padding(device, {from, to}));
  macros.insert({{"BLOCK", to.block}, {"CHANNELS", to.field.channels}, {"SHIFTS", shifts_between(from, to)}});
  const Kernel kernel = device.program("lightfield/merge_views.cl", macros)
                            .kernel("merge_views", {device.tuned("afst.views_group", 128)});
  const Layout read = from.layout(from.lanes());
  const Layout written = to.layout(from.lanes());
  const std::int64_t across = to.blocks_across();
  const Extent work =
      costing(40.0 * to.block * to.block * to.slopes(), {std::int64_t{written.rows} * written.words, across * across});
  return [=](Queue& queue, const DeviceArray& source, const DeviceArray& target) {
    queue.launch(kernel, work, source, target, read, written, row_values, static_cast<int>(across));
  };
}

Afst::Launch merge_blocks(const Device& device, const Level& from, const Level& to) {
  const LightField& field = to.field;
  const int radix = to.block / from.block;
  Macros macros = word_macros(device, from, to);
  macros.insert({{"RADIX", radix},
                 {"LAST", to.last()},
                 {"COLUMN_FITS_LANE", from.dtype() == DType::uint16 && from.largest_sum() * radix <= 65535},
                 {"ROUNDED_DIVISION", 1}});
  const int group_words = device.group_size("afst.group_words", 32);
  macros.emplace("GROUP_WORDS", group_words);
  macros.emplace("GROUP_ROWS",
                 std::min(device.group_size("afst.group_rows", 4), device.info().max_group_size / group_words));
  const Kernel kernel = device.program("lightfield/merge_blocks.cl", macros).kernel("merge_blocks");

  const int lanes = from.lanes();
  const Layout written = to.last() ? Layout{field.height, divide_up(field.row_values(), lanes)} : to.layout(lanes);
  const Merge merge{from.layout(lanes), written,        from.slopes(),     to.slopes(),
                    to.blocks_across(), field.channels, field.row_values()};
  const DeviceArray shifts = device.put(HostArray::of(shifts_between(from, to)));
  DeviceArray seen_along_x;
  DeviceArray seen_along_y;
  if (to.last()) {
    seen_along_x = device.put(views_seeing(to.block, field.width, field.channels, written.words * lanes));
    seen_along_y = device.put(views_seeing(to.block, field.height, 1, field.height));
  }
  const Extent work = costing(70.0 * radix * radix, {written.words, written.rows, to.planes()});
  return [=](Queue& queue, const DeviceArray& source, const DeviceArray& target) {
    queue.launch(kernel, work, source, target, shifts, seen_along_x, seen_along_y, merge);
  };
}

constexpr int line_group = 128;

int line_lanes(const LightField& field) { return field.dtype == DType::uint8 ? 4 : 1; }
/// In values, rounded up to whole words of bytes.
int line_reach(const LightField& field) { return round_up(field.grid_rows / 2 * field.channels, 4); }

/// The grids of plenoptic cameras and gantries that have no small factor. Larger ones would spill their sums.
bool sums_whole_lines(const Device& device, const LightField& field) {
  const int n = field.grid_rows;
  return n >= 5 && n <= 19 && smallest_prime_factor(n) == n && device.info().max_group_size >= line_group &&
         3 * line_reach(field) < line_group * line_lanes(field) && device.tuned("afst.whole_lines", 2) > 1;
}

Afst::Launch sum_lines(const Device& device, const LightField& field) {
  const int n = field.grid_rows, lanes = line_lanes(field);
  std::vector<int> shifts;
  for (int i = 0; i < n * n; ++i) shifts.push_back(afst_shift(n, i / n, i % n));
  std::string code;
  for (int v = 0; v < n; ++v) {
    std::map<int, std::string> by_shift;
    for (int slope = 0; slope < n; ++slope) by_shift[shifts[slope * n + v]] += fmt::format("ADD({})", slope);
    for (const auto& [shift, additions] : by_shift) code += fmt::format("LOAD({}, {}){}", v, shift, additions);
  }
  const bool narrow = device.tuned("afst.index_bits", 32) <= 32 && Level{field}.spec().count() < 1 << 30;
  const Kernel kernel =
      device
          .program("lightfield/sum_lines.cl", {{"N", n},
                                               {"GROUP", line_group},
                                               {"LANES", lanes},
                                               {"REACH", line_reach(field)},
                                               {"ALIGNED", field.row_values() % 4 == 0},
                                               {"SOURCE", field.dtype},
                                               {"SUM", is_integer(field.dtype) ? DType::uint32 : DType::float32},
                                               {"INDEX", narrow ? "int" : "long"},
                                               {"SHIFTS", shifts},
                                               {"ADD_COLUMN", code},
                                               {"ROUNDED_DIVISION", 1}})
          .kernel("sum_lines");
  const DeviceArray seen_along_x = device.put(views_seeing(n, field.width, field.channels, field.row_values())),
                    seen_along_y = device.put(views_seeing(n, field.height, 1, field.height));
  const Extent work = kernel.groups(
      {divide_up(field.row_values(), line_group * lanes - 2 * line_reach(field)), std::int64_t{2} * field.height},
      10.0 * line_group * n * n * n);
  return [=](Queue& queue, const DeviceArray& source, const DeviceArray& target) {
    queue.launch(kernel, work, source, field.height, field.row_values(), field.channels, seen_along_x, seen_along_y,
                 target);
  };
}

}  // namespace

Afst::Afst(const Device& device, const LightField& field) {
  if (sums_whole_lines(device, field)) {
    stages_.push_back({sum_lines(device, field)});
    return;
  }
  const std::vector<Level> levels = levels_of(device, field);
  if (needs_padding(device, levels))
    stages_.push_back(
        {std::bind_front(&RowPadder::enqueue, RowPadder(device, field)), device.allocate(levels[0].spec())});
  for (std::size_t i = 1; i < levels.size(); ++i) {
    const Level& to = levels[i];
    const bool unrolled = i == 1 && unrolls_first(levels);
    stages_.push_back({(unrolled ? merge_views : merge_blocks)(device, levels[i - 1], to),
                       to.last() ? DeviceArray() : device.allocate(to.spec())});
  }
}

void Afst::enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const {
  const DeviceArray* source = &views;
  for (const Stage& stage : stages_) {
    stage.launch(queue, *source, stage.target.empty() ? stack : stage.target);
    source = &stage.target;
  }
}

std::vector<double> Afst::disparities(int views_across) {
  return views_across == 1 ? std::vector{0.0} : Sweep{-1, 1, 2 * views_across - 1}.values();
}

std::vector<std::int64_t> Afst::scratch_bytes(const Device& device, const LightField& field) {
  const std::vector<Level> levels = levels_of(device, field);
  const std::int64_t table_row = field.row_values() + word_bytes + field.height + 2 * field.grid_rows;
  std::vector<std::int64_t> sizes{size_of(DType::float32) * levels.back().slopes() * table_row};
  for (std::size_t i = needs_padding(device, levels) ? 0 : 1; i + 1 < levels.size() && !sums_whole_lines(device, field);
       ++i) {
    sizes.push_back(levels[i].spec().bytes());
  }
  return sizes;
}

}  // namespace opticl
