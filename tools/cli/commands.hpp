#pragma once

#include <opticl/stream.hpp>
#include <opticl/verification.hpp>

#include "bench/bench.hpp"
#include "cli/json.hpp"
#include "cli/session.hpp"

namespace opticl::cli {

/// The exit status where the user's data or words are at fault.
constexpr int bad_input = 2;

/// What the command line asked of one algorithm or pipeline.
struct JobFlags {
  std::vector<std::string> inputs;
  std::string output;
  /// Each NAME=VALUE.
  std::vector<std::string> saves, ranges, colour_maps, overrides;
  std::string views, shape, dtype, offset, byte_order, nodata, reports;
  std::map<std::string, std::string> parameters;
  bool strict = false, each = false, resume = false, show = false, stream = false;
  bool stored_values = false, allow_network = false;
  job::StreamOptions streaming;
};

job::Request request_of(const JobFlags& flags);

/// For bench, verify and tune.
struct BenchRequest {
  inline static const std::vector<std::string> sizes{"tiny", "small", "full", "large", "odd"};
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

/// `make` gets the request, and reads the parameters' files while the device opens.
void run_job(const std::function<job::Job(job::Request)>& make, const JobFlags& flags, Session& session,
             bool works_in_tiles = false);
void run_bench(const BenchRequest& request, Session& session);
void run_verify(const BenchRequest& request, Session& session);
void run_report(const BenchRequest& request, Session& session);
/// These print their rows as they come, and record failures instead of throwing them.
Json timed_cases(const BenchRequest& request, Session& session);
Json verified_cases(const BenchRequest& request, const std::vector<DeviceInfo>& devices, Session& session);
void run_tune(const BenchRequest& request, Session& session);
void run_compare(const CompareRequest& request, bool json);
void list_devices(bool json);
void list_algorithms(bool json);

/// A parameter's help with its unit, range and default.
std::string describe(const ParameterInfo& parameter);
/// What stands for a parameter's value in the help.
std::string placeholder(const ParameterInfo& parameter);

}  // namespace opticl::cli
