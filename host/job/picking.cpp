// Keeps the best frames of a recording as it is read.
#include <cmath>
#include <opticl/fail.hpp>
#include <utility>

#include "data/dates.hpp"
#include "job/state.hpp"

namespace opticl::job {
namespace {

/// A shorter recording is read whole, and the algorithm picks among its frames itself.
constexpr std::int64_t most_frames_read_whole = 1000;
constexpr std::int64_t bytes_ranked_at_once = 32 << 20;

const std::string& name_with(const Job& job, Role role) {
  return std::ranges::find(job.info().parameters, role, &ParameterInfo::role)->name;
}

struct Ranked {
  float score;
  std::int64_t number;
  HostArray frame;
  std::optional<double> seconds;
};

std::optional<double> time_of(const Metadata& frame, const Metadata& first) {
  return frame.times.size() == 1 ? frame.times[0] : seconds_between(first.cards, frame.cards);
}

}  // namespace

std::optional<io::Video> long_recording(const Input& input, const io::ReadOptions& options) {
  const auto* paths = std::get_if<Input::Paths>(&input.value);
  if (!paths) return {};
  io::Video video = io::open_video(*paths, options);
  return video.frames > most_frames_read_whole ? std::optional(video) : std::nullopt;
}

Loaded with_picked_frames(const Job& job, const Loaded& loaded, const Device& device) {
  const io::Video& video = *loaded.recording;
  const Port& port = job.info().inputs[0];
  const std::string& share = name_with(job, Role::kept_share);
  const auto wanted = static_cast<std::size_t>(std::max(
      std::lround(parsed<double>(job.request().parameters.at(share).name()) * static_cast<double>(video.frames)), 1L));
  io::Dataset picked = video.next_frame().data;
  if (picked.array.empty()) refuse("it has no frames");
  const ArraySpec frame = picked.array.spec();
  const auto stack = [&](DType dtype, std::int64_t count) {
    ArraySpec spec{dtype, frame.shape};
    spec.shape.insert(spec.shape.begin(), static_cast<int>(count));
    return spec;
  };
  check_fits_host(stack(frame.dtype, 2 * static_cast<std::int64_t>(wanted)));
  const HostArray some =
      device.pinned(stack(std::ranges::count(port.dtypes, frame.dtype) ? frame.dtype : DType::float32,
                          std::clamp<std::int64_t>(bytes_ranked_at_once / frame.bytes(), 1, 1024)));
  const FrameRanking rank = port.ranking(device, some.spec());

  // A heap, with the worst first.
  std::vector<Ranked> best, waiting;
  const auto better = [](const Ranked& a, const Ranked& b) {
    return std::pair(a.score, -a.number) > std::pair(b.score, -b.number);
  };
  std::int64_t count = 0;
  std::vector<std::string> damage = picked.notes;
  std::optional<double> seconds = time_of(picked.metadata, picked.metadata);
  for (HostArray next = picked.array; !next.empty();) {
    if (next.spec() != frame) refuse("its frames change in size");
    next.copy_to(some.slice(static_cast<int>(waiting.size())));
    waiting.push_back({0, count++, next, seconds});
    const io::Dataset following = video.next_frame().data;
    std::ranges::copy(following.notes, std::back_inserter(damage));
    next = following.array;
    seconds = time_of(following.metadata, picked.metadata);
    if (!next.empty() && std::ssize(waiting) < some.shape()[0]) continue;
    const HostArray scores = rank(some);
    for (std::size_t i = 0; i < waiting.size(); ++i) {
      best.emplace_back(waiting[i]).score = scores.values<float>()[i];
      std::ranges::push_heap(best, better);
      if (best.size() <= wanted) continue;
      std::ranges::pop_heap(best, better);
      best.pop_back();
    }
    waiting.clear();
    device.progress("frames", count, std::max(count, video.frames));
  }

  std::ranges::sort(best, {}, &Ranked::number);
  picked.array = HostArray(stack(frame.dtype, std::ssize(best)));
  picked.valid = {};
  picked.metadata.times.clear();
  picked.files = video.files;
  picked.notes = video.warnings();
  std::ranges::copy(damage, std::back_inserter(picked.notes));
  Numbers numbers;
  for (Ranked& each : best) {
    std::exchange(each.frame, {}).copy_to(picked.array.slice(static_cast<int>(numbers.size())));
    numbers.push_back(static_cast<double>(each.number));
    if (each.seconds) picked.metadata.times.push_back(*each.seconds);
  }
  if (picked.metadata.times.size() != best.size()) picked.metadata.times.clear();
  Loaded result{.name = loaded.name,
                .settings = {{share, std::string("1")}, {name_with(job, Role::frame_numbers), HostArray::of(numbers)}}};
  loaded.load_picked(picked, result);
  result.left_out = io::left_out_of(loaded.name, video.files);
  return result;
}

}  // namespace opticl::job
