#include <algorithm>
#include <opticl/algorithm.hpp>
#include <opticl/fail.hpp>
#include <opticl/tiles.hpp>

namespace opticl {
namespace {

template <class Arrays>
void check_planned(const std::string& algorithm, const char* role, const Arrays& arrays,
                   const std::vector<ArraySpec>& planned) {
  static const ArraySpec none;
  for (std::size_t i = 0; i < std::max(arrays.size(), planned.size()); ++i) {
    const ArraySpec& given = i < arrays.size() ? arrays[i].spec() : none;
    const ArraySpec& expected = i < planned.size() ? planned[i] : none;
    if (given == expected || (given.empty() && expected.empty())) continue;
    const auto describe = [](const ArraySpec& spec) { return spec.empty() ? "nothing" : to_string(spec); };
    refuse("{}: {} {} was planned as {}, and is {}", algorithm, role, i + 1, describe(expected), describe(given));
  }
}

template <class Arrays>
Arrays padded(Arrays arrays, std::size_t count) {
  arrays.resize(count);
  return arrays;
}

DeviceArrays allocate_all(const Device& device, const std::vector<ArraySpec>& specs) {
  DeviceArrays arrays;
  for (const ArraySpec& spec : specs) arrays.push_back(device.allocate(spec));
  return arrays;
}

/// Those that are `placed`, with the gaps filled from `kept`, which gains what it lacks.
DeviceArrays staged(const Device& device, const std::vector<ArraySpec>& specs, DeviceArrays placed,
                    DeviceArrays& kept) {
  placed.resize(specs.size());
  kept.resize(specs.size());
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!placed[i].empty()) continue;
    if (kept[i].empty()) kept[i] = device.allocate(specs[i]);
    placed[i] = kept[i];
  }
  return placed;
}

bool overlap(const HostArray& one, const HostArray& other) {
  const auto starts_before_end = [](const HostArray& a, const HostArray& b) {
    return std::less()(a.bytes().data(), b.bytes().data() + b.bytes().size());
  };
  return starts_before_end(one, other) && starts_before_end(other, one);
}

}  // namespace

void paste(const HostArray& piece, std::array<int, 2> corner, const HostArray& grid) {
  const std::int64_t cell = grid.spec().bytes() / grid.shape()[0] / grid.shape()[1],
                     row_bytes = cell * piece.shape()[1];
  for (std::int64_t row = 0; row < piece.shape()[0]; ++row)
    std::copy_n(&piece.bytes()[row * row_bytes], row_bytes,
                &grid.bytes()[((corner[0] + row) * grid.shape()[1] + corner[1]) * cell]);
}

Algorithm::Algorithm(Device device, const AlgorithmInfo& info, std::vector<ArraySpec> inputs)
    : device_(std::move(device)), name_(info.name), inputs_(std::move(inputs)) {
  for (const Port& port : info.outputs) output_names_.push_back(port.name);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Port& port = info.inputs.at(i);
    if (inputs_[i].count() == 0)
      refuse("the {} has no values: its shape is {}", port.name, to_string(inputs_[i].shape));
    if (port.check_shape) port.check_shape(inputs_[i]);
    if (std::find(port.dtypes.begin(), port.dtypes.end(), inputs_[i].dtype) != port.dtypes.end()) continue;
    std::vector<std::string> names;
    for (const DType dtype : port.dtypes) names.emplace_back(name_of(dtype));
    refuse("the {} is {}, and {} takes {}", port.name, name_of(inputs_[i].dtype), name_, joined(names));
  }
}

void Algorithm::plan_outputs(const std::map<std::string, ArraySpec>& outputs) {
  outputs_.assign(output_names_.size(), {});
  for (const auto& [name, spec] : outputs) {
    const auto found = std::ranges::find(output_names_, name);
    if (found == output_names_.end()) fail("{} declares no output '{}'", name_, name);
    outputs_[found - output_names_.begin()] = spec;
  }
}

void Algorithm::check() {
  checked_warnings_.clear();
  checked_warnings_ = inspect();
}

std::vector<std::string> Algorithm::warnings() const {
  std::vector<std::string> all = planned_warnings_;
  all.insert(all.end(), checked_warnings_.begin(), checked_warnings_.end());
  return all;
}

DeviceArrays Algorithm::allocate_outputs() const { return allocate_all(device_, outputs_); }

void Algorithm::enqueue(const DeviceArrays& inputs, const DeviceArrays& outputs) {
  check_planned(name_, "input", inputs, inputs_);
  check_planned(name_, "output", outputs, outputs_);
  schedule(device_.compute(), inputs, padded(outputs, outputs_.size()));
}

