// OpenCV writes dialects of YAML and JSON that general parsers refuse, with `%YAML:1.0` and numbers such as `1.`.
#include <charconv>
#include <cmath>
#include <opticl/fail.hpp>
#include <pugixml.hpp>
#include <sstream>

#include "io/formats.hpp"

namespace opticl::io {
namespace {

/// The text of each value at the top, by its name.
using Sections = std::map<std::string, std::string>;

Sections xml_sections(const std::string& text) {
  pugi::xml_document document;
  if (!document.load_buffer(text.data(), text.size())) return {};
  Sections sections;
  for (const pugi::xml_node node : document.child("opencv_storage"))
    sections[node.name()] = (node.child("data") ? node.child("data") : node).text().get();
  return sections;
}

Sections yaml_sections(const std::string& text) {
  Sections sections;
  std::string name;
  std::istringstream lines(text);
  for (std::string whole; std::getline(lines, whole);) {
    std::string_view line = std::string_view(whole).substr(0, whole.find('#'));
    if (const auto colon = line.find(':'); colon != line.npos && line.find_first_of(" \t%-") != 0) {
      name = trimmed(line.substr(0, colon));
      line.remove_prefix(colon + 1);
    }
    if (!name.empty()) sections[name].append(line) += '\n';
  }
  return sections;
}

Sections json_sections(const std::string& text) {
  Sections sections;
  std::string member;
  for (int depth = 0; const char letter : text) {
    depth -= letter == '}' || letter == ']';
    if (depth == 0 || (depth == 1 && letter == ',')) {
      if (const auto colon = member.find(':'); colon != member.npos)
        sections[std::string(trimmed(member.substr(0, colon)))] = member.substr(colon + 1);
      member.clear();
    } else if (letter != '"') {
      member += letter;
    }
    depth += letter == '{' || letter == '[';
  }
  return sections;
}

/// Those of a list, or of a matrix's data. Other maps have none.
Numbers numbers_in(std::string_view section) {
  if (const auto data = section.find("data:"); data != section.npos) section.remove_prefix(data + 5);
  section = section.substr(0, section.rfind(']'));
  if (section.find(':') != section.npos) return {};
  Numbers values;
  for (std::string_view word : split(section, "[], \t\r\n")) {
    if (word.starts_with('+')) word.remove_prefix(1);
    double value = NAN;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
    const bool is_special = lower_case(word).ends_with(".nan") || lower_case(word).ends_with(".inf");
    if (is_special || (error == std::errc{} && end == word.end())) values.push_back(value);
  }
  return values;
}

}  // namespace

std::map<std::string, Numbers> parse_opencv_storage(const std::string& text) {
  const std::string_view start = trimmed(text);
  const auto sections_of = start.starts_with('<')   ? xml_sections
                           : start.starts_with('{') ? json_sections
                                                    : yaml_sections;
  std::map<std::string, Numbers> entries;
  for (const auto& [name, section] : sections_of(text)) entries[name] = numbers_in(section);
  if (entries.empty()) refuse("it is neither Middlebury's calib.txt nor a file that OpenCV wrote");
  return entries;
}

}  // namespace opticl::io
