#include <opticl/conveyor.hpp>
#include <opticl/fail.hpp>

namespace opticl {

Conveyor::Conveyor(Algorithm& algorithm, int depth) : algorithm_(algorithm), slots_(std::max(depth, 1)) {
  const Device& device = algorithm.device();
  for (Slot& slot : slots_) {
    for (const ArraySpec& spec : algorithm.inputs()) slot.inputs.push_back(device.allocate(spec));
    for (const ArraySpec& spec : algorithm.outputs()) slot.results.push_back(device.pinned(spec));
    slot.outputs = algorithm.allocate_outputs();
  }
}

HostArrays Conveyor::push(const HostArrays& inputs) {
  const Device& device = algorithm_.device();
  Slot& slot = slots_[started_ % slots_.size()];
  if (inputs.size() != slot.inputs.size())
    refuse("{} input(s) were planned, not {}", slot.inputs.size(), inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    device.compute().after(device.uploads().upload(inputs[i], slot.inputs[i]));
  algorithm_.enqueue(slot.inputs, slot.outputs);
  device.downloads().after(device.compute().mark());
  for (std::size_t i = 0; i < slot.outputs.size(); ++i) {
    if (!slot.outputs[i].empty()) slot.done = device.downloads().download(slot.outputs[i], slot.results[i]);
  }
  return ++started_ - returned_ == slots_.size() ? pop() : HostArrays();
}

HostArrays Conveyor::pop() {
  if (returned_ == started_) return {};
  const Slot& slot = slots_[returned_++ % slots_.size()];
  algorithm_.device().downloads().wait(slot.done);
  return slot.results;
}

}  // namespace opticl