void Algorithm::run_on_device(const DeviceArrays& inputs, const DeviceArrays& outputs) {
  check_planned(name_, "input", inputs, inputs_);
  check_planned(name_, "output", outputs, outputs_);
  complete(device_.compute(), inputs, padded(outputs, outputs_.size()));
  check();
}

void Algorithm::run(const HostArrays& inputs, const HostArrays& outputs) {
  check_planned(name_, "input", inputs, inputs_);
  check_planned(name_, "output", outputs, outputs_);
  stream(inputs, padded(outputs, outputs_.size()));
  check();
}

HostArrays Algorithm::run(const HostArrays& inputs) {
  HostArrays outputs;
  for (const ArraySpec& spec : outputs_) outputs.emplace_back(spec);
  run(inputs, outputs);
  return outputs;
}

void Algorithm::run_raster(const Raster& raster, const HostArrays& outputs) {
  const HostArray whole = device_.pinned(raster.spec);
  raster.read(0, whole);
  run({whole}, outputs);
}

void Algorithm::prefetch(const HostArrays& inputs) {
  const bool is_staged = !staged_inputs_.empty() && std::ranges::none_of(staged_inputs_, &DeviceArray::empty);
  if (!is_staged || !std::ranges::equal(inputs, inputs_, {}, &HostArray::spec)) return;
  std::swap(prefetched_[0], prefetched_[1]);
  Prefetched& slot = prefetched_[1];
  if (slot.to.empty() && 4 * inputs_[0].bytes() * std::ssize(inputs_) > device_.free_memory()) return;
  if (slot.to.empty()) slot.to = allocate_all(device_, inputs_);
  slot.from = inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) slot.done = device_.uploads().upload(inputs[i], slot.to[i]);
}

bool Algorithm::runs_in_place(const HostArrays& inputs, const HostArrays& outputs) {
  if (!device_.info().shares_host_memory) return false;
  const auto placed = [&](const HostArrays& arrays, const HostArrays& others) {
    DeviceArrays all;
    for (const HostArray& array : arrays) {
      const bool is_shared = std::ranges::any_of(others, std::bind_front(overlap, array));
      all.push_back(is_shared ? DeviceArray() : device_.in_place(array));
    }
    return all;
  };
  const DeviceArrays from = placed(inputs, {});
  const DeviceArrays to = placed(outputs, inputs);
  if (std::ranges::all_of(from, &DeviceArray::empty) && std::ranges::all_of(to, &DeviceArray::empty)) return false;
  Queue& queue = device_.compute();
  // Whatever happens, no kernel may still be at work on memory that the caller takes back.
  try {
    enqueue_staged(inputs, outputs, from, to);
    queue.wait(queue.mark());
  } catch (...) {
    queue.finish();
    throw;
  }
  return true;
}

void Algorithm::stream(const HostArrays& inputs, const HostArrays& outputs) {
  if (runs_in_place(inputs, outputs)) return;
  device_.compute().wait(enqueue_from_host(inputs, outputs));
}

void Algorithm::reserve_staging() {
  staged(device_, inputs_, {}, staged_inputs_);
  staged(device_, outputs_, {}, staged_outputs_);
}

Event Algorithm::enqueue_from_host(const HostArrays& inputs, const HostArrays& outputs) {
  const auto place = [](const HostArray& array) { return array.bytes().data(); };
  const auto ready = std::ranges::find_if(prefetched_, [&](const Prefetched& slot) {
    return !inputs.empty() && std::ranges::equal(slot.from, inputs, {}, place, place);
  });
  if (ready == prefetched_.end()) return enqueue_staged(inputs, outputs, {}, {});
  device_.compute().after(ready->done);
  std::swap(staged_inputs_, ready->to);
  ready->from.clear();
  return enqueue_staged(inputs, outputs, staged_inputs_, {});
}

Event Algorithm::enqueue_staged(const HostArrays& inputs, const HostArrays& outputs, const DeviceArrays& placed_inputs,
                                const DeviceArrays& placed_outputs) {
  const DeviceArrays from = staged(device_, inputs_, placed_inputs, staged_inputs_);
  const DeviceArrays to = staged(device_, outputs_, placed_outputs, staged_outputs_);
  // Each step needs all of the one before, so one queue is quicker than three.
  Queue& queue = device_.compute();
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (placed_inputs.empty() || placed_inputs[i].empty()) queue.upload(inputs[i], from[i]);
  }
  complete(queue, from, to);
  Event last;
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (!to[i].empty()) last = queue.download(to[i], outputs[i]);
  }
  return last;
}

}  // namespace opticl
