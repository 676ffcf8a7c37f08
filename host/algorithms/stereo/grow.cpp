#include <cmath>
#include <numeric>
#include <opticl/integers.hpp>
#include <utility>

#include "algorithms/common/records.hpp"
#include "algorithms/stereo/levels.hpp"
#include "algorithms/stereo/speckles.hpp"

namespace opticl::stereo {
namespace {

constexpr int waves_per_look = 32;
constexpr int seeds_across = 12;

struct PixelGrid {
  int count() const { return columns * rows; }
  int columns, rows, step, border;
  Levels::Size left, right;
};

struct PlantedSeed {
  int cell, x, y, unused;
};

PixelGrid grid_of(const Levels& left, const Levels& right, const MatcherOptions& options) {
  const int border = divide_up(options.border, options.downsample);
  const auto cells = [&](int length) { return (length - 2 * border - options.template_size) / options.step + 1; };
  return {cells(left.size().width), cells(left.size().height), options.step, border, left.size(), right.size()};
}

std::vector<PlantedSeed> planted(const std::vector<Seed>& seeds, const PixelGrid& grid, const MatcherOptions& options) {
  std::map<int, PlantedSeed> by_cell;
  for (const auto& [left, right] : seeds) {
    const auto cell_along = [&](double pixel, int count) {
      const double cell = ((pixel + 0.5) / options.downsample - options.template_size / 2.0 - grid.border) / grid.step;
      return static_cast<int>(std::lround(std::clamp(cell, 0.0, count - 1.0)));
    };
    const auto offset = [&](double pixels) {
      return static_cast<int>(std::lround(std::clamp(pixels / options.downsample, -1e5, 1e5)));
    };
    const int cell = cell_along(left[1], grid.rows) * grid.columns + cell_along(left[0], grid.columns);
    by_cell[cell] = {cell, offset(right[0] - left[0]), offset(right[1] - left[1]), 0};
  }
  std::vector<PlantedSeed> list;
  for (const auto& each : by_cell) list.push_back(each.second);
  return list;
}

class Grow : public Matcher {
 public:
  Grow(const Device& device, const MatchJob& job, const MatcherOptions& options)
      : options_(options),
        shape_(job.left),
        left_(device, job.left, options.downsample),
        right_(device, job.right, options.downsample),
        grid_(grid_of(left_, right_, options)),
        tolerance_(1 + options.step / 2.0F),
        speckles_(device, grid_.columns, grid_.rows, divide_up(4 * options.speckle, options.step * options.step),
                  tolerance_),
        groups_(wave_groups(device)),
        across_(std::min(seeds_across, grid_.columns)),
        sought_(job.rise < 0 ? 0 : across_ * std::min(seeds_across, grid_.rows)),
        reach_{-job.highest / options.downsample, -job.rise / options.downsample, -job.lowest / options.downsample,
               job.rise / options.downsample} {
    const auto padded = [](const Levels::Size& size) { return size.pitch * size.height; };
    row_sums_ = device.allocate(DType::uint64, {std::max(padded(grid_.left), padded(grid_.right))});
    left_patches_ = device.allocate(DType::uint64, {padded(grid_.left)});
    right_patches_ = device.allocate(DType::uint64, {padded(grid_.right)});
    cells_ = device.allocate(DType::int32, {grid_.count(), 6});
    listed_ = device.allocate(DType::int32, {grid_.count()});
    lists_ = device.allocate(DType::int32, {2, grid_.count()});
    counts_ = device.allocate(DType::int32, {3});
    disparities_ = device.allocate(DType::float32, {grid_.count()});
    others_ = device.allocate(DType::float32, {grid_.count(), 2});
    if (sought_ > 0) found_ = allocate_records<PlantedSeed>(device, sought_);
    if (!job.seeds.empty()) given_ = put_records(device, planted(job.seeds, grid_, options));
    for (HostArray& look : looks_) look = device.pinned(counts_.spec());

    const auto program = [&](const char* file, const char* group) {
      return device.program(file, {{"SIDE", options.template_size},
                                   {"GROUP", device.group_size(group)},
                                   {"RUN", device.tuned("grow.run", 4) < 16 ? 4 : 16},
                                   {"LEAST_SQUARES", int{options.least_squares}}});
    };
    const Program grow = program("stereo/grow.cl", "grow.group"), refine = program("stereo/refine.cl", "grow.group");
    for (const char* name : {"sum_rows", "measure_patches"}) kernels_[name] = grow.kernel(name, {64, 4});
    for (const char* name : {"clear_cells", "plant_seeds", "grow_wave"}) kernels_[name] = grow.kernel(name);
    kernels_["refine_cells"] = refine.kernel("refine_cells");
    kernels_["spread_cells"] = refine.kernel("spread_cells", {64, 4});
    if (sought_ > 0) kernels_["find_seeds"] = program("stereo/seeds.cl", "stereo.group").kernel("find_seeds");
  }

