#include "cli/items.hpp"

#include <opticl/video.hpp>

#include "cli/inputs.hpp"
#include "io/formats.hpp"
#include "io/numbering.hpp"
#include "io/rows.hpp"
#include "io/series.hpp"
#include "runtime/fail.hpp"

namespace opticl::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> entries_of(const fs::path& folder, const Job& job, bool takes_folders) {
  const auto paths = io::in_natural_order(folder, [&](const fs::directory_entry& entry) {
    if (entry.is_directory()) return takes_folders;
    if (subject_of(job.info())) return io::extension_of(entry.path()) == ".epp";
    if (job.takes_video() && io::has_video_extension(entry.path())) return true;
    return io::has_data_extension(entry.path()) || (!job.request().shape.empty() && entry.is_regular_file());
  });
  if (paths.empty()) refuse("{}: it holds no inputs", folder.string());
  return {paths.begin(), paths.end()};
}

/// One to a line, or parted by tabs; relative to the list where that finds them.
std::vector<std::string> listed_in(const fs::path& list) {
  const std::string text = concerning(list.string(), [&] { return io::read_text(list); });
  std::vector<std::string> names;
  for (const std::string_view line : split(text, "\r\n")) {
    for (std::string_view name : split(line.starts_with('#') ? "" : line, "\t")) {
      if (name.size() > 1 && name.front() == '"' && name.back() == '"') name = name.substr(1, name.size() - 2);
      std::error_code ignored;
      if (!name.empty())
        names.push_back(exists(list.parent_path() / name, ignored) ? (list.parent_path() / name).string()
                                                                   : std::string(name));
    }
  }
  return names;
}

std::string name_of(const fs::path& input) {
  fs::path name = input.has_filename() ? input.filename() : input.parent_path().filename();
  if (io::extension_of(name) == ".gz" || io::extension_of(name) == ".fz") name = name.stem();
  return (io::is_folder(input) ? name : name.stem()).string();
}

fs::path filled_in(const fs::path& pattern, const std::string& name, std::size_t index) {
  return replaced(replaced(pattern.string(), "{index}", std::to_string(index)), "{name}", name);
}

}  // namespace

std::vector<Item> items_of(const Job& job) {
  const auto& given = job.request().inputs;
  if (job.arity() == 0) refuse("{} takes no input, so there is nothing for --each", job.info().name);
  if (job.request().show) refuse("--show watches one input, and cannot go with a batch");
  const Kind kind = job.info().inputs.empty() ? Kind::survey : job.info().inputs[0].kind;
  const bool takes_folders = is_series(kind) && kind != Kind::raster;
  std::vector<std::string> inputs;
  for (const std::string& input : given) {
    const bool list =
        input.starts_with('@') ||
        (kind != Kind::survey && (io::extension_of(input) == ".txt" || io::extension_of(input) == ".lst"));
    const bool container = io::is_folder(input) && !(takes_folders && given.size() > 1);
    const auto names = list        ? listed_in(input.substr(input.starts_with('@')))
                       : container ? entries_of(input, job, takes_folders)
                                   : std::vector{input};
    inputs.insert(inputs.end(), names.begin(), names.end());
  }
  if (inputs.empty() || inputs.size() % job.arity())
    refuse("{} takes {} input(s) at a time, and there are {}", job.info().name, job.arity(), inputs.size());

  std::map<fs::path, std::string> owners;
  for (const std::string& input : inputs) owners[io::resolved(input)];
  for (const fs::path& file : job.files()) owners[io::resolved(file)];
  std::vector<Item> items;
  for (auto first = inputs.begin(); first != inputs.end(); first += job.arity()) {
    Item item{{first, first + job.arity()}, job.targets()};
    for (auto& [output, path] : item.targets) {
      path = filled_in(path, name_of(*first), items.size());
      (job.is_video(item) ? io::Recorder::check : io::Writer::check)(path, job.info().outputs[output].kind);
      const auto [owner, is_new] = owners.emplace(io::resolved(path), *first);
      if (!is_new && owner->second.empty())
        refuse("{} is an input, and would be replaced; choose another name", path.string());
      if (!is_new)
        refuse("{} and {} would both be saved as {}; put {{name}} or {{index}} in the output's name", owner->second,
               *first, path.string());
    }
    items.push_back(std::move(item));
  }
  return items;
}

bool is_finished(const Item& item) {
  return !item.targets.empty() && std::ranges::all_of(item.targets, [](const Target& target) {
    // A writer gives its first file its name last.
    const auto numbering = io::Numbering::of(target.path.filename().string());
    const auto is_file = [](const fs::path& path) { return fs::is_regular_file(path) && fs::file_size(path) > 0; };
    if (numbering) return is_file(target.path.parent_path() / numbering->name(0));
    return is_file(target.path) || is_file(target.path / "view_0_0.png") || is_file(target.path / "view_00_00.png");
  });
}

}  // namespace opticl::cli
