#include "job/items.hpp"

#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/stream.hpp>

#include "io/formats.hpp"
#include "io/rows.hpp"
#include "io/series.hpp"
#include "job/state.hpp"

namespace opticl::job {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> entries_of(const fs::path& folder, const Job& job, bool takes_folders) {
  const auto paths = io::in_natural_order(folder, [&](const fs::directory_entry& entry) {
    if (entry.is_directory()) return takes_folders;
    if (subject_of(job.info())) return io::extension_of(entry.path()) == ".epp";
    if (io::has_video_extension(entry.path())) return io::rules_of(job.info().inputs[0].kind).streams;
    if (std::ranges::count(std::array{".h5", ".hdf5", ".mat"}, io::extension_of(entry.path()))) return true;
    return io::has_data_extension(entry.path()) || (job.request().layout.raw && entry.is_regular_file());
  });
  if (paths.empty()) refuse("{}: it holds no inputs", folder.string());
  return {paths.begin(), paths.end()};
}

/// One to a line, or parted by tabs; relative to the list where that finds them.
std::vector<std::string> listed_in(const fs::path& list) {
  const std::string text = concerning(list.string(), [&] { return io::read_text(list); });
  std::vector<std::string> names;
  for (const std::string_view line : split(text, "\r\n")) {
    for (std::string_view name : split(line, "\t")) {
      if (name.size() > 1 && name.front() == '"' && name.back() == '"') name = name.substr(1, name.size() - 2);
      std::error_code ignored;
      const bool beside = exists(list.parent_path() / name, ignored), found = beside || exists(fs::path(name), ignored);
      // A title stands first, and names neither a file nor a folder.
      const bool title = names.empty() && name.find('/') == name.npos && !io::has_data_extension(name) &&
                         !io::is_video(name) && io::extension_of(name).size() != 4;
      if (name.empty() || (!found && (line.starts_with('#') || title))) continue;
      names.push_back(beside ? (list.parent_path() / name).string() : std::string(name));
    }
  }
  return names;
}

std::string name_of(const fs::path& input) {
  fs::path name = input.has_filename() ? input.filename() : input.parent_path().filename();
  if (io::extension_of(name) == ".gz" || io::extension_of(name) == ".fz") name = name.stem();
  return (io::is_folder(input) ? name : name.stem()).string();
}

/// In the order of the runs. As many folders or lists as a run has inputs go side by side.
std::vector<std::string> all_inputs(const Job& job, const std::vector<std::string>& given) {
  const Kind kind = job.info().inputs.empty() ? Kind::survey : job.info().inputs[0].kind;
  const bool takes_folders = io::rules_of(kind).from_folder;
  std::vector<std::vector<std::string>> groups;
  bool all_containers = true;
  for (const std::string& input : given) {
    const bool list =
        input.starts_with('@') ||
        (kind != Kind::survey && (io::extension_of(input) == ".txt" || io::extension_of(input) == ".lst"));
    const bool container = io::is_folder(input) && !(takes_folders && given.size() > 1);
    all_containers &= container || list;
    groups.push_back(list        ? listed_in(input.substr(input.starts_with('@')))
                     : container ? entries_of(input, job, takes_folders)
                                 : std::vector{input});
  }
  std::vector<std::string> inputs;
  if (!all_containers || given.size() != job.arity()) {
    for (const auto& group : groups) inputs.insert(inputs.end(), group.begin(), group.end());
    return inputs;
  }
  for (std::size_t i = 1; i < groups.size(); ++i) {
    if (groups[i].size() != groups[0].size())
      refuse("{} has {} inputs and {} has {}, so they do not pair up", given[0], groups[0].size(), given[i],
             groups[i].size());
  }
  for (std::size_t i = 0; i < groups[0].size(); ++i) {
    for (const auto& group : groups) inputs.push_back(group[i]);
  }
  return inputs;
}

}  // namespace

std::vector<Item> items_of(const Job& job, const std::vector<std::string>& given) {
  if (job.arity() == 0) refuse("{} takes no input, so there is nothing for `each`", job.info().name);
  const std::vector<std::string> inputs = all_inputs(job, given);
  if (inputs.empty() || inputs.size() % job.arity())
    refuse("{} takes {} input(s) at a time, and there are {}", job.info().name, job.arity(), inputs.size());

  std::map<fs::path, std::string> owners;
  for (const auto* names : {&given, &inputs}) {
    for (const std::string& input : *names)
      owners[io::resolved(input.substr(names == &given && input.starts_with('@')))];
  }
  for (const fs::path& file : job.state().files) owners[io::resolved(file)];
  std::vector<Item> items;
  for (auto first = inputs.begin(); first != inputs.end(); first += job.arity()) {
    Item item{{first, first + job.arity()}, job.request().targets};
    item.is_stream = (io::is_video(*first) || io::extension_of(*first) == ".ser") &&
                     is_stream(job, {item.inputs.begin(), item.inputs.end()});
    for (Target& target : item.targets) {
      target.destination =
          target.destination.replacing("{index}", std::to_string(items.size())).replacing("{name}", name_of(*first));
      const fs::path path = target.destination.pattern();
      if (path == "-") refuse("a batch cannot go to standard output");
      (item.is_stream ? io::Recorder::check : io::Writer::check)(path, job.state().kind_of(target));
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
    const auto is_file = [](const fs::path& path) { return fs::is_regular_file(path) && fs::file_size(path) > 0; };
    const fs::path first = target.destination.path();
    return is_file(first) || is_file(first / "view_0_0.png") || is_file(first / "view_00_00.png");
  });
}

}  // namespace opticl::job
