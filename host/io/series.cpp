#include "io/series.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <map>
#include <opticl/fail.hpp>
#include <opticl/video.hpp>

#include "data/dates.hpp"
#include "io/formats.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

using Series = std::vector<SeriesFile>;

/// Those with a picture's extension; or else, which is slower, those with a picture's content.
Series pictures_in(const Path& folder) {
  const std::vector<Path> entries = in_natural_order(folder);
  const auto by_content = [](const Path& path) { return !is_sidecar(path) && holds_data(path) && !is_video(path); };
  for (const auto is_picture : {has_data_extension, +by_content}) {
    Series pictures;
    for (const Path& path : entries) {
      if (is_picture(path) && !is_folder(path)) pictures.emplace_back(path);
    }
    if (!pictures.empty()) return pictures;
  }
  refuse("the folder holds no pictures");
}

Series series_in(const Path& folder, Rivals rivals) {
  Series pictures = pictures_in(folder);
  std::map<std::string, Series> by_pattern;
  for (const SeriesFile& file : pictures) by_pattern[file.pattern].push_back(file);
  // The 4D Light Field Benchmark keeps a depth map for every view beside the views.
  if (rivals == Rivals::passed_over && by_pattern.contains("input_cam#.png")) return by_pattern.at("input_cam#.png");

  std::multimap<std::size_t, const Series*, std::greater<>> by_length;
  for (const auto& [pattern, files] : by_pattern) by_length.emplace(files.size(), &files);
  const Series& longest = *by_length.begin()->second;
  if (by_length.size() == 1 || (longest.size() == 1 && rivals == Rivals::refused)) return pictures;
  const Series& rival = *std::next(by_length.begin())->second;
  const bool clear = rivals == Rivals::passed_over ? 2 * rival.size() <= longest.size()
                                                   : rival.size() == 1 && by_length.size() <= longest.size();
  if (clear) return longest;
  refuse("the folder holds {} file(s) named like {} and {} like {}; list the ones to use, as in folder/name*.png",
         longest.size(), longest[0].path.filename().string(), rival.size(), rival[0].path.filename().string());
}

bool counts_as_blank(const Path& path, const ReadOptions& options) {
  return options.blank_damaged_frames && std::filesystem::is_regular_file(path);
}

/// The frames have times only if every header has a date.
Metadata of_whole_series(Metadata first, const std::vector<Dataset>& frames) {
  first.times.clear();
  for (const Dataset& frame : frames) {
    if (const auto seconds = seconds_between(first.cards, frame.metadata.cards)) first.times.push_back(*seconds);
  }
  if (first.times.size() != frames.size()) first.times.clear();
  return first;
}

}  // namespace

Dataset read_frame(const Path& path, ReadOptions options) {
  options.allocate = {};
  options.check_shape = {};
  options.wants_series = false;
  // Each file may have a scale of its own.
  if (options.scaling == Scaling::deferred) options.scaling = Scaling::applied;
  Dataset frame = read(path, options);
  const Shape shape = frame.array.shape();
  frame.metadata.last_axis.reset();
  if (shape.size() == 2) return frame;
  if (shape.size() != 3 || !(frame.colour || shape[2] <= 4 || shape[0] == 1 || shape[0] == 3))
    refuse("{}: it holds {}, not one picture", path.string(), to_string(shape));
  if (!frame.colour && shape[2] > 4)
    frame.array = shape[0] == 1 ? frame.array.slice(0) : frame.array.transposed({1, 2, 0});
  frame.colour = frame.array.spec().rank() == 3;
  return frame;
}

