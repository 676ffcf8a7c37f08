#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/kinds.hpp>
#include <opticl/verification.hpp>
#include <thread>

#include "job/fingerprint.hpp"

namespace opticl::job {
namespace {

/// All that a plan depends on besides the parameters.
std::string plan_key(const AlgorithmInfo& info, const Loaded& loaded) {
  std::string key;
  for (const ArraySpec& spec : loaded.specs) key += to_string(spec);
  for (const ParameterInfo& parameter : info.parameters)
    key += parameter.from_header ? "|" + parameter.from_header(loaded.metadata).value_or("") : "";
  if (!info.takes_metadata) return key;
  Metadata timeless = loaded.metadata;
  timeless.times.clear();
  return key + text_of(timeless);
}

/// A warning, if an item should follow the last and has needed a plan of its own.
std::vector<std::string> broken_link(const AlgorithmInfo& info, const RunOptions& options, const std::string& last_plan,
                                     const std::string& plan) {
  if (!info.links_items || !options.follows || last_plan.empty() || last_plan == plan) return {};
  return {"it differs in shape or optics from the item before, so it is not registered to that one"};
}

io::Look look_for(const Request& request, const Port& port, bool main) {
  const auto given = [&](const std::string& name) {
    return request.looks.contains(name) ? request.looks.at(name) : io::Look();
  };
  const io::Look own = given(port.name), common = main || port.kind == Kind::map ? given("") : io::Look();
  return {own.range ? own.range : common.range, own.colour_map.empty() ? common.colour_map : own.colour_map};
}

/// What an output shares with the first input, whatever the algorithm.
void inherit(const Loaded& loaded, const Port& port, NamedOutput& output) {
  const Metadata& input = loaded.metadata;
  Metadata& own = output.metadata;
  own.white = port.in_input_scale ? input.white : std::nullopt;
  const int channels = output.array.empty() || !io::has_channels(output) ? 1 : output.spec.shape.back();
  if (port.in_input_scale && own.bands.empty() && std::ssize(input.bands) == channels) {
    own.bands = input.bands;
    own.as_stored = input.as_stored;
    own.forget_nodata();
  }
  const bool has_same_frames = !loaded.specs.empty() && std::ssize(input.times) == loaded.specs[0].shape[0] &&
                               output.spec.shape[0] == loaded.specs[0].shape[0] &&
                               output.spec.rank() >= loaded.specs[0].rank();
  if (loaded.in_stream || (own.times.empty() && has_same_frames)) own.times = input.times;
}

NamedOutput output_of(const Job& job, const Loaded& loaded, const Algorithm& algorithm, int index,
                      const HostArray& array) {
  const Port& port = job.info().outputs[index];
  NamedOutput output{{.array = array,
                      .kind = port.kind,
                      .scale = port.in_input_scale ? loaded.scale : std::nullopt,
                      .labels = algorithm.labels(index),
                      .metadata = algorithm.metadata(index, loaded.metadata),
                      .value = algorithm.value(index),
                      .look = look_for(job.request(), port, index == 0)},
                     port.name,
                     {},
                     algorithm.range(index),
                     port.preview};
  // A model's size is not known when its output is planned.
  if (const auto* model = std::get_if<ModelFile>(&output.value)) output.array = model->bytes;
  output.spec = output.array.empty() ? algorithm.outputs()[index] : output.array.spec();
  inherit(loaded, port, output);
  return output;
}

/// A large file's shape is known long before its values. A plan for that shape alone, which is thrown away, compiles
/// most of what the real one will need.
Loaded load_while_compiling(const Job& job, const Inputs& inputs, const Processor& processor) {
  constexpr std::int64_t least_bytes = 32 << 20;
  std::jthread compiler;
  const auto plan_ahead = [&](const std::stop_token& is_read, const ArraySpec& spec) {
    try {
      const Device& device = processor.device();
      if (is_read.stop_requested()) return;
      const std::vector specs(job.info().inputs.size(), spec);
      compile_together([&] { job.state().planner(device.understudy(), specs, {}); });
    } catch (const std::exception&) {
      // It ends at its first launch, and the real plan says if anything is wrong.
    }
  };
  return load(job, inputs, {}, processor.options().timeline.get(), false, [&](const ArraySpec& spec) {
    if (!compiler.joinable() && spec.bytes() >= least_bytes) compiler = std::jthread(plan_ahead, spec);
  });
}

void blank(const HostArray& array) {
  std::ranges::fill(array.bytes(), std::byte{0});
  if (array.dtype() == DType::float32) std::ranges::fill(array.values<float>(), NAN);
}

void run_on_device(Algorithm& algorithm, const Loaded& loaded, const DeviceArrays& outputs) {
  DeviceArrays inputs = loaded.on_device;
  HostArrays arrays = loaded.arrays;
  if (loaded.raster) loaded.raster->read(0, arrays.emplace_back(loaded.raster->spec));
  for (const HostArray& array : arrays) inputs.push_back(algorithm.device().put(array));
  algorithm.run_on_device(inputs, outputs);
}

/// Fills `arrays`, or else returns the outputs on the device.
DeviceArrays run_algorithm(Algorithm& algorithm, const Loaded& loaded, const HostArrays& arrays) {
  if (!arrays.empty() && loaded.on_device.empty()) {
    loaded.raster ? algorithm.run_raster(*loaded.raster, arrays) : algorithm.run(loaded.arrays, arrays);
    return {};
  }
  DeviceArrays outputs = algorithm.allocate_outputs();
  run_on_device(algorithm, loaded, outputs);
  Queue& queue = algorithm.device().compute();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (!arrays[i].empty()) queue.download(outputs[i], arrays[i]);
  }
  queue.finish();
  return arrays.empty() ? outputs : DeviceArrays();
}

}  // namespace

