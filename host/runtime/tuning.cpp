
#include <fstream>
#include <nlohmann/json.hpp>
#include <opticl/embedded.hpp>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>
#include <opticl/tuning.hpp>
#include <sstream>

#include "platform/system.hpp"

namespace opticl {
namespace {

constexpr int newest_version = 1;
constexpr int largest_value = 65536;

/// How narrowly the entry picks this device out, or -1 if it is for others.
int specificity(const nlohmann::json& entry, const DeviceInfo& device) {
  int score = 0;
  for (const auto& [key, actual, weight] :
       {std::tuple("type", std::string(name_of(device.type)), 1), std::tuple("vendor", device.vendor, 2),
        std::tuple("name", device.name, 4)}) {
    if (!entry.contains(key)) continue;
    if (lower_case(actual).find(lower_case(entry[key].get<std::string>())) == std::string::npos) return -1;
    score += weight;
  }
  return score;
}

}  // namespace

Tuning tuning_from(std::string_view table, const DeviceInfo& device) try {
  const auto document = nlohmann::json::parse(table);
  if (document.at("format") != "opticl-tuning") refuse("it is not a tuning table");
  if (const int version = document.at("version"); version > newest_version) {
    refuse("the table has version {}, and this opticl reads up to {}; upgrade opticl", version, newest_version);
  }
  // Of two names that match, the longer is the narrower: a board's before its architecture's.
  std::multimap<std::pair<int, std::size_t>, const nlohmann::json*> matches;
  for (const auto& entry : document.at("devices")) {
    const int score = specificity(entry, device);
    if (score >= 0) matches.emplace(std::pair(score, entry.value("name", "").size()), &entry.at("values"));
  }
  Tuning tuning;
  for (const auto& [score, values] : matches) {
    for (const auto& [key, value] : values->get<std::map<std::string, double>>()) {
      if (value < 1 || value > largest_value || value != std::floor(value)) {
        refuse("{} is {}, and must be a whole number from 1 to {}", key, value, largest_value);
      }
      tuning[key] = static_cast<int>(value);
    }
  }
  return tuning;
} catch (const nlohmann::json::exception& error) {
  refuse("it is not a valid tuning table: {}", error.what());
}

std::filesystem::path own_tuning_file() {
  if (const std::string named = environment("OPTICL_TUNING"); !named.empty()) return named == "off" ? "" : named;
  return user_settings_folder().empty() ? "" : user_settings_folder() / "opticl" / "tuning.json";
}

Tuning load_tuning(const DeviceInfo& device) {
  Tuning tuning;
  const std::string path = own_tuning_file().string();
  if (environment("OPTICL_TUNING") == "off") return tuning;
  if (std::error_code ignored; std::filesystem::exists(path, ignored)) {
    tuning = concerning(path, [&] {
      std::ostringstream text;
      if (!(text << std::ifstream(path).rdbuf())) refuse("the file is missing or empty");
      return tuning_from(text.str(), device);
    });
  }
  if (!environment("OPTICL_TUNING").empty() && !std::filesystem::exists(path))
    refuse("OPTICL_TUNING: {}: the file is missing or empty; `opticl tune -o` makes one", path);
  tuning.merge(tuning_from(embedded_file("tuning/default.json"), device));
  return tuning;
}

}  // namespace opticl
