#pragma once

#include <map>
#include <opticl/parameter.hpp>

namespace opticl {

class Device;

/// Gives a float32 score for each of some frames. The higher are the better.
using FrameRanking = std::function<HostArray(const HostArray& frames)>;

/// An input or an output of an algorithm.
struct Port {
  std::string name;
  Kind kind = Kind::array;
  std::string help;
  /// For an input, the types that it takes as they are. The command converts others to float32 or complex64.
  std::vector<DType> dtypes;
  /// For an output: its values keep the first input's scale, so pictures of it keep that input's brightness.
  bool in_input_scale = false;
  /// For an output: it is the one to show first in a window.
  bool preview = false;
  /// For an output: it needs parameters that may be absent, so it is made only when it is named.
  bool on_request = false;
  /// For an input: integers keep the header's nodata values. Otherwise they become float32 with NaN.
  bool takes_nodata = false;
  /// For an input: it only moves values, so they stay as they are stored, with their scale.
  bool keeps_stored_values = false;
  /// For an input: refuses a shape beyond the algorithm's limits, so that such a file need not be read.
  std::function<void(const ArraySpec&)> check_shape;
  /// For an input of frames: RGB stays RGB, and a Bayer mosaic is expected.
  bool keeps_colour = false;
  /// For an input of frames: plans the ranking of so many at a time.
  std::function<FrameRanking(const Device&, const ArraySpec& frames)> ranking;
  /// For one of several inputs: in a chain it takes the last step's output of this name, or else of its own.
  std::string fed_by;
};

/// All that the command, its help and pipelines know of an algorithm.
struct AlgorithmInfo {
  std::string name;
  std::string summary;
  /// What follows the algorithm's name on a typical command line.
  std::string example;
  std::vector<Port> inputs;
  /// The main output first.
  std::vector<Port> outputs;
  std::vector<ParameterInfo> parameters;
  /// A plan depends on all of the input's metadata, not only on what parameters look up in it.
  bool takes_metadata = false;
  /// It needs all frames of a series at once, so a video is no stream to it.
  bool takes_whole_series = false;
  /// The algorithms that a pipeline is made of.
  std::vector<std::string> steps;
  /// Its class is also a Tiled.
  bool works_in_tiles = false;
  /// In a batch, each item follows the one before, as a stream's frames do.
  bool links_items = false;

  /// These refuse an unknown name, and suggest the nearest.
  int output_index(const std::string& output) const;
  int parameter_index(const std::string& parameter) const;
};

using Settings = std::map<std::string, Setting>;

namespace detail {

/// Runs `action`, and puts the parameter's name in front of any InputError.
void naming(const ParameterInfo& parameter, const std::function<void()>& action);

}  // namespace detail

/// An algorithm's description together with the bindings to its typed options.
template <class Options>
class Declaration {
 public:
  /// `switches` gives, for each output that is made only on request, the option that asks for it.
  Declaration(AlgorithmInfo info, std::vector<Parameter<Options>> parameters,
              std::map<std::string, bool Options::*> switches = {})
      : info_(std::move(info)), parameters_(std::move(parameters)), switches_(std::move(switches)) {
    for (const auto& each : parameters_) info_.parameters.push_back(each.info);
    info_.takes_metadata = requires(Options options) { options.metadata; };
  }

  const AlgorithmInfo& info() const { return info_; }

  const Options& checked(const Options& options) const {
    for (const auto& each : parameters_) detail::naming(each.info, [&] { each.check(options); });
    return options;
  }

  /// The metadata supply what the settings lack, and go whole to options that have a member of that name.
  Options parse(Settings settings, const std::vector<std::string>& wanted_outputs,
                const Metadata& metadata = {}) const {
    Options options;
    if constexpr (requires { options.metadata; }) options.metadata = metadata;
    for (const ParameterInfo& each : info_.parameters) {
      if (const auto value = each.from_header ? each.from_header(metadata) : std::nullopt)
        settings.emplace(each.name, *value);
    }
    for (const auto& setting : settings) {
      const auto& target = parameters_[info_.parameter_index(setting.first)];
      detail::naming(target.info, [&] { target.assign(options, setting.second); });
    }
    for (const auto& name : wanted_outputs) {
      info_.output_index(name);
      if (const auto found = switches_.find(name); found != switches_.end()) options.*(found->second) = true;
    }
    return checked(options);
  }

 private:
  AlgorithmInfo info_;
  std::vector<Parameter<Options>> parameters_;
  std::map<std::string, bool Options::*> switches_;
};

}  // namespace opticl