std::vector<std::string> verification_warnings(const AlgorithmInfo& info, const Processor& processor) {
  const Device& device = processor.device();
  if (processor.options().on_note && should_suggest_verify(device.info()))
    device.note(fmt::format("drivers can miscompile, and nothing has checked this one on {}; 'opticl verify' does that",
                            device.info().name));
  std::vector<std::string> warnings;
  for (const std::string& algorithm : info.steps.empty() ? std::vector{info.name} : info.steps) {
    if (const auto checks = failed_checks(device.info(), algorithm); !checks.empty()) {
      warnings.push_back(
          fmt::format("{} may be wrong on {} with this driver, where 'opticl verify' failed at {}; choose another "
                      "`device`, or update the driver",
                      algorithm, device.info().name, joined(checks)));
    }
  }
  return warnings;
}

std::unique_ptr<Algorithm> plan_algorithm(const Job& job, const Loaded& loaded, const Device& device) {
  const Job::State& state = job.state();
  const Timeline::Scope scope(device.timeline(), "plan " + job.info().name, "setup");
  Settings settings = loaded.settings;
  settings.insert(state.settings.begin(), state.settings.end());
  const Planner planner = loaded.settings.empty() ? state.planner : state.entry.configure(settings, state.wanted);
  std::unique_ptr<Algorithm> algorithm;
  compile_together([&] { algorithm = planner(device, loaded.specs, loaded.metadata); });
  return algorithm;
}

Result result_of(const Job& job, const Loaded& loaded, const Algorithm& algorithm, const HostArrays& arrays,
                 Report report, const std::vector<std::string>& doubts) {
  const AlgorithmInfo& info = job.info();
  const Request& request = job.request();
  Result result{.algorithm = info.name,
                .device = algorithm.device().info().name,
                .report = std::move(report),
                .sources = job.state().files};
  const auto read_doubts = loaded.raster && loaded.raster->warnings ? loaded.raster->warnings() : loaded.warnings;
  for (const auto& some : {job.state().warnings, read_doubts, doubts}) {
    for (const std::string& warning : some) result.warnings.push_back(spelled(warning, request.spelling));
  }
  if (request.strict && !result.warnings.empty()) throw StrictError(result.warnings);

  for (int i = 0; i < std::ssize(algorithm.outputs()); ++i) {
    if (algorithm.outputs()[i].empty()) continue;
    result.outputs.push_back(output_of(job, loaded, algorithm, i, arrays.empty() ? HostArray() : arrays[i]));
    result.outputs.back().warnings = result.warnings;
  }
  if (job.state().shows_input) {
    result.input = {loaded.raster ? HostArray(loaded.raster->spec) : loaded.arrays.at(0),
                    Kind::pictures,
                    loaded.scale,
                    {},
                    loaded.metadata};
    if (loaded.raster) loaded.raster->read(0, result.input.array);
  }
  result.sources.insert(result.sources.end(), loaded.files.begin(), loaded.files.end());
  result.files = files_of(request.targets);
  result.left_out = job.state().left_out;
  result.left_out.insert(result.left_out.end(), loaded.left_out.begin(), loaded.left_out.end());
  if (!result.left_out.empty() && !loaded.follows) algorithm.device().note(note_on(result.left_out));
  result.device_memory_bytes = algorithm.device().memory_use().peak;
  return result;
}

