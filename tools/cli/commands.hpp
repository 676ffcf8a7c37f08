#pragma once

#include <opticl/registry.hpp>

#include "cli/session.hpp"

namespace opticl::cli {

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
};

struct BenchRequest {
  std::vector<std::string> cases;
  std::string size = "full";
  int repeats = 0;
};

void run_algorithm(const Registry::Entry& entry, const Request& request, Session& session);
void run_bench(const BenchRequest& request, Session& session);
void list_devices(bool json);
void list_algorithms(bool json);

/// A parameter's help with its unit, range and default.
std::string describe(const ParameterInfo& parameter);
/// What stands for a parameter's value in the help.
std::string placeholder(const ParameterInfo& parameter);

}  // namespace opticl::cli
