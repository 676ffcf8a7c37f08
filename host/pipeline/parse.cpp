#include <nlohmann/json.hpp>
#include <opticl/fail.hpp>
#include <opticl/pipeline.hpp>
#include <utility>

namespace opticl {
namespace {

using Json = nlohmann::ordered_json;

constexpr int newest_version = 1;
constexpr std::size_t most_steps = 256;

/// The words of each step. Quotes keep spaces and ! in a word.
std::vector<std::vector<std::string>> words_of(std::string_view text) {
  std::vector<std::vector<std::string>> steps(1);
  char quote = 0;
  bool in_word = false;
  for (const char letter : text) {
    if (!quote && (letter == '!' || trimmed({&letter, 1}).empty())) {
      if (letter == '!') steps.emplace_back();
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) steps.back().emplace_back();
    if (quote ? letter == quote : letter == '"' || letter == '\'') {
      quote = quote ? '\0' : letter;
    } else {
      steps.back().back() += letter;
    }
  }
  if (quote) refuse("a {} is never closed", quote);
  return steps;
}

/// A step without a name takes its algorithm's, with a number from the second on.
void add_step(Pipeline& pipeline, Pipeline::Step step) {
  if (pipeline.steps.size() == most_steps) refuse("a pipeline may have up to {} steps", most_steps);
  const auto earlier = std::ranges::count(pipeline.steps, step.algorithm, &Pipeline::Step::algorithm);
  if (step.name.empty()) step.name = step.algorithm + (earlier ? std::to_string(earlier + 1) : "");
  pipeline.steps.push_back(std::move(step));
}

void check_keys(const Json& object, const std::vector<std::string>& known) {
  if (!object.is_object()) refuse("{} should be an object with the keys {}", object.type_name(), joined(known));
  for (const auto& item : object.items()) {
    if (!std::ranges::count(known, item.key()))
      refuse("there is no key '{}'.{}", item.key(), suggestion(item.key(), known));
  }
}

std::string text_of(const Json& value) {
  if (!value.is_array()) return value.is_string() ? value.get<std::string>() : value.dump();
  std::vector<std::string> parts;
  for (const Json& part : value) parts.push_back(part.dump());
  return joined(parts, ",");
}

}  // namespace

Pipeline Pipeline::from_chain(std::string_view text) {
  Pipeline pipeline;
  for (const auto& words : words_of(text)) {
    if (words.empty())
      refuse("step {} is empty; write steps such as 'lenslet white=w.png ! depth'", pipeline.steps.size() + 1);
    Step step{.algorithm = words[0]};
    if (!pipeline.steps.empty()) step.inputs = {pipeline.steps.back().name};
    for (std::string_view word : std::span(words).subspan(1)) {
      if (word.starts_with("--")) word.remove_prefix(2);
      const auto equals = word.find('=');
      const std::string key(word.substr(0, equals));
      if (!step.parameters.emplace(key, std::string(equals == word.npos ? "true" : word.substr(equals + 1))).second)
        refuse("{}: {} is given twice", words[0], key);
    }
    add_step(pipeline, std::move(step));
  }
  return pipeline;
}

Pipeline Pipeline::from_json(std::string_view text) try {
  const auto shallow = [](int depth, Json::parse_event_t, Json&) {
    return depth < 16 || (refuse("it nests too deeply"), false);
  };
  const Json document = Json::parse(text, shallow, true, true);
  if (!document.is_object() || document.value("format", "") != "opticl-pipeline")
    refuse(R"(it needs "format": "opticl-pipeline")");
  if (const int version = document.at("version"); version > newest_version)
    refuse("it has version {}, and this opticl reads up to {}; upgrade opticl", version, newest_version);
  check_keys(document, {"format", "version", "description", "inputs", "steps", "outputs"});
  Pipeline pipeline{.inputs = document.value("inputs", std::vector<std::string>())};
  for (const Json& item : document.at("steps")) {
    check_keys(item, {"name", "algorithm", "inputs", "parameters"});
    Step step{item.value("name", ""), item.at("algorithm"),
              item.value("inputs", pipeline.steps.empty() ? pipeline.inputs : std::vector{pipeline.steps.back().name})};
    const Json parameters = item.value("parameters", Json::object());
    for (const auto& parameter : parameters.items()) step.parameters[parameter.key()] = text_of(parameter.value());
    add_step(pipeline, std::move(step));
  }
  const Json outputs = document.value("outputs", Json::object());
  for (const auto& output : outputs.items()) pipeline.outputs.emplace_back(output.key(), output.value());
  return pipeline;
} catch (const Json::exception& error) {
  const std::string_view message = error.what();
  refuse("it is not a valid pipeline:{}", message.substr(message.find(']') + 1));
}

}  // namespace opticl
