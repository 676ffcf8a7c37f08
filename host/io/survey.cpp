#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "io/formats.hpp"
#include "io/rows.hpp"

namespace opticl::io {
namespace {

/// Where the name says, or else beside the project; in any case, and with any picture's extension if it has none.
std::optional<Path> locate(const Path& folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  const Path stated = (folder / name).lexically_normal();
  const std::string wanted = lower_case(stated.filename().string());
  std::error_code ignored;
  for (const Path& place : {stated.parent_path(), folder, folder / stated.parent_path().filename()}) {
    if (is_regular_file(place / stated.filename(), ignored)) return place / stated.filename();
    for (const auto& entry : std::filesystem::directory_iterator(place.empty() ? "." : place, ignored)) {
      const Path& path = entry.path();
      if (lower_case(path.filename().string()) == wanted ||
          (lower_case(path.stem().string()) == wanted && has_data_extension(path)))
        return path;
    }
  }
  return {};
}

}  // namespace

Survey read_survey(const Path& path) {
  Survey survey = concerning(path.string(), [&] {
    const std::string text = read_text(path);
    return trimmed(text).starts_with('<') ? parse_epp(text) : parse_camera_table(text);
  });
  // A row that starts with # is a comment, unless a photograph has that name.
  const auto commented = [&](const Photograph& photograph) {
    return photograph.file.starts_with('#') && !locate(path.parent_path(), photograph.file);
  };
  if (std::erase_if(survey.photographs, commented) > 0) {
    int key = 0;
    for (Photograph& photograph : survey.photographs) photograph.key = ++key;
  }
  for (Photograph& photograph : survey.photographs) {
    const auto found = locate(path.parent_path(), photograph.file);
    if (!found && photograph.problem.empty())
      photograph.problem = fmt::format("is missing: there is no {}, nor a file of that name beside {}", photograph.file,
                                       path.filename().string());
    if (found) photograph.file = found->string();
    photograph.picture = [file = photograph.file] { return with_nan(read(file, {.stored_orientation = true})).array; };
  }
  return survey;
}

}  // namespace opticl::io
