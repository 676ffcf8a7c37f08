#pragma once

#include <opticl/registry.hpp>
#include <opticl/video.hpp>

/// Any algorithm or pipeline, from inputs of any kind to a Result. Link to opticl::job.
///
///     const job::Result result = job::run({"depth", {.outputs = {"confidence"}}}, {"views/"});
///
/// Notes, progress and cancellation go through the callbacks of DeviceOptions. See also run.hpp.
namespace opticl::job {

/// An input, or a parameter's value. Text is a file's name wherever a file is what is wanted, and a short array may
/// stand for text such as A:B.
struct Input {
  using Paths = std::vector<io::Path>;

  Input() = default;
  Input(const char* text) : value(Paths{text}) {}
  Input(const std::string& text) : value(Paths{text}) {}
  Input(const io::Path& path) : value(Paths{path}) {}
  /// Files that make up one input, such as frames, views or bands.
  Input(Paths paths) : value(std::move(paths)) {}
  Input(const HostArray& array) : value(io::Dataset{array}) {}
  Input(io::Dataset data) : value(std::move(data)) {}
  Input(Raster raster) : value(std::move(raster)) {}
  Input(Scene scene) : value(std::move(scene)) {}
  /// On the runner's own device, in a type that the algorithm takes.
  Input(DeviceArray array, Metadata metadata = {}) : value(std::move(array)), device_metadata(std::move(metadata)) {}
  /// For a stream.
  Input(io::Video video) : value(std::move(video)) {}

  /// The first file's name, or else nothing.
  std::string name() const;

  std::variant<Paths, io::Dataset, Raster, Scene, DeviceArray, io::Video> value;
  Metadata device_metadata;
};

using Inputs = std::vector<Input>;

struct Target {
  /// An output's name, or nothing for the main one. Names joined by + make one picture, side by side, and there
  /// `input` is the first input.
  std::string output;
  io::Destination destination;
};

struct Request {
  std::map<std::string, Input> parameters;
  /// To make besides the main one and those of the targets.
  std::vector<std::string> outputs;
  std::vector<Target> targets;
  /// How the files of inputs and parameters are laid out.
  io::ReadOptions layout;
  /// By output. The one without a name is for the main output and for all maps.
  std::map<std::string, io::Look> looks;
  /// A warning is an InputError, and nothing is saved.
  bool strict = false;
  /// Makes every output that a window could show.
  bool for_viewing = false;
  /// Of the parameters that warnings name.
  Spelling spelling = as_flag;

  /// Whether a target's name has {name} in it, as those of a batch do.
  bool names_items() const;
};

/// What `strict` makes of warnings.
class StrictError : public InputError {
 public:
  explicit StrictError(const std::vector<std::string>& warnings);
};

struct NamedOutput : io::Output {
  std::string name;
  /// In place of the array, if the run was asked to leave it there.
  DeviceArray on_device;
  /// The values between which it lies whatever the data, if the algorithm knows them.
  std::optional<Interval> range;
  bool preview = false;
  /// Also where the array is empty, because it is on the device or went to its file piece by piece.
  ArraySpec spec;
};

struct Result {
  std::string algorithm, device;
  /// Those that were made, the main one first.
  std::vector<NamedOutput> outputs;
  Report report;
  /// Empty when the result can be trusted.
  std::vector<std::string> warnings;
  /// The files that were read, and those that are saved.
  std::vector<io::Path> sources, files;
  std::int64_t device_memory_bytes = 0;
  /// The first input, where a target shows it.
  io::Output input;
  /// The entries of an input folder that were not used.
  std::vector<io::Path> left_out;

  /// Refuses an unknown name.
  const NamedOutput& operator[](const std::string& name) const;
  /// One line with the keys of the command's JSON.
  std::string json() const;
};

/// An algorithm or pipeline whose parameters have been read and checked. Copies share that, and any thread may use one.
class Job {
 public:
  Job(Registry::Entry entry, Request request = {});
  Job(const std::string& algorithm, Request request = {});
  /// `text` is a chain such as `lenslet white=w.png ! depth`, or a JSON file's name. The request's parameters, each
  /// named `step.parameter`, go before the text's.
  static Job pipeline(const std::string& text, Request request = {});

  const AlgorithmInfo& info() const;
  const Request& request() const;
  /// How many inputs one run takes.
  std::size_t arity() const;
  /// Those that its parameters and its pipeline were read from.
  const std::vector<io::Path>& files() const;
  /// False once any of those has changed, or a folder or a sidecar has added to them.
  bool is_current() const;

  /// Refuses, before any work, targets that `save` would.
  void check_targets() const;
  /// Stages the targets' files, none of which may replace one that was read.
  void save(const Result& result, io::Writer& writer) const;

  struct State;
  const State& state() const { return *state_; }

 private:
  explicit Job(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// The parameter that stands in the place of an input, or null.
const ParameterInfo* subject_of(const AlgorithmInfo& info);

/// A device that opens in the background while files are read, with a pool of pinned memory. Copies share both.
class Processor {
 public:
  /// As Device::open.
  explicit Processor(const std::string& choice = {}, const DeviceOptions& options = {});
  Processor(const DeviceInfo& info, const DeviceOptions& options);

  /// Waits until it is open.
  const Device& device() const;
  const DeviceOptions& options() const;
  /// Uninitialised, and pinned unless much already is. It returns to the pool when its last copy dies. Any thread may
  /// call.
  HostArray memory(const ArraySpec& spec) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct RunOptions {
  /// Arrays to write outputs into, by name.
  std::map<std::string, HostArray> into;
  /// Leaves the outputs on the device.
  bool on_device = false;
  /// The input follows the last run's, as a video's frames do.
  bool follows = false;
  /// Some reports take launches of their own, which a tight loop can do without.
  bool report = true;
};

struct Loaded;

/// Runs a job on one device, and keeps its latest plans. Use it from one thread at a time.
class Runner {
 public:
  Runner(Job job, Processor processor, std::size_t plans_kept = 1);

  const Job& job() const { return job_; }
  const Processor& processor() const { return processor_; }

  /// Several files may follow each other for an algorithm with one input. It saves nothing.
  Result run(const Inputs& inputs, const RunOptions& options = {});
  /// The algorithm that `run` would use for such inputs.
  std::shared_ptr<Algorithm> plan(const Inputs& inputs);

  /// The second half of `run`, for batches and streams, which load on other threads.
  Result compute(const Loaded& loaded, const RunOptions& options = {});
  void prefetch(const Loaded& loaded);
  void forget_plans() { plans_.clear(); }

 private:
  struct Plan {
    std::string key;
    std::shared_ptr<Algorithm> algorithm;
    int runs = 0;
  };

  Plan& plan_for(const Loaded& loaded);

  Job job_;
  Processor processor_;
  std::size_t plans_kept_;
  std::string last_plan_;
  /// The latest last.
  std::vector<Plan> plans_;
  /// From the checks that failed on this device, once those have been looked up.
  std::optional<std::vector<std::string>> device_warnings_;
};

/// Runs a job and saves its targets: at once, as a stream or tile by tile, as suits it. run.hpp offers more choices.
Result run(const Job& job, const Inputs& inputs, const Processor& processor = Processor());

}  // namespace opticl::job
