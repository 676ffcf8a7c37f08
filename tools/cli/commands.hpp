#pragma once

#include <opticl/registry.hpp>
#include <opticl/verification.hpp>

#include "bench/bench.hpp"
#include "cli/session.hpp"

namespace opticl::cli {

/// The exit status where the user's data or words are at fault.
constexpr int bad_input = 2;

/// What the command line asked of one algorithm.
struct Request {
  std::vector<std::string> inputs;
  std::string output;
  std::vector<std::string> saves;  ///< each NAME=FILE
  std::string views;
  std::string shape;
  std::string dtype;
  std::string offset;
  std::string byte_order;
  std::map<std::string, std::string> parameters;
  bool each = false;
  bool resume = false;
  bool show = false;
  int frames = 0;
};

/// For bench, verify and tune.
struct BenchRequest {
  inline static const std::vector<std::string> sizes{"tiny", "small", "full", "large"};
  bench::Size chosen_size() const {
    return size.empty() ? bench::Size::full : static_cast<bench::Size>(detail::find_choice(sizes, size));
  }

  std::vector<std::string> cases;
  std::vector<std::string> outputs;
  std::string size;
  int repeats = 0;
  int seconds = 240;
};

struct CompareRequest {
  std::vector<std::string> files;
  std::vector<std::string> outputs;
  std::string metric = "device";
  std::optional<double> threshold;
};

/// Parses the words after the program's name, does what they ask, and returns the exit status.
int run_command(const std::vector<std::string>& words);

void run_algorithm(const Registry::Entry& entry, const Request& request, Session& session);
/// `text` is a chain or a JSON file's name; `overrides` are each STEP.PARAMETER=VALUE.
void run_pipeline(const std::string& text, Request request, const std::vector<std::string>& overrides,
                  Session& session);
void run_bench(const BenchRequest& request, Session& session);
void run_verify(const BenchRequest& request, Session& session);
void run_tune(const BenchRequest& request, Session& session);
void run_compare(const CompareRequest& request, bool json);
void list_devices(bool json);
void list_algorithms(bool json);

/// A parameter's help with its unit, range and default.
std::string describe(const ParameterInfo& parameter);
/// What stands for a parameter's value in the help.
std::string placeholder(const ParameterInfo& parameter);

}  // namespace opticl::cli
