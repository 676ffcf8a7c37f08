#include "io/series.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <map>
#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::vector<SeriesFile> longest_series(const Path& folder) {
  std::map<std::string, std::vector<SeriesFile>> by_pattern;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const Path& path = entry.path();
    if (path.filename().string().starts_with('.') || !has_data_extension(path) || is_folder(path)) continue;
    const SeriesFile file(path);
    by_pattern[file.pattern].push_back(file);
  }
  if (error) refuse("the folder cannot be read: {}", error.message());
  if (by_pattern.empty()) refuse("the folder holds no pictures");
  // The 4D Light Field Benchmark keeps a depth map for every view beside the views.
  if (const auto views = by_pattern.find("input_cam#.png"); views != by_pattern.end()) return views->second;

  std::multimap<std::size_t, const std::vector<SeriesFile>*, std::greater<>> by_length;
  for (const auto& [pattern, files] : by_pattern) by_length.emplace(files.size(), &files);
  const auto& longest = *by_length.begin()->second;
  if (by_length.size() > 1) {
    const auto& rival = *std::next(by_length.begin())->second;
    if (2 * rival.size() > longest.size()) {
      refuse("the folder holds {} file(s) named like {} and {} like {}; list the ones to use, as in folder/name*.png",
             longest.size(), longest[0].path.filename().string(), rival.size(), rival[0].path.filename().string());
    }
  }
  return longest;
}

}  // namespace

Dataset read_frame(const Path& path, ReadOptions options) {
  options.allocate = {}, options.check_shape = {};
  Dataset frame = read(path, options);
  const Shape shape = frame.array.shape();
  std::erase_if(frame.header, [](const Card& card) { return card.key == "LASTAXIS"; });
  if (shape.size() == 2) return frame;
  if (shape.size() != 3 || !(frame.colour || shape[2] <= 4 || shape[0] == 1 || shape[0] == 3))
    refuse("{}: it holds {}, not one picture", path.string(), to_string(shape));
  if (!frame.colour && shape[2] > 4)
    frame.array = shape[0] == 1 ? frame.array.slice(0) : frame.array.transposed({1, 2, 0});
  frame.colour = frame.array.spec().rank() == 3;
  return frame;
}

std::vector<Path> in_natural_order(const Path& folder,
                                   const std::function<bool(const std::filesystem::directory_entry&)>& wanted) {
  std::vector<SeriesFile> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with('.') && wanted(entry)) files.emplace_back(entry.path());
  }
  std::ranges::sort(files, {}, [](const SeriesFile& file) { return std::tie(file.pattern, file.numbers, file.path); });
  std::vector<Path> paths;
  for (const SeriesFile& file : files) paths.push_back(file.path);
  return paths;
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

std::vector<SeriesFile> find_series(const std::vector<Path>& folder_or_files) {
  std::vector<SeriesFile> files(folder_or_files.begin(), folder_or_files.end());
  if (files.size() == 1) files = concerning(files[0].path.string(), [&] { return longest_series(files[0].path); });
  const auto unlike = [&](const SeriesFile& file) { return file.pattern != files[0].pattern; };
  if (std::any_of(files.begin(), files.end(), unlike)) return files;  // the caller's own order
  std::stable_sort(files.begin(), files.end(), [](const auto& a, const auto& b) { return a.numbers < b.numbers; });
  return files;
}

Dataset read_series(const std::vector<SeriesFile>& files, const ReadOptions& options) {
  Dataset first = read_frame(files[0].path, options);
  const ArraySpec& each = first.array.spec();
  ArraySpec spec = each;
  spec.shape.insert(spec.shape.begin(), static_cast<int>(files.size()));
  const HostArray stack = concerning(files[0].path.parent_path().string(), [&] {
    if (options.check_shape) options.check_shape(spec);
    return allocate(options, spec);
  });
  HostArray valid;
  std::once_flag any_missing;
  std::vector<std::string> damage(files.size());
  parallel_for(files.size(), [&](std::size_t index) {
    Dataset data = first;
    try {
      if (index > 0) data = read_frame(files[index].path, options);
    } catch (const InputError& error) {
      if (!options.blank_damaged_frames || !std::filesystem::is_regular_file(files[index].path)) throw;
      damage[index] = fmt::format("{}; it counts as a blank frame", error.message());
      data = {HostArray(each)};
    }
    const HostArray& frame = data.array;
    if (frame.spec() != each) {
      refuse("{} is {}, but {} is {}; all must have one size and type", files[index].path.string(),
             to_string(frame.spec()), files[0].path.filename().string(), to_string(each));
    }
    std::memcpy(stack.slice(static_cast<int>(index)).bytes().data(), frame.bytes().data(), each.bytes());
    if (data.valid.empty()) return;
    std::call_once(any_missing, [&] {
      valid = HostArray(DType::uint8, {spec.shape.begin(), spec.shape.begin() + 3});
      std::ranges::fill(valid.bytes(), std::byte{1});
    });
    std::ranges::copy(data.valid.bytes(), valid.slice(static_cast<int>(index)).bytes().begin());
  });
  std::erase(damage, "");
  Dataset data{stack, first.colour, std::move(first.header), {}, damage, valid};
  for (const SeriesFile& file : files) data.files.push_back(file.path);
  return data;
}

}  // namespace opticl::io
