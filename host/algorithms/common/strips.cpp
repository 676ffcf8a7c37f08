
#include <algorithm>
#include <numeric>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <opticl/strips.hpp>
#include <opticl/text.hpp>

namespace opticl {
namespace {

ArraySpec with_rows(ArraySpec spec, int axis, int rows) {
  spec.shape.at(axis) = rows;
  return spec;
}

struct Need {
  std::int64_t total = 0;
  std::int64_t largest = 0;

  Need(const RowJob& job, int rows, int slots) {
    std::vector<std::int64_t> sizes = job.scratch_bytes(rows);
    sizes.insert(sizes.end(), slots, with_rows(job.input, job.input_axis, rows).bytes());
    sizes.insert(sizes.end(), slots, with_rows(job.output, job.output_axis, rows).bytes());
    total = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
    largest = *std::max_element(sizes.begin(), sizes.end());
  }

  bool fits(const Device& device) const {
    return total <= device.free_memory() && largest <= device.info().max_buffer_bytes;
  }
};

}  // namespace

std::vector<RowRange> kept_rows(int axis, int height, int rows, int halo) {
  std::vector<RowRange> kept;
  for (int done = 0; done < height; done += kept.back().count) {
    const int top = std::clamp(done - halo, 0, height - rows);
    const int end = top + rows == height ? height : top + rows - halo;
    kept.push_back({axis, done, done - top, end - done});
  }
  return kept;
}

bool Strips::needed(const Device& device, const RowJob& job) { return !Need(job, job.height(), 1).fits(device); }

Strips::Strips(Device device, RowJob job) : device_(std::move(device)), job_(std::move(job)) {
  const int height = job_.height();
  const int fewest = std::min(height, 2 * job_.halo + 1);
  const auto most_rows = [&](int slots) {
    return largest_fitting(fewest, height, [&](int rows) { return Need(job_, rows, slots).fits(device_); });
  };
  // A second slot is not worth strips that are mostly overlap.
  const int slots = most_rows(2) >= 2 * fewest ? 2 : 1;
  rows_ = most_rows(slots);
  if (rows_ < fewest) {
    const Need need(job_, fewest, 1);
    fail("{}: even a strip of {} rows needs {}, with {} in one buffer; {} are free, and the largest buffer is {}",
         device_.info().name, fewest, format_bytes(need.total), format_bytes(need.largest),
         format_bytes(device_.free_memory()), format_bytes(device_.info().max_buffer_bytes));
  }
  kept_ = kept_rows(job_.output_axis, height, rows_, job_.halo);
  for (int i = 0; i < slots; ++i) {
    slots_.push_back({device_.allocate(with_rows(job_.input, job_.input_axis, rows_)),
                      device_.allocate(with_rows(job_.output, job_.output_axis, rows_))});
  }
}

void Strips::run(const HostArray& input, const HostArray& output, const Compute& compute) {
  for (int strip = 0; strip < count(); ++strip) {
    const RowRange& kept = kept_[strip];
    Slot& slot = slots_[strip % slots_.size()];
    device_.downloads().wait(slot.downloaded);
    device_.progress("strips", strip, count());
    const RowRange read{job_.input_axis, kept.host_first - kept.device_first, 0, rows_};
    device_.compute().after(device_.uploads().upload(input, slot.input, read));
    compute(device_.compute(), slot.input, slot.output);
    device_.downloads().after(device_.compute().mark());
    slot.downloaded = device_.downloads().download(slot.output, output, kept);
  }
  for (const Slot& slot : slots_) device_.downloads().wait(slot.downloaded);
  device_.progress("strips", count(), count());
}

}  // namespace opticl