  void enqueue(Queue& queue, const DeviceArray& left, const DeviceArray& right, const Matches& matches) override {
    prepare(queue, left, left_, left_patches_);
    prepare(queue, right, right_, right_patches_);
    queue.launch(kernels_["clear_cells"], {std::max(grid_.count(), 3)}, grid_, cells_, listed_, counts_);
    if (sought_ > 0) {
      const Kernel& find = kernels_["find_seeds"];
      const double places =
          std::min(reach_[2] - reach_[0] + 1.0, 1.0 * grid_.right.width) * (reach_[3] - reach_[1] + 1);
      queue.launch(find, find.groups({sought_}, 4 * places * place_cost()), grid_, across_, sought_ / across_, reach_,
                   static_cast<float>(options_.threshold), left_.bytes(), right_.bytes(), left_patches_, right_patches_,
                   found_);
    }
    for (const DeviceArray* seeds : {&found_, &given_}) {
      if (!seeds->empty())
        queue.launch(kernels_["plant_seeds"], {seeds->shape()[0]}, grid_, *seeds, seeds->shape()[0], cells_, listed_,
                     lists_, counts_);
    }
    grow(queue);
    queue.launch(kernels_["refine_cells"],
                 costing(template_pixels() * (options_.least_squares ? 3000 : 200), {grid_.count()}), grid_, cells_,
                 left_.bytes(), right_.bytes(), left_patches_, right_patches_, disparities_, others_);
    speckles_.enqueue(queue, disparities_);
    queue.launch(kernels_["spread_cells"], {shape_.width, shape_.height}, grid_, disparities_, others_, tolerance_,
                 options_.downsample, shape_.width, shape_.height, matches.disparity, matches.confidence,
                 matches.parallax);
  }

 private:
  double template_pixels() const { return options_.template_size * options_.template_size; }
  double place_cost() const { return 50 + 3 * template_pixels(); }
  double cell_cost() const { return 1e5 + place_cost() * options_.window * (options_.window + 16); }

  /// Enough to fill the device, and to fill it with each piece if a wave through every cell had to be divided. Groups
  /// beyond one for each cell would be idle.
  int wave_groups(const Device& device) const {
    const double pieces = std::ceil(cell_cost() * grid_.count() / device.info().max_launch_operations);
    const double filling = pieces * device.info().compute_units * device.tuned("grow.groups_per_unit", 8);
    return static_cast<int>(std::min<double>(filling, grid_.count()));
  }

  void prepare(Queue& queue, const DeviceArray& picture, const Levels& levels, const DeviceArray& patches) {
    const Levels::Size size = levels.size();
    levels.make_grey(queue, picture);
    levels.make_bytes(queue, left_);
    queue.launch(kernels_["sum_rows"], {size.width, size.height}, levels.bytes(), size, row_sums_);
    queue.launch(kernels_["measure_patches"], {size.pitch, size.height}, row_sums_, size, patches);
  }

