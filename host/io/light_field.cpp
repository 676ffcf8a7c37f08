#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <opticl/fail.hpp>
#include <set>

#include "io/light_field_content.hpp"

namespace opticl::io {
namespace {

using Files = std::vector<SeriesFile>;

std::int64_t count_of(GridSize grid) { return std::int64_t{grid.rows} * grid.columns; }

/// The numbers in the 4D Light Field Benchmark's parameters.cfg, if the folder has one.
Header configuration(const Path& folder) {
  Header header;
  std::string text(1 << 16, '\0');
  std::ifstream(folder / "parameters.cfg").read(text.data(), std::ssize(text));
  std::erase_if(text, [](char letter) { return letter == '"' || letter == '\0' || (letter & 0x80) != 0; });
  for (const std::string_view line : split(text, "\r\n")) {
    const auto parts = split(line, "=:#;");
    const std::string key = lower_case(parts[0]);
    const bool used = key.starts_with("num_cams_") || key.starts_with("disp_m") || key.ends_with("_mm") ||
                      key.ends_with("_px") || key == "focus_distance_m";
    if (used && parts.size() > 1)
      header.push_back({key, concerning("parameters.cfg: " + key, [&] { return parsed<double>(parts[1]); })});
  }
  return header;
}

std::optional<GridSize> configured_grid(const Path& folder) {
  const Header header = configuration(folder);
  const auto count = [&](std::string_view key) {
    return static_cast<int>(std::clamp(header_number(header, {key}).value_or(0), 0.0, 1e6));
  };
  const GridSize grid{count("num_cams_y"), count("num_cams_x")};
  return grid.rows > 0 && grid.columns > 0 ? std::optional(grid) : std::nullopt;
}

/// Which of the names' numbers count the views: one, or a row and a column.
std::vector<std::size_t> counting_numbers(const Files& files) {
  const SeriesFile& first = files[0];
  std::vector<std::size_t> varying;
  for (std::size_t i = 0; i < first.numbers.size() && varying.size() < 2; ++i) {
    const auto differs = [&](const SeriesFile& file) { return file.numbers[i] != first.numbers[i]; };
    if (std::any_of(files.begin(), files.end(), differs)) varying.push_back(i);
    // Any later numbers, such as camera positions, only describe views that are already told apart.
    const auto same = [&](const SeriesFile& a, const SeriesFile& b) { return a.numbers[i] == b.numbers[i]; };
    if (varying.size() == 1 && varying[0] == i && std::adjacent_find(files.begin(), files.end(), same) == files.end())
      break;
  }
  // In view_0_0 to view_0_8, the number that stays is the one row, or the one column.
  if (varying.size() == 1 && first.numbers.size() == 2 && first.places[0].second == first.places[1].second &&
      first.numbers[0] == first.numbers[1] &&
      first.places[1].first <= first.places[0].first + first.places[0].second + 2) {
    return {0, 1};
  }
  return varying;
}

/// The lengths that the numbers run over. Names the first file that is missing or doubled.
std::vector<std::int64_t> check_numbering(const Files& files, const std::vector<std::size_t>& counting) {
  std::vector<std::int64_t> lowest;
  std::vector<std::int64_t> lengths;
  for (const std::size_t i : counting) {
    const auto [low, high] = std::minmax_element(
        files.begin(), files.end(), [&](const auto& a, const auto& b) { return a.numbers[i] < b.numbers[i]; });
    if (low->numbers[i] < -(1 << 30) || high->numbers[i] > 1 << 30) return {};  // time stamps give an order, no count
    lowest.push_back(low->numbers[i]);
    lengths.push_back(high->numbers[i] - low->numbers[i] + 1);
  }
  const std::int64_t total = lengths.size() == 2 ? lengths[0] * lengths[1] : lengths[0];
  const auto same_place = [&](const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b) {
    return std::all_of(counting.begin(), counting.end(), [&](std::size_t i) { return a[i] == b[i]; });
  };
  for (std::int64_t n = 0; n < std::max(total, std::ssize(files)); ++n) {
    if (n > 0 && n < std::ssize(files) && same_place(files[n].numbers, files[n - 1].numbers)) {
      refuse("{} and {} have the same number", files[n - 1].path.filename().string(),
             files[n].path.filename().string());
    }
    std::vector<std::int64_t> expected = files[0].numbers;
    expected[counting.back()] = lowest.back() + n % lengths.back();
    if (counting.size() == 2) expected[counting[0]] = lowest[0] + n / lengths[1];
    if (n >= std::ssize(files) || !same_place(files[n].numbers, expected)) {
      refuse("the numbering has a gap: {} is missing", files[0].renumbered(expected));
    }
  }
  return lengths;
}

GridSize grid_of(const Files& files, std::optional<GridSize> stated) {
  const auto count = std::ssize(files);
  if (count == 1 && !stated) refuse("a light field needs several views, and there is one picture");
  const auto alike = [&](const SeriesFile& file) { return file.pattern == files[0].pattern; };
  const auto counting =
      std::all_of(files.begin(), files.end(), alike) ? counting_numbers(files) : std::vector<std::size_t>{};
  const auto lengths = counting.empty() ? std::vector<std::int64_t>{} : check_numbering(files, counting);
  if (lengths.size() == 2) {
    const GridSize named{static_cast<int>(lengths[0]), static_cast<int>(lengths[1])};
    if (!stated || *stated == named) return named;
    if (std::min(named.rows, named.columns) > 1) {
      refuse("`views` is {}, and the names show a grid of {}", to_string(*stated), to_string(named));
    }
  }

  const std::optional<GridSize> configured = stated ? stated : configured_grid(files[0].path.parent_path());
  const int side = static_cast<int>(std::ceil(std::sqrt(count)));
  const GridSize grid = configured.value_or(GridSize{side, side});
  if (count_of(grid) == count) return grid;
  std::string hint;
  if (counting.size() == 1 && count_of(grid) == count + 1) {
    std::vector<std::int64_t> before = files.front().numbers;
    std::vector<std::int64_t> after = files.back().numbers;
    after[counting[0]] += 1;
    const bool may_start_earlier = before[counting[0]]-- > 0;
    hint = fmt::format(" Is {}{} missing?", may_start_earlier ? files[0].renumbered(before) + " or " : "",
                       files.back().renumbered(after));
  }
  if (!configured) refuse("{} views make no square grid; state the grid with `views` RxC.{}", count, hint);
  refuse("{} gives a grid of {}, and there are {} views.{}", stated ? "`views`" : "parameters.cfg", to_string(grid),
         count, hint);
}

/// As in col3_row0, x3_y0 or u3_v0.
bool names_columns_first(const Files& files) {
  const auto alike = [&](const SeriesFile& file) { return file.pattern == files[0].pattern; };
  const auto counting = std::ranges::all_of(files, alike) ? counting_numbers(files) : std::vector<std::size_t>{};
  const auto is_called = [&](std::size_t number, std::initializer_list<std::string_view> words) {
    std::string_view before = split(files[0].pattern, "#")[counting[number]];
    before = before.substr(0, before.find_last_not_of("_- =.") + 1);
    return std::ranges::count(words, split(before, "_- .").back()) > 0;
  };
  return counting.size() == 2 && is_called(0, {"col", "column", "c", "x", "u"}) && is_called(1, {"row", "r", "y", "v"});
}

/// A grid that lacks views by design, as a round aperture or a star does, and each file's place in that.
struct SparseGrid {
  GridSize grid;
  std::vector<int> places;
};

/// By one number for each view. Without a stated grid it is the square about whose middle the numbers lie.
std::optional<SparseGrid> places_by_number(const Files& files, std::size_t number, std::optional<GridSize> stated) {
  const std::int64_t first = files.front().numbers[number], last = files.back().numbers[number];
  for (const int origin : {0, 1}) {
    const auto side = static_cast<int>(
        std::lround(std::sqrt(std::clamp<double>(1.0 * first + last + 1 - std::int64_t{2} * origin, 0, 1e6))));
    SparseGrid sparse{stated.value_or(GridSize{side, side})};
    const bool is_centred = first + last + 1 - std::int64_t{2} * origin == count_of(sparse.grid);
    if (first < origin || last - origin >= count_of(sparse.grid) ||
        (!is_centred && (!stated || last < count_of(sparse.grid) - 1 + origin)))
      continue;
    for (const SeriesFile& file : files) sparse.places.push_back(static_cast<int>(file.numbers[number] - origin));
    return sparse;
  }
  return {};
}

std::optional<SparseGrid> places_by_row_and_column(const Files& files, std::size_t row, std::size_t column) {
  constexpr std::int64_t most_views = 256;
  const auto ends = [&](std::size_t number) {
    const auto [low, high] =
        std::ranges::minmax_element(files, {}, [&](const SeriesFile& file) { return file.numbers[number]; });
    return std::pair(low->numbers[number], high->numbers[number]);
  };
  const auto [top, bottom] = ends(row);
  const auto [left, right] = ends(column);
  if (1.0 * bottom - top >= most_views || 1.0 * right - left >= most_views) return {};
  SparseGrid sparse{{static_cast<int>(bottom - top + 1), static_cast<int>(right - left + 1)}};
  for (const SeriesFile& file : files)
    sparse.places.push_back(
        static_cast<int>((file.numbers[row] - top) * sparse.grid.columns + file.numbers[column] - left));
  return sparse;
}

/// A few views that are missing at random were lost, and that is an error.
std::optional<SparseGrid> sparse_grid_of(const Files& files, bool by_columns, std::optional<GridSize> stated) {
  const auto alike = [&](const SeriesFile& file) { return file.pattern == files[0].pattern; };
  const auto counting = std::ranges::all_of(files, alike) ? counting_numbers(files) : std::vector<std::size_t>{};
  if (counting.empty()) return {};
  auto sparse = counting.size() == 2 ? places_by_row_and_column(files, counting[by_columns], counting[!by_columns])
                                     : places_by_number(files, counting[0], stated);
  if (!sparse) return {};
  const std::set<int> present(sparse->places.begin(), sparse->places.end());
  const std::int64_t total = count_of(sparse->grid), missing = total - std::ssize(present);
  const int columns = sparse->grid.columns;
  const bool is_symmetric = std::ranges::all_of(present, [&](int place) {
    return present.contains(static_cast<int>(total) - 1 - place) &&
           present.contains(place + columns - 1 - 2 * (place % columns));
  });
  // Numbers that run on without a gap only start late, and those in even steps are every so many of a series.
  const auto step_differs = [&, step = sparse->places[1] - sparse->places[0]](int a, int b) { return b - a != step; };
  const bool is_series =
      counting.size() == 1 && std::ranges::adjacent_find(sparse->places, step_differs) == sparse->places.end();
  const bool by_design = is_symmetric ? missing >= 4 : stated && 4 * missing > total;
  return present.size() == files.size() && by_design && !is_series ? sparse : std::nullopt;
}

/// Pictures that are counted by one number, and whose sharpness differs. It takes more where they would fill a square
/// grid.
bool is_focal_stack(const Files& files, const ReadOptions& options) {
  constexpr double least_ratio = 1.3, least_ratio_of_square = 1.7, least_ratio_of_large_square = 2.5;
  if (files[0].pattern.starts_with("plane")) return true;
  const auto alike = [&](const SeriesFile& file) { return file.pattern == files[0].pattern; };
  if (files.size() < 2 || configured_grid(files[0].path.parent_path()) ||
      (std::ranges::all_of(files, alike) && counting_numbers(files).size() != 1))
    return false;
  const double side = std::sqrt(files.size());
  const bool is_square = side == std::round(side);
  return sharpness_ratio(files, options) > (!is_square ? least_ratio
                                            : side < 7 ? least_ratio_of_square
                                                       : least_ratio_of_large_square);
}

/// The views that it lacks are black.
HostArray with_gaps(const HostArray& views, const SparseGrid& sparse) {
  ArraySpec spec = views.spec();
  spec.shape[0] = static_cast<int>(count_of(sparse.grid));
  HostArray all(spec);
  for (int i = 0; i < views.shape()[0]; ++i) views.slice(i).copy_to(all.slice(sparse.places[i]));
  return all;
}

HostArray on_grid(const HostArray& views, GridSize grid) {
  Shape shape = views.shape();
  shape[0] = grid.columns;
  shape.insert(shape.begin(), grid.rows);
  return views.reshaped(shape);
}

HostArray as_light_field(const Dataset& data, std::optional<GridSize> stated) {
  const Shape& shape = data.array.shape();
  const int rank = data.array.spec().rank();
  const int axes = rank - data.colour;
  if (axes < 3 || rank > 5) {
    refuse("it holds {}, and a light field is (V, U, H, W[, C]), a folder of views or an ESLF picture",
           to_string(shape));
  }
  if (stated && axes >= 4 && *stated == GridSize{shape[0], shape[1]}) return data.array;
  if (stated && rank <= 4 && count_of(*stated) == shape[0]) return on_grid(data.array, *stated);
  if (stated) refuse("it holds {}, which does not fit `views` {}", to_string(shape), to_string(*stated));
  constexpr int widest_likely_grid = 20;
  const bool may_be_colour_views = rank == 4 && shape[3] <= 4 && shape[1] > widest_likely_grid;
  if (axes == 3 || may_be_colour_views) {
    refuse(
        "it holds {}, and a light field is (V, U, H, W[, C]); if these are {} views, state the grid with `views` RxC",
        to_string(shape), shape[0]);
  }
  return data.array;
}

Dataset read_one_file(const Path& path, const ReadOptions& options) {
  ReadOptions stored = options;
  stored.wants_series = options.or_planes;
  stored.check_shape = [&](const ArraySpec& spec) {
    if (options.check_shape && !options.views && (spec.rank() == 5 || (spec.rank() == 4 && spec.shape[3] > 4)))
      options.check_shape(spec);
  };
  Dataset data = read(path, stored);
  const Shape shape = data.array.shape();
  const int rank = data.array.spec().rank();
  if (find_card(data.metadata.cards, "LFARRAY") && rank == 2)
    refuse("{}: it is a camera's raw picture, which `lenslet` turns into views", path.string());
  if (rank - data.colour == 2 || (rank == 3 && shape[2] <= 4 && shape[0] > 256)) {
    data = with_nan(data);
    const auto grid = options.or_picture ? options.views.value_or(GridSize{1, 1}) : options.views;
    if (const auto views = concerning(path.string(), [&] { return views_of_lenslet_blocks(data.array, grid); })) {
      data.array = *views;
      data.colour = rank == 3;
      return data;
    }
  }
  if (options.or_planes && !options.views && (rank - data.colour == 3 || (rank == 4 && shape[3] <= 4))) return data;
  data.array = concerning(path.string(), [&] { return as_light_field(data, options.views); });
  data.colour = data.array.spec().rank() == 5;
  return data;
}

}  // namespace

Dataset read_light_field(const std::vector<Path>& paths, const ReadOptions& options) {
  if (paths.empty()) refuse("no light field was named");
  if (paths.size() == 1 && !is_folder(paths[0])) return read_one_file(paths[0], options);
  Files files = find_series(paths, Rivals::passed_over);
  if (options.or_planes && !options.views && is_focal_stack(files, options)) return read_series(files, options);
  const std::string subject = paths.size() == 1 ? paths[0].string() : paths[0].string() + " and the others";
  const bool by_columns = names_columns_first(files);
  const auto turned = [&](GridSize size) { return by_columns ? GridSize{size.columns, size.rows} : size; };
  const auto sparse =
      sparse_grid_of(files, by_columns, options.views ? options.views : configured_grid(files[0].path.parent_path()));
  if (sparse && options.views && *options.views != sparse->grid)
    refuse("{}: `views` is {}, and the names show a grid of {}", subject, to_string(*options.views),
           to_string(sparse->grid));
  const GridSize grid = sparse ? sparse->grid : turned(concerning(subject, [&] {
    return grid_of(files, options.views ? std::optional(turned(*options.views)) : std::nullopt);
  }));
  const Files as_named = files;
  for (std::size_t i = 0; by_columns && !sparse && i < files.size(); ++i)
    files[i] = as_named[i % grid.columns * grid.rows + i / grid.columns];
  ReadOptions on_a_grid = options;
  on_a_grid.check_shape = [&](ArraySpec spec) {
    spec.shape[0] = grid.columns;
    spec.shape.insert(spec.shape.begin(), grid.rows);
    if (options.check_shape) options.check_shape(spec);
  };
  Dataset data = read_series(files, on_a_grid);
  if (sparse) {
    data = with_nan(data);
    data.array = with_gaps(data.array, *sparse);
  }
  data.array = on_grid(data.array, grid);
  const Path folder = files[0].path.parent_path();
  data.metadata = {.bands = data.metadata.bands,
                   .as_stored = data.metadata.as_stored,
                   .white = data.metadata.white,
                   .cards = concerning(subject, [&] { return configuration(folder); })};
  if (exists(folder / "parameters.cfg")) data.files.push_back(folder / "parameters.cfg");
  return data;
}

}  // namespace opticl::io
