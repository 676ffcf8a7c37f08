#include "cli/frames.hpp"

#include <future>
#include <list>
#include <opticl/conveyor.hpp>
#include <opticl/video.hpp>

#include "cli/inputs.hpp"
#include "cli/signals.hpp"
#include "runtime/fail.hpp"

namespace opticl::cli {

Json run_frames(const Job& job, const Item& item, const std::function<const Device&()>& device, KeptPlan& plan,
                io::Writer& writer) {
  const Request& request = job.request();
  const std::string& subject = item.inputs[0];
  if (request.show) io::show({}, false);
  io::Video video = io::open_video({item.inputs.begin(), item.inputs.end()});
  const bool still = video.frames == 1 && !io::is_video(subject), live = request.show || video.frames == 0;
  for (const auto& paths : {video.files, job.files()})
    std::ranges::for_each(paths, std::bind_front(&io::Writer::protect, &writer));
  std::list<io::Recorder> recorders;
  for (const Target& target : item.targets) {
    (still ? io::Writer::check : io::Recorder::check)(target.path, job.info().outputs[target.output].kind);
    recorders.emplace_back(writer, target.path, video.frames_per_second);
  }
  const auto read = [&] {
    const HostArray frame = video.next();
    return frame.empty() ? frame : accepted(job.info().inputs[0], frame);
  };
  HostArray frame = read();
  if (frame.empty()) refuse("{}: it has no frames", subject);
  Algorithm& algorithm = *concerning(subject, [&] { return &job.planned(device(), {.specs = {frame.spec()}}, plan); });
  algorithm.restart();
  const auto& ports = job.info().outputs;
  const auto shown =
      static_cast<int>((std::ranges::find(ports, "overlay", &Port::name) - ports.begin()) % std::ssize(ports));
  std::int64_t started = 0, done = 0;
  bool closed = false;
  const auto keep = [&](const HostArrays& results) {
    if (results.empty()) return false;
    auto recorder = recorders.begin();
    for (const auto& [index, path] : item.targets) {
      const io::Output output = job.output_of(algorithm, index, results[index], {});
      still ? writer.add(path, output) : recorder++->add(output);
    }
    if (request.show && !io::show(job.output_of(algorithm, shown, results[shown], {}), still)) closed = true;
    if (++done < video.frames) device().progress("frames", done, video.frames);
    return true;
  };

  // Ctrl-C is how a camera's run ends, so what there is gets saved.
  if (live && !job.is_batch()) defer_interrupt();
  Conveyor conveyor(algorithm, live ? 1 : 3);
  while (!frame.empty() && !closed && !interrupted()) {
    auto next = ++started == request.frames ? std::future<HostArray>() : std::async(std::launch::async, read);
    keep(conveyor.push({frame}));
    frame = next.valid() ? next.get() : HostArray();
  }
  while (keep(conveyor.pop())) continue;
  device().progress("frames", done, done);
  if (done + 2 < video.frames && done != request.frames && !closed && !interrupted())
    device().note(fmt::format("{} ends after {} of its {} frames", subject, done, video.frames));
  for (io::Recorder& recorder : recorders) recorder.finish();
  Json summary = summary_of(job.info(), algorithm, item.targets, algorithm.report());
  summary["frames"] = done;
  return summary;
}

}  // namespace opticl::cli
