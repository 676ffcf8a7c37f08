#pragma once

#include <opticl/run.hpp>
#include <opticl/timeline.hpp>

namespace opticl::job {

struct Job::State {
  Registry::Entry entry;
  Request request;
  /// The outputs to make besides the main one.
  std::vector<std::string> wanted;
  bool shows_input = false;
  Settings settings;
  /// Those that the parameters and the pipeline were read from, and what cast doubt on them.
  std::vector<io::Path> files;
  std::vector<io::Path> left_out;
  std::vector<std::string> warnings;
  Planner planner;
  /// A pipeline's own text, which has its steps and their wiring.
  std::string pipeline_text;
  /// Its file, if it has one.
  std::vector<io::Path> pipeline_files;
  /// Of all that the parameters depend on, as it was before they were read.
  std::string stamps;

  /// The outputs in a target, by their declared names.
  std::vector<std::string> parts_of(const Target& target) const;
  Kind kind_of(const Target& target) const;
};

/// Inputs in the form that an algorithm takes. A raster has only been opened.
struct Loaded {
  /// Of the first file, for messages.
  std::string name;
  std::vector<ArraySpec> specs;
  /// One of these three has the inputs.
  HostArrays arrays;
  DeviceArrays on_device;
  std::optional<Raster> raster;
  /// The first input's metadata, and the type that it came in.
  Metadata metadata;
  std::optional<DType> scale;
  /// The subject, for an algorithm that has one.
  Settings settings;
  std::vector<io::Path> files;
  std::vector<io::Path> left_out;
  std::vector<std::string> warnings;
  /// In a stream, unusable data are no error. Where it follows another frame, the algorithm is not restarted.
  bool in_stream = false, follows = false;
  /// In place of the arrays: a recording to pick frames from, which needs the device, and how to load those.
  std::optional<io::Video> recording;
  std::function<void(const io::Dataset& picked, Loaded& into)> load_picked;
};

/// The input as a video, if it is a file or folder of too many frames to hold at once.
std::optional<io::Video> long_recording(const Input& input, const io::ReadOptions& options);
/// With the best frames of its recording as its array.
Loaded with_picked_frames(const Job& job, const Loaded& loaded, const Device& device);

/// One for each of the job's inputs, with files that follow each other joined.
Inputs grouped(const Job& job, const Inputs& inputs);
/// `on_shape` hears what an input will be, once the headers of its files are read.
Loaded load(const Job& job, const Inputs& inputs, const HostAllocator& allocate, Timeline* timeline,
            bool in_stream = false, const std::function<void(const ArraySpec&)>& on_shape = {});
/// How the job's inputs are read, and how the files of a parameter are.
io::ReadOptions input_layout(const Job& job);
io::ReadOptions parameter_layout(io::ReadOptions layout);
/// Whether a parameter that takes text, such as a coordinate system, is given a file's name.
bool names_file(const ParameterInfo& parameter, const Input& value);
/// The text, or what the named file holds. `loaded` gains its files and warnings.
Setting load_setting(const ParameterInfo& parameter, const Input& value, io::ReadOptions layout, Loaded& loaded);

std::unique_ptr<Algorithm> plan_algorithm(const Job& job, const Loaded& loaded, const Device& device);
/// What a run that has been checked gives, with these arrays as its outputs.
Result result_of(const Job& job, const Loaded& loaded, const Algorithm& algorithm, const HostArrays& arrays,
                 Report report, const std::vector<std::string>& doubts);
/// Of the checks that failed on this device.
std::vector<std::string> verification_warnings(const AlgorithmInfo& info, const Processor& processor);

/// A sentence that names them; empty for none.
std::string note_on(const std::vector<io::Path>& left_out);

/// Their names, as a Result lists them.
std::vector<io::Path> files_of(const std::vector<Target>& targets);
/// What a target saves. `look` may change how each output in it is shown.
io::Output output_for(const Job& job, const Target& target, const Result& result,
                      const std::function<io::Output(const NamedOutput&)>& look = {});
void save(const Job& job, const std::vector<Target>& targets, const Result& result, io::Writer& writer);

/// A stream to other targets than the job's own.
Result run_stream(Runner& runner, const Inputs& inputs, const std::vector<Target>& targets, io::Writer& writer);
/// Empty on the ranks that report to rank 0.
std::optional<Result> run_tiles(const Job& job, const Inputs& inputs, const Execution& how);

}  // namespace opticl::job