  /// The host looks at the counts of the batch before the one that is running, so the device never waits for it.
  void grow(Queue& queue) {
    const Kernel& kernel = kernels_["grow_wave"];
    const int threshold = static_cast<int>(options_.threshold * 65536);
    Event earlier;
    for (int batch = 0, wave = 0;; ++batch) {
      for (; wave < (batch + 1) * waves_per_look; ++wave) {
        queue.launch(kernel, kernel.groups({groups_}, cell_cost() * divide_up(grid_.count(), groups_)), grid_, groups_,
                     wave, options_.window, threshold, left_.bytes(), right_.bytes(), left_patches_, right_patches_,
                     cells_, listed_, lists_, counts_);
      }
      queue.wait(std::exchange(earlier, queue.download(counts_, looks_[batch % 2])));
      if (batch > 0 && looks_[1 - batch % 2].values<int>()[(wave - waves_per_look) % 3] == 0) return;
    }
  }

  MatcherOptions options_;
  PictureShape shape_;
  Levels left_, right_;
  PixelGrid grid_;
  float tolerance_;
  SpeckleFilter speckles_;
  int groups_, across_, sought_;
  std::array<int, 4> reach_;
  DeviceArray row_sums_, left_patches_, right_patches_, cells_, listed_, lists_, counts_, disparities_, others_, found_,
      given_;
  std::array<HostArray, 2> looks_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace

std::unique_ptr<Matcher> plan_grow(const Device& device, const MatchJob& job, const MatcherOptions& options) {
  for (const PictureShape shape : {PictureShape(job.left), PictureShape(job.right)}) {
    if (std::min(shape.width, shape.height) / options.downsample - 2 * divide_up(options.border, options.downsample) <
        options.template_size) {
      refuse("`template` {}, `border` {} and `downsample` {} leave nothing of {} x {} pixels", options.template_size,
             options.border, options.downsample, shape.width, shape.height);
    }
  }
  return std::make_unique<Grow>(device, job, options);
}

std::vector<int> seed_columns(const std::vector<std::string>& headings) {
  std::vector<int> columns(4, -1);
  for (int column = 0; column < std::ssize(headings); ++column) {
    std::string word = lower_case(split(headings[column], "([")[0]);
    std::erase_if(word, [](char letter) { return letter == '_' || letter == ' ' || letter == '-' || letter == '#'; });
    for (int place = 0; place < 4; ++place) {
      for (const std::string side :
           place < 2 ? std::array{"left", "l", "1", "a"} : std::array{"right", "r", "2", "b"}) {
        for (const std::string axis :
             place % 2 ? std::array{"y", "row", "v", "line"} : std::array{"x", "col", "u", "column"}) {
          if (word == side + axis || word == axis + side) columns[place] = column;
        }
      }
    }
  }
  const auto unknown = std::ranges::count(columns, -1);
  if (unknown == 0) return columns;
  // Four words that name no column are a title.
  if (headings.size() < 8 && (unknown < 4 || headings.size() != 4))
    refuse("its header, {}, does not name left x, left y, right x and right y", joined(headings));
  columns.resize(headings.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

std::vector<Seed> seeds_of(const HostArray& table, std::optional<std::array<int, 2>> keys) {
  std::vector<Seed> seeds;
  if (table.empty()) return seeds;
  const int columns = table.spec().length(-1);
  if (table.spec().rank() != 2 || (columns != 4 && columns < 8))
    refuse("`seeds` needs 4 columns (left x y, right x y) or e-foto's 12, and has {}", columns);
  const HostArray wide = table.converted(DType::float64);
  for (int i = 0; i < table.shape()[0]; ++i) {
    const auto row = wide.slice(i).values<double>();
    const auto pixels = row.subspan(columns == 4 ? 0 : 4);
    const Seed seed{{pixels[0], pixels[1]}, {pixels[2], pixels[3]}};
    if (!keys) keys = {static_cast<int>(row[2]), static_cast<int>(row[3])};
    if (columns == 4 || (row[2] == (*keys)[0] && row[3] == (*keys)[1])) {
      seeds.push_back(seed);
    } else if (row[2] == (*keys)[1] && row[3] == (*keys)[0]) {
      seeds.push_back({seed.right, seed.left});
    }
  }
  return seeds;
}

}  // namespace opticl::stereo