Runner::Runner(Job job, Processor processor, std::size_t plans_kept)
    : job_(std::move(job)), processor_(std::move(processor)), plans_kept_(std::max<std::size_t>(plans_kept, 1)) {}

Result Runner::run(const Inputs& inputs, const RunOptions& options) {
  // Pinning takes as long as one slow transfer, so only a runner that is used again does it.
  const HostAllocator pinned = std::bind_front(&Processor::memory, processor_);
  if (plans_.empty()) return compute(load_while_compiling(job_, inputs, processor_), options);
  return compute(load(job_, inputs, pinned, processor_.options().timeline.get()), options);
}

std::shared_ptr<Algorithm> Runner::plan(const Inputs& inputs) {
  const Loaded loaded = load(job_, inputs, {}, nullptr);
  return plan_for(loaded.recording ? with_picked_frames(job_, loaded, processor_.device()) : loaded).algorithm;
}

Runner::Plan& Runner::plan_for(const Loaded& loaded) {
  const std::string key = plan_key(job_.info(), loaded);
  // A stream's first frame is the sample for all.
  if (const auto kept = std::ranges::find(plans_, key, &Plan::key);
      kept != plans_.end() && (loaded.settings.empty() || loaded.follows)) {
    std::rotate(kept, kept + 1, plans_.end());
    return plans_.back();
  }
  const Device& device = processor_.device();
  if (!device_warnings_) device_warnings_ = verification_warnings(job_.info(), processor_);
  // A plan may take whatever memory is left, so earlier ones stay only while they take little.
  while (!plans_.empty() && (plans_.size() >= plans_kept_ || !loaded.settings.empty() ||
                             device.memory_use().in_use > device.info().memory_bytes / 8))
    plans_.erase(plans_.begin());
  return plans_.emplace_back(Plan{key, plan_algorithm(job_, loaded, device)});
}

void Runner::prefetch(const Loaded& loaded) {
  if (!plans_.empty()) plans_.back().algorithm->prefetch(loaded.arrays);
}

Result Runner::compute(const Loaded& loaded, const RunOptions& options) {
  const AlgorithmInfo& info = job_.info();
  const Device& device = processor_.device();
  if (loaded.recording) return compute(with_picked_frames(job_, loaded, device), options);
  const auto naming = [&](const auto& action) {
    try {
      return action();
    } catch (const InputError& error) {
      // A raster is read during the run, and names itself.
      if (loaded.name.empty() || error.message().starts_with(loaded.name + ": ")) throw;
      refuse("{}: {}", loaded.name, error.message());
    }
  };
  Plan& plan = *naming([&] { return &plan_for(loaded); });
  Algorithm& algorithm = *plan.algorithm;
  const Timeline::Scope scope(device.timeline(), "run " + info.name, "host");

  HostArrays arrays;
  for (const auto& given : options.into) info.output_index(given.first);
  for (std::size_t i = 0; i < algorithm.outputs().size() && !options.on_device; ++i) {
    const ArraySpec& spec = algorithm.outputs()[i];
    const auto given = options.into.find(info.outputs[i].name);
    arrays.push_back(given != options.into.end() ? given->second
                     : plan.runs > 0             ? processor_.memory(spec)
                                                 : HostArray(spec));
  }
  ++plan.runs;
  if (!loaded.follows && !options.follows) algorithm.restart();

  Report report;
  DeviceArrays on_device;
  std::vector<std::string> doubts;
  try {
    on_device = naming([&] { return run_algorithm(algorithm, loaded, arrays); });
    doubts = algorithm.warnings();
    std::ranges::copy(broken_link(info, options, std::exchange(last_plan_, plan.key), plan.key),
                      std::back_inserter(doubts));
    if (options.report) report = naming([&] { return algorithm.report(); });
  } catch (const InputError& unusable) {
    if (!loaded.in_stream) throw;
    std::ranges::for_each(arrays, blank);
    doubts = {std::string(unusable.message())};
    report = {{"usable", false}};
  }
  doubts.insert(doubts.begin(), device_warnings_->begin(), device_warnings_->end());
  Result result = result_of(job_, loaded, algorithm, arrays, std::move(report), doubts);
  for (NamedOutput& output : result.outputs)
    output.on_device = on_device.empty() ? DeviceArray() : on_device[info.output_index(output.name)];
  return result;
}

}  // namespace opticl::job
