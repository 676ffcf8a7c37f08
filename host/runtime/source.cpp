#include "runtime/source.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <opticl/embedded.hpp>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>
#include <set>

#include "platform/system.hpp"

namespace opticl {
namespace {

std::map<std::string_view, std::string_view>& embedded_files() {
  static std::map<std::string_view, std::string_view> files;
  return files;
}

/// The name in an `#include "name"` line, or nothing.
std::string_view included_name(std::string_view line) {
  line = trimmed(line);
  if (!line.starts_with('#') || !trimmed(line.substr(1)).starts_with("include")) return {};
  const auto pieces = split(line, "\"");
  return pieces.size() >= 3 ? pieces[1] : std::string_view{};
}

/// A file in OPTICL_KERNEL_DIR goes before the embedded one.
std::string_view kernel_text(std::string_view file) {
  static const auto replacements = [folder = environment("OPTICL_KERNEL_DIR")] {
    std::map<std::string_view, std::string> texts;
    for (const auto& [name, text] :
         folder.empty() ? std::map<std::string_view, std::string_view>() : embedded_files()) {
      if (std::ifstream stream(std::filesystem::path(folder) / name); stream)
        texts[name].assign(std::istreambuf_iterator<char>(stream), {});
    }
    return texts;
  }();
  return replacements.contains(file) ? replacements.at(file) : embedded_file(file);
}

void append_file(std::string_view file, std::set<std::string_view>& seen, std::string& source) {
  if (!seen.insert(file).second) return;
  source += fmt::format("#line 1 \"{}\"\n", file);
  std::string_view text = kernel_text(file);
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (const std::string_view name = included_name(line); name.empty()) {
      source.append(line).push_back('\n');
    } else {
      if (!embedded_files().contains(name)) fail("{}:{}: there is no file {} to include", file, number, name);
      append_file(name, seen, source);
      source += fmt::format("#line {} \"{}\"\n", number + 1, file);
    }
  }
}

/// Further variants of name.cl become name.2.cl and so on.
void dump(const std::filesystem::path& first, const std::string& source) {
  create_directories(first.parent_path());
  std::filesystem::path path = first;
  for (int variant = 2; exists(path); ++variant) {
    if (std::ifstream stream(path); std::string(std::istreambuf_iterator<char>(stream), {}) == source) return;
    path = std::filesystem::path(first).replace_extension(fmt::format("{}.cl", variant));
  }
  std::ofstream(path) << source;
}

}  // namespace

EmbeddedFiles::EmbeddedFiles(std::initializer_list<std::pair<std::string_view, std::string_view>> names_and_texts) {
  embedded_files().insert(names_and_texts.begin(), names_and_texts.end());
}

std::string_view embedded_file(std::string_view name) {
  const auto found = embedded_files().find(name);
  if (found == embedded_files().end()) fail("no file named {} was embedded in this build", name);
  return found->second;
}

Macro::Macro(double value) : text(fmt::format("({:.9e}f)", value)) {
  if (!std::isfinite(value)) fail("a kernel's macro cannot be {}", value);
}

Macro::Macro(DType dtype) {
  constexpr std::array names{"uchar", "char", "ushort", "short",  "uint",   "int",
                             "ulong", "long", "float",  "double", "float2", "double2"};
  text = names.at(static_cast<int>(dtype));
}

Macro::Macro(const std::vector<int>& values) : text(to_string(values)) {
  text.front() = '{';
  text.back() = '}';
}

std::string assemble_source(const std::string& file, const Macros& macros) {
  std::string source;
  for (const auto& [name, value] : macros) source += fmt::format("#define {} {}\n", name, value.text);
  std::set<std::string_view> seen;
  append_file(file, seen, source);
  if (const std::filesystem::path folder = environment("OPTICL_DUMP_KERNELS"); !folder.empty())
    dump(folder / file, source);
  return source;
}

bool includes_file(const std::string& file, std::string_view included) {
  std::set<std::string_view> seen;
  std::string source;
  append_file(file, seen, source);
  return seen.contains(included);
}

bool is_divisible(const std::string& source) {
  bool in_base = false;
  return std::ranges::none_of(split(source, "\n"), [&](std::string_view line) {
    if (line.starts_with("#line ")) in_base = line.ends_with("\"common/base.cl\"");
    return !in_base &&
           std::ranges::any_of(std::array{"get_group_id", "get_num_groups", "get_global_size", "get_global_offset"},
                               [&](const char* name) { return line.find(name) != line.npos; });
  });
}

std::string with_true_lines(std::string log, const std::string& source) {
  std::vector<std::string> places{""};
  std::string_view file = "macros";
  int number = 1;
  for (const std::string_view line : split(source, "\n")) {
    places.push_back(fmt::format("{}:{}:", file, number++));
    if (!line.starts_with("#line ")) continue;
    file = split(line, "\"").at(1);
    number = parsed<int>(split(line, " ").at(1));
  }
  for (std::size_t line = 1; line < places.size(); ++line) {
    const std::string physical = fmt::format("<kernel>:{}:", line);
    for (auto at = log.find(physical); at != log.npos; at = log.find(physical, at)) {
      log.replace(at, physical.size(), places[line]);
    }
  }
  return log;
}

}  // namespace opticl
