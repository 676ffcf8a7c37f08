#pragma once

#include <opticl/declaration.hpp>
#include <opticl/device.hpp>

namespace opticl {

using Figure = std::variant<bool, std::int64_t, double, std::string, std::vector<double>,
                            std::vector<std::vector<double>>, std::vector<std::string>>;
/// What a run found besides its arrays; the keys of the command's JSON.
using Report = std::vector<std::pair<std::string, Figure>>;

/// An algorithm's output arrays, by their declared names.
template <class Array>
class Named {
 public:
  Named(const std::vector<std::string>& names, const std::vector<Array>& arrays) : names_(names), arrays_(arrays) {}

  const Array& operator[](std::string_view name) const {
    return arrays_.at(std::ranges::find(names_, name) - names_.begin());
  }

 private:
  const std::vector<std::string>& names_;
  const std::vector<Array>& arrays_;
};

/// A computation planned for one device, one set of input shapes and one set of options.
///
/// A subclass has a type `Options`, a static `declaration()`, and a constructor that takes the device, an ArraySpec
/// per input and the options. That constructor compiles and allocates, so that `schedule` only queues work.
class Algorithm {
 public:
  Algorithm(const Algorithm&) = delete;
  Algorithm& operator=(const Algorithm&) = delete;
  virtual ~Algorithm() = default;

  const Device& device() const { return device_; }
  const std::vector<ArraySpec>& inputs() const { return inputs_; }
  /// In the declaration's order; empty for an output that was not asked for. Calls may leave those off the end.
  const std::vector<ArraySpec>& outputs() const { return outputs_; }

  /// Queues the work on the device's compute queue and returns at once.
  void enqueue(const DeviceArrays& inputs, const DeviceArrays& outputs);
  /// Like `enqueue`, but it waits wherever it must see how much work is needed, and then calls `check`.
  void run_on_device(const DeviceArrays& inputs, const DeviceArrays& outputs);

  /// Uploads, computes, downloads, waits and calls `check`. Pinned arrays are fastest. The first call allocates the
  /// device's copies.
  void run(const HostArrays& inputs, const HostArrays& outputs);
  HostArrays run(const HostArrays& inputs);
  /// Like `run`, with an output for each that was planned. Unless the algorithm works in strips, it reads all first.
  virtual void run_raster(const Raster& raster, const HostArrays& outputs);
  /// Starts uploading the inputs of the run after the next, where that can help. They must not change until then.
  void prefetch(const HostArrays& inputs);
  /// Forgets earlier frames, where it compares with them.
  virtual void restart() {}
  /// Looks at how the last run went. Throws InputError where its data proved unusable.
  void check();
  /// Why the result that was last checked may be wrong.
  std::vector<std::string> warnings() const;
  /// The figures of the last run, waiting for it if need be. Throws InputError where its data proved unusable.
  virtual Report report() const { return {}; }
  /// A caption for each plane of an output, or none.
  virtual std::vector<std::string> labels(int /*output*/) const { return {}; }
  /// The metadata to save with an output, given that of the first input. A pipeline asks before the first run too.
  virtual Metadata metadata(int /*output*/, const Metadata& /*input*/) const { return {}; }

  /// What an output's Kind needs besides its array.
  virtual Value value(int /*output*/) const { return {}; }

  /// The values between which a map lies whatever the data, if the plan knows them.
  virtual std::optional<Interval> range(int /*output*/) const { return {}; }

  DeviceArrays allocate_outputs() const;
  template <class Array>
  Named<Array> named(const std::vector<Array>& outputs) const {
    return {output_names_, outputs};
  }
  const std::string& output_name(int output) const { return output_names_.at(output); }

 protected:
  /// Refuses inputs whose type the declaration does not list.
  Algorithm(Device device, const AlgorithmInfo& info, std::vector<ArraySpec> inputs);

  void set_outputs(std::vector<ArraySpec> outputs) { outputs_ = std::move(outputs); }
  /// The same by name. Those left out are not made.
  void plan_outputs(const std::map<std::string, ArraySpec>& outputs);
  /// Adds a warning that holds for every run of this plan.
  void warn(std::string warning) { planned_warnings_.push_back(std::move(warning)); }
  /// The warnings of the last run, for `check`. Refuses data that proved unusable.
  virtual std::vector<std::string> inspect() const { return {}; }
  /// Does the work of `run_on_device`. An algorithm that iterates until it converges overrides it.
  virtual void complete(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
    schedule(queue, inputs, outputs);
  }
  virtual void schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) = 0;
  /// Does the work of `run` on whole arrays. An algorithm that can work in pieces overrides it.
  virtual void stream(const HostArrays& inputs, const HostArrays& outputs);
  /// Allocates the device's copies for `run` now, for a plan that is about to take whatever memory is left.
  void reserve_staging();
  /// Queues the uploads, the work and the downloads; the event is the last of those.
  Event enqueue_from_host(const HostArrays& inputs, const HostArrays& outputs);

 private:
  /// On a device that shares the host's memory. False if no array is worth it, and nothing has then been done.
  bool runs_in_place(const HostArrays& inputs, const HostArrays& outputs);
  /// Stages each array that has no place on the device yet.
  Event enqueue_staged(const HostArrays& inputs, const HostArrays& outputs, const DeviceArrays& placed_inputs,
                       const DeviceArrays& placed_outputs);

  Device device_;
  std::string name_;
  std::vector<std::string> output_names_, planned_warnings_, checked_warnings_;
  std::vector<ArraySpec> inputs_;
  std::vector<ArraySpec> outputs_;
  DeviceArrays staged_inputs_;
  DeviceArrays staged_outputs_;
  struct Prefetched {
    HostArrays from;
    DeviceArrays to;
    Event done;
  };
  std::array<Prefetched, 2> prefetched_;
};

}  // namespace opticl
