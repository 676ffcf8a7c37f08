#include <opticl/video.hpp>
#include <set>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "io/series.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace {

std::optional<int> camera_number(const Path& path) {
  for (const std::string_view prefix : {"camera:", "/dev/video"}) {
    if (path.string().starts_with(prefix))
      return concerning(path.string(), [&] { return parsed<int>(path.string().substr(prefix.size())); });
  }
  return {};
}

std::vector<Path> pictures_in(const Path& folder) {
  auto paths = in_natural_order(folder, [](const auto& entry) { return has_data_extension(entry.path()); });
  if (paths.empty()) refuse("{}: it holds no pictures", folder.string());
  return paths;
}

}  // namespace

bool has_video_extension(const Path& path) {
  static const std::set<std::string> known{".mp4", ".m4v",  ".avi", ".mov", ".mkv", ".webm",
                                           ".mpg", ".mpeg", ".wmv", ".ogv", ".mts", ".gif"};
  return known.contains(extension_of(path));
}

bool is_video(const Path& path) { return has_video_extension(path) || camera_number(path); }

Video open_video(const std::vector<Path>& paths) {
  if (paths.size() == 1 && is_video(paths[0])) {
    return concerning(paths[0].string(), [&] {
      if (!has_video_extension(paths[0])) return video().open(paths[0], camera_number(paths[0]));
      const InputFile readable(paths[0]);
      return video().open(paths[0], {});
    });
  }
  const std::vector<Path> files = paths.size() == 1 && is_folder(paths[0]) ? pictures_in(paths[0]) : paths;
  return {[files, index = std::size_t{0}, first = ArraySpec()]() mutable {
            if (index == files.size()) return HostArray();
            HostArray frame = read(files[index++]).array;
            if (first.empty()) first = frame.spec();
            if (frame.spec() == first) return frame;
            refuse("{} is {} and {} is {}, so they are no video; -o 'out/{{name}}.png' takes them one by one",
                   files[0].string(), to_string(first), files[index - 1].string(), to_string(frame.spec()));
          },
          std::ssize(files), 25, files};
}

}  // namespace opticl::io
