#include "job/ledger.hpp"

#include <fstream>
#include <sstream>

#include "data/digest.hpp"
#include "io/file.hpp"

namespace opticl::job {
namespace {

constexpr const char* ledger_name = ".made-by-opticl";

/// In one write, so that the lines of several processes do not mix.
void append_line(const io::Path& folder, const std::vector<std::string>& fields) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  std::ofstream file;
  file.rdbuf()->pubsetbuf(nullptr, 0);
  file.open(folder / ledger_name, std::ios::binary | std::ios::app);
  file << joined(fields, "\t") + '\n';
}

/// Calls `use` with what follows the first field of each line that starts with `kind`.
void for_each_line(const io::Path& folder, const std::string& kind, const std::function<void(std::istream&)>& use) {
  std::ifstream file(folder / ledger_name, std::ios::binary);
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    if (std::string first; std::getline(fields, first, '\t') && first == kind) use(fields);
  }
}

std::string state_of(const io::Path& folder, const std::vector<std::string>& names) {
  Digest digest;
  std::error_code ignored;
  for (const std::string& name : names)
    digest.add_field(fmt::format("{} {}", file_size(folder / name, ignored),
                                 last_write_time(folder / name, ignored).time_since_epoch().count()));
  return digest.text();
}

}  // namespace

io::Path ledger_folder(const std::vector<Target>& targets) {
  if (targets.empty()) return {};
  const io::Path first = targets[0].destination.path();
  return io::resolved(first.has_filename() ? first : first.parent_path()).parent_path();
}

void record_made(const Item& item, const std::vector<io::Path>& files) {
  if (files.empty()) return;
  const io::Path folder = ledger_folder(item.targets);
  std::vector<std::string> names;
  for (const io::Path& file : files) names.push_back(file.lexically_relative(folder).string());
  append_line(folder, {"made", item.fingerprint, state_of(folder, names), joined(names, "\t")});
}

bool FinishedItems::contains(const Item& item) {
  if (item.targets.empty()) return false;
  const io::Path folder = ledger_folder(item.targets);
  const auto [entry, is_new] = lines_.try_emplace(folder);
  auto& lines = entry->second;
  if (is_new)
    for_each_line(folder, "made", [&](std::istream& fields) {
      if (std::string fingerprint; std::getline(fields, fingerprint, '\t')) std::getline(fields, lines[fingerprint]);
    });
  if (!lines.contains(item.fingerprint)) return false;
  std::istringstream fields(lines.at(item.fingerprint));
  std::string state;
  std::getline(fields, state, '\t');
  std::vector<std::string> names;
  for (std::string name; std::getline(fields, name, '\t');) names.push_back(name);
  return !names.empty() && state == state_of(folder, names);
}

void announce(const io::Path& folder, const Task& task) {
  append_line(folder, {"task", task.launch, task.work, std::to_string(task.rank), std::to_string(task.seconds)});
}

std::vector<Task> tasks_announced(const io::Path& folder) {
  std::vector<Task> tasks;
  for_each_line(folder, "task", [&](std::istream& fields) {
    if (Task task; fields >> task.launch >> task.work >> task.rank >> task.seconds) tasks.push_back(task);
  });
  return tasks;
}

}  // namespace opticl::job
