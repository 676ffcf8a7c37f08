#include <opticl/fail.hpp>
#include <opticl/features.hpp>

namespace opticl {

const Declaration<FeatureMatchOptions>& FeatureMatch::declaration() {
  static const Declaration<Options> declaration(
      {.name = "match-features",
       .summary = "Match two photographs' descriptors",
       .inputs = {{"first", Kind::array, "(N, 128)", {DType::uint8}},
                  {"second", Kind::array, "(M, 128)", {DType::uint8}}},
       .outputs = {{"matches", Kind::array, "a row of the second for each of the first, or -1"}}},
      {parameter(&Options::ratio, {"ratio", "of the nearest's distance to the next one's", "", {0, 1}})});
  return declaration;
}

FeatureMatch::FeatureMatch(const Device& device, const std::vector<ArraySpec>& descriptors, const Options& options)
    : Algorithm(device, declaration().info(), descriptors),
      ratio_(static_cast<float>(declaration().checked(options).ratio)),
      in_lanes_(device.tuned("features.lanes", device.info().type == DeviceType::cpu ? 2 : 1) == 2),
      // A large GPU needs more work-items than there are queries.
      parts_(in_lanes_ ? 1 : 32) {
  for (const ArraySpec& each : descriptors) {
    if (each.rank() != 2 || each.shape[1] != descriptor_length || each.shape[0] > 1 << 20)
      refuse("descriptors are (N, 128) with N up to 2^20, and these are {}", to_string(each));
  }
  const int count = descriptors[0].shape[0];
  plan_outputs({{"matches", {DType::int32, {count}}}});
  nearest_ = device.allocate(DType::int32, {parts_, count, 4});
  proposals_ = device.allocate(DType::int32, {count, 2});
  proposal_count_ = device.allocate(DType::int32, {1});
  const Program program = device.program("orientation/match.cl", {{"IN_LANES", in_lanes_}});
  search_ = program.kernel("search", {in_lanes_ ? 1 : 64});
  propose_ = program.kernel("propose");
  confirm_ = program.kernel("confirm");
  if (!in_lanes_) return;
  // The search reads rows four at a time.
  widened_ = device.allocate(DType::float32, {std::max(count, descriptors[1].shape[0]) + 3, descriptor_length});
  device.compute().fill(widened_);
  widen_ = program.kernel("widen");
}

void FeatureMatch::search(Queue& queue, const DeviceArray& queries, const DeviceArray& others,
                          const DeviceArray& rows) {
  const int count = inputs()[0].shape[0];
  const int other_count = others.shape()[0];
  const int part_length = (other_count + parts_ - 1) / parts_;
  const int lanes = in_lanes_ ? 16 : 1;
  if (in_lanes_) queue.launch(widen_, {others.spec().count() / 16}, others, other_count, widened_);
  queue.launch(search_, costing(2.0 * descriptor_length * lanes * part_length, {(count + lanes - 1) / lanes, parts_}),
               queries, in_lanes_ ? widened_ : others, count, rows, proposal_count_, other_count, part_length, count,
               nearest_);
}

void FeatureMatch::schedule(Queue& queue, const DeviceArrays& inputs, const DeviceArrays& outputs) {
  const int count = inputs[0].shape()[0];
  queue.fill(proposal_count_);
  search(queue, inputs[0], inputs[1], {});
  queue.launch(propose_, {count}, nearest_, count, parts_, count, ratio_, proposals_, proposal_count_, outputs[0]);
  // Only what was proposed needs searching the other way.
  search(queue, inputs[1], inputs[0], proposals_);
  queue.launch(confirm_, {count}, nearest_, parts_, count, ratio_, proposals_, proposal_count_, outputs[0]);
}

}  // namespace opticl