Dataset read_model_frame(const std::vector<SeriesFile>& files, const ReadOptions& options) {
  std::exception_ptr first_failure;
  for (const SeriesFile& file : files) {
    try {
      return read_frame(file.path, options);
    } catch (const InputError&) {
      if (!counts_as_blank(file.path, options)) throw;
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

Dataset read_frame_like(const Dataset& model, const Path& path, const ReadOptions& options) {
  if (path == model.files.at(0)) return model;
  Dataset frame;
  try {
    frame = read_frame(path, options);
  } catch (const InputError& error) {
    if (!counts_as_blank(path, options)) throw;
    return {HostArray(model.array.spec()),
            model.colour,
            model.metadata,
            {path},
            {fmt::format("{}; it counts as a blank frame", error.message())}};
  }
  if (frame.array.spec() != model.array.spec())
    refuse("{} is {}, but {} is {}; all must have one size and type, or -o 'out/{{name}}.png' takes them one by one",
           path.string(), to_string(frame.array.spec()), model.files[0].filename().string(),
           to_string(model.array.spec()));
  return frame;
}

std::vector<Path> in_natural_order(const Path& folder) {
  std::vector<SeriesFile> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (!entry.path().filename().string().starts_with('.')) files.emplace_back(entry.path());
  }
  if (error) refuse("the folder cannot be read: {}", error.message());
  std::ranges::sort(files, {}, [](const SeriesFile& file) { return std::tie(file.pattern, file.numbers, file.path); });
  std::vector<Path> paths;
  for (const SeriesFile& file : files) paths.push_back(file.path);
  return paths;
}

bool is_sidecar(const Path& path) {
  return std::ranges::count(std::array{".ovr", ".msk", ".aux", ".rrd", ".hdr"}, extension_of(path)) > 0;
}

std::vector<Path> left_out_of(const Path& folder, const std::vector<Path>& used) {
  if (!is_folder(folder)) return {};
  std::set<Path> names;
  for (const Path& file : used) names.insert(file.lexically_normal());
  std::vector<Path> entries = in_natural_order(folder);
  std::erase_if(entries, [&](const Path& entry) { return names.contains(entry.lexically_normal()); });
  return entries;
}

SeriesFile::SeriesFile(Path file) : path(std::move(file)) {
  const std::string stem = lower_case(path.stem().string());
  for (std::size_t at = 0; at < stem.size();) {
    const bool negative = stem[at] == '-' && (at == 0 || stem[at - 1] == '_') && is_digit(stem[at + 1]);
    if (!negative && !is_digit(stem[at])) {
      pattern += stem[at++];
      continue;
    }
    const char* end = std::from_chars(&stem[at], stem.data() + stem.size(), numbers.emplace_back()).ptr;
    at += places.emplace_back(at, end - &stem[at]).second;
    pattern += '#';
  }
  pattern += extension_of(path);
}

std::string SeriesFile::renumbered(const std::vector<std::int64_t>& others) const {
  std::string name = path.filename().string();
  for (std::size_t i = places.size(); i-- > 0;) {
    const auto [at, length] = places[i];
    name.replace(at, length, fmt::format("{:0{}}", others[i], name[at] == '0' ? length : 1));
  }
  return name;
}

std::vector<SeriesFile> find_series(const std::vector<Path>& folder_or_files, Rivals rivals) {
  std::vector<SeriesFile> files(folder_or_files.begin(), folder_or_files.end());
  if (files.size() == 1) files = concerning(files[0].path.string(), [&] { return series_in(files[0].path, rivals); });
  const auto unlike = [&](const SeriesFile& file) { return file.pattern != files[0].pattern; };
  if (std::any_of(files.begin(), files.end(), unlike)) return files;  // the caller's own order
  std::stable_sort(files.begin(), files.end(), [](const auto& a, const auto& b) { return a.numbers < b.numbers; });
  return files;
}

Dataset read_series(const std::vector<SeriesFile>& files, const ReadOptions& options) {
  const Dataset model = read_model_frame(files, options);
  ArraySpec spec = model.array.spec();
  spec.shape.insert(spec.shape.begin(), static_cast<int>(files.size()));
  const HostArray stack = concerning(files[0].path.parent_path().string(), [&] {
    if (options.check_shape) options.check_shape(spec);
    return allocate(options, spec);
  });
  HostArray valid;
  std::once_flag any_missing;
  std::vector<Dataset> frames(files.size());
  parallel_for(files.size(), [&](std::size_t index) {
    const Dataset frame = read_frame_like(model, files[index].path, options);
    frames[index] = {.metadata = {.cards = frame.metadata.cards}, .files = frame.files, .notes = frame.notes};
    std::ranges::copy(frame.array.bytes(), stack.slice(static_cast<int>(index)).bytes().begin());
    if (frame.valid.empty()) return;
    std::call_once(any_missing, [&] {
      valid = HostArray(DType::uint8, {spec.shape.begin(), spec.shape.begin() + 3});
      std::ranges::fill(valid.bytes(), std::byte{1});
    });
    std::ranges::copy(frame.valid.bytes(), valid.slice(static_cast<int>(index)).bytes().begin());
  });
  Dataset data{stack, model.colour, of_whole_series(model.metadata, frames), {}, {}, valid};
  for (const Dataset& frame : frames) {
    std::ranges::copy(frame.files, std::back_inserter(data.files));
    std::ranges::copy(frame.notes, std::back_inserter(data.notes));
  }
  return data;
}

}  // namespace opticl::io
