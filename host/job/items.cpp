#include "job/items.hpp"

#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/stream.hpp>

#include "data/digest.hpp"
#include "io/formats.hpp"
#include "io/rows.hpp"
#include "io/series.hpp"
#include "job/fingerprint.hpp"
#include "job/ledger.hpp"

namespace opticl::job {
namespace {

namespace fs = std::filesystem;

Kind kind_of_input(const Job& job) { return job.info().inputs.empty() ? Kind::scene : job.info().inputs[0].kind; }

bool is_item(const fs::path& entry, const Job& job) {
  const io::KindRules& rules = io::rules_of(kind_of_input(job));
  if (io::is_folder(entry)) return rules.from_folder;
  if (subject_of(job.info())) return io::extension_of(entry) == ".epp";
  if (job.request().layout.raw && !io::format_named(entry)) return !io::is_text(entry);
  if (io::is_sidecar(entry) || !io::holds_data(entry)) return false;
  return rules.streams || !io::is_video(entry);
}

std::vector<std::string> entries_of(const fs::path& folder, const Job& job) {
  std::vector<fs::path> entries = concerning(folder.string(), [&] { return io::in_natural_order(folder); });
  // Asking GDAL about a picture's sidecars would only take time.
  std::set<fs::path> sidecars;
  for (const fs::path& entry : entries) {
    for (const fs::path& name : io::format_named(entry) ? io::own_sidecar_names(entry) : Input::Paths())
      sidecars.insert(name);
  }
  std::erase_if(entries, [&](const fs::path& entry) { return sidecars.contains(entry) || !is_item(entry, job); });
  if (entries.empty()) refuse("{}: it holds no inputs", folder.string());
  return io::names_of(entries);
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
      const bool title = names.empty() && !fs::path(name).has_parent_path() && !io::has_data_extension(name) &&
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
std::vector<std::string> all_inputs(const Job& job, const std::vector<std::string>& given,
                                    std::vector<fs::path>& containers) {
  const Kind kind = kind_of_input(job);
  const bool takes_folders = io::rules_of(kind).from_folder;
  std::vector<std::vector<std::string>> groups;
  bool all_containers = true;
  for (const std::string& input : given) {
    const bool list = input.starts_with('@') ||
                      (kind != Kind::scene && (io::extension_of(input) == ".txt" || io::extension_of(input) == ".lst"));
    const bool container = io::is_folder(input) && !(takes_folders && given.size() > 1);
    all_containers &= container || list;
    if (container || list) containers.emplace_back(input.substr(input.starts_with('@')));
    groups.push_back(list        ? listed_in(input.substr(input.starts_with('@')))
                     : container ? entries_of(input, job)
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

Item item_of(const Job& job, std::vector<std::string> inputs, std::size_t index) {
  Item item{std::move(inputs), job.request().targets};
  const std::string& first = item.inputs[0];
  const io::ReadOptions& layout = job.request().layout;
  item.is_stream = (io::is_video(first, layout) || io::holds_frames(first, {})) &&
                   is_stream(job, {item.inputs.begin(), item.inputs.end()});
  for (Target& target : item.targets) {
    target.destination =
        target.destination.replacing("{index}", std::to_string(index)).replacing("{name}", name_of(first));
    const fs::path path = target.destination.pattern();
    if (path == "-") refuse("a batch cannot go to standard output");
    (item.is_stream ? io::Recorder::check : io::Writer::check)(path, job.state().kind_of(target));
  }
  return item;
}

/// An earlier run may have left an item's outputs in the folder that it reads. They are no input.
std::vector<fs::path> sources_of(const Job& job, const Item& item) {
  std::vector<fs::path> files = files_behind(job, {item.inputs.begin(), item.inputs.end()});
  if (subject_of(job.info()) || !io::is_folder(item.inputs[0])) return files;
  for (const Target& target : item.targets)
    std::erase_if(files, [own = io::resolved(target.destination.path())](const fs::path& file) {
      return file.filename() == own.filename() && io::resolved(file) == own;
    });
  return files;
}

std::string fingerprint_of(const Job& job, const Item& item, const std::vector<fs::path>& files) {
  Digest digest;
  digest.add_field(fingerprint(job, {item.inputs.begin(), item.inputs.end()}, files));
  for (const Target& target : item.targets)
    digest.add_field(
        io::resolved(target.destination.pattern()).lexically_relative(ledger_folder(item.targets)).string());
  return digest.text();
}

/// A numbered output may take any number.
bool would_write(const io::Destination& numbered, const std::string& file) {
  const std::string pattern = io::resolved(numbered.pattern()).string();
  const io::Destination whole(pattern);
  if (file.size() <= whole.before.size() + whole.after.size() || !file.starts_with(whole.before) ||
      !file.ends_with(whole.after))
    return false;
  const std::string number = file.substr(whole.before.size(), file.size() - whole.before.size() - whole.after.size());
  return number.find_first_not_of("0123456789") == number.npos;
}

void check_outputs(const ItemList& list) {
  std::set<std::string> inputs;
  for (const fs::path& file : list.sources) inputs.insert(io::resolved(file).string());
  std::map<fs::path, std::string> owners;
  for (const Item& item : list.items) {
    for (const Target& target : item.targets) {
      const fs::path path = target.destination.pattern();
      const auto nearest = inputs.lower_bound(io::resolved(target.destination.path()).string());
      const bool replaces =
          inputs.contains(io::resolved(path).string()) ||
          (target.destination.is_numbered() && nearest != inputs.end() && would_write(target.destination, *nearest));
      if (replaces) refuse("{} is an input, and would be replaced; choose another name", path.string());
      if (const auto [owner, is_new] = owners.emplace(io::resolved(path), item.inputs[0]); !is_new)
        refuse("{} and {} would both be saved as {}; put {{name}} or {{index}} in the output's name", owner->second,
               item.inputs[0], path.string());
    }
  }
}

}  // namespace

ItemList items_of(const Job& job, const std::vector<std::string>& given) {
  if (job.arity() == 0) refuse("{} takes no input, so there is nothing for `each`", job.info().name);
  std::vector<fs::path> containers;
  const std::vector<std::string> inputs = all_inputs(job, given, containers);
  if (inputs.empty() || inputs.size() % job.arity())
    refuse("{} takes {} input(s) at a time, and there are {}", job.info().name, job.arity(), inputs.size());

  ItemList list{.sources = job.files()};
  list.sources.insert(list.sources.end(), containers.begin(), containers.end());
  for (auto first = inputs.begin(); first != inputs.end(); first += job.arity()) {
    Item& item = list.items.emplace_back(item_of(job, {first, first + job.arity()}, list.items.size()));
    const std::vector<fs::path> files = sources_of(job, item);
    item.fingerprint = fingerprint_of(job, item, files);
    list.sources.insert(list.sources.end(), files.begin(), files.end());
    list.sources.insert(list.sources.end(), item.inputs.begin(), item.inputs.end());
  }
  check_outputs(list);
  for (const fs::path& container : containers)
    std::ranges::copy(io::left_out_of(container, list.sources), std::back_inserter(list.left_out));
  return list;
}

}  // namespace opticl::job
