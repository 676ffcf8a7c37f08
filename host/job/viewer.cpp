#include <cmath>
#include <opticl/kinds.hpp>
#include <opticl/stream.hpp>

namespace opticl::job {

namespace {

/// A little clipping is better than flicker, but a dark first frame must not turn the rest white.
void widen(Interval& range, const Interval& frame) {
  constexpr double clipped_share = 0.25;
  const double slack = clipped_share * (range.high - range.low);
  if (frame.low < range.low - slack || frame.high > range.high + slack)
    range = {std::min(range.low, frame.low), std::max(range.high, frame.high)};
}

}  // namespace

io::Output SteadyLooks::operator()(const NamedOutput& output) {
  io::Output steady = output;
  io::Look& look = steady.look;
  if (output.kind == Kind::map && look.colour_map.empty()) look.colour_map = map_colours_;
  if (!look.range) look.range = output.range;
  if (look.range || (output.kind != Kind::map && output.scale.value_or(output.array.dtype()) == DType::uint8))
    return steady;
  // A frame without any value sets no scale.
  const auto is_blank = [&] {
    return output.array.dtype() == DType::float32 &&
           std::ranges::all_of(output.array.values<float>(), [](float value) { return std::isnan(value); });
  };
  if (!is_blank()) {
    const Interval own = io::range_of(output);
    widen(ranges_.try_emplace(output.name, own).first->second, own);
  }
  if (ranges_.contains(output.name)) look.range = ranges_[output.name];
  return steady;
}

Viewer::Viewer() { io::show_picture({}, "", false); }

bool Viewer::show(const Result& result, bool wait) {
  std::vector<const NamedOutput*> pictures;
  for (const NamedOutput& output : result.outputs) {
    if (!io::rules_of(output.kind).record_formats.empty() || output.array.spec().rank() < 2) continue;
    if (!shown_ && output.preview) shown_ = pictures.size();
    pictures.push_back(&output);
  }
  if (pictures.empty()) return false;
  for (;;) {
    const std::size_t index = shown_.value_or(0) % pictures.size();
    const NamedOutput& output = *pictures[index];
    const io::Key key = io::show_picture(io::picture_of(steady_(output)), result.algorithm + ": " + output.name, wait);
    shown_ = index + (key == io::Key::next ? 1 : key == io::Key::previous ? pictures.size() - 1 : 0);
    if (key == io::Key::close || !wait) return key != io::Key::close;
  }
}

}  // namespace opticl::job
