#include <csignal>
#include <future>
#include <list>
#include <opticl/conveyor.hpp>
#include <opticl/video.hpp>

#include "cli/inputs.hpp"
#include "cli/job.hpp"
#include "io/series.hpp"
#include "runtime/fail.hpp"

namespace opticl::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

}  // namespace

bool is_sequence(const Job& job) {
  const auto& inputs = job.request().inputs;
  if (job.info().inputs.size() != 1 || job.info().inputs[0].kind != Kind::video || inputs.empty()) return false;
  return job.request().show || inputs.size() > 1 || io::is_video(inputs[0]) || io::is_folder(inputs[0]);
}

void run_sequence(const Job& job, Session& session) {
  const Request& request = job.request();
  const std::string& subject = request.inputs[0];
  if (request.show) io::show({}, false);
  io::Video video = io::open_video({request.inputs.begin(), request.inputs.end()});
  const bool still = video.frames == 1 && !io::is_video(subject), live = request.show || video.frames == 0;
  io::Writer writer;
  for (const auto& paths : {video.files, job.files()})
    std::ranges::for_each(paths, std::bind_front(&io::Writer::protect, &writer));
  std::list<io::Recorder> recorders;
  for (const Target& target : job.targets()) {
    (still ? io::Writer::check : io::Recorder::check)(target.path, job.info().outputs[target.output].kind);
    recorders.emplace_back(writer, target.path, video.frames_per_second);
  }
  const auto read = [&] {
    const HostArray frame = video.next();
    return frame.empty() ? frame : accepted(job.info().inputs[0], frame);
  };
  HostArray frame = read();
  if (frame.empty()) refuse("{}: it has no frames", subject);
  KeptPlan plan;
  Algorithm& algorithm =
      *concerning(subject, [&] { return &job.planned(session.device(), {.specs = {frame.spec()}}, plan); });
  const auto& ports = job.info().outputs;
  const auto shown =
      static_cast<int>((std::ranges::find(ports, "overlay", &Port::name) - ports.begin()) % std::ssize(ports));
  std::int64_t started = 0, done = 0;
  const auto keep = [&](const HostArrays& results) {
    if (results.empty()) return false;
    auto recorder = recorders.begin();
    for (const auto& [index, path] : job.targets()) {
      const io::Output output = job.output_of(algorithm, index, results[index], {});
      still ? writer.add(path, output) : recorder++->add(output);
    }
    if (request.show && !io::show(job.output_of(algorithm, shown, results[shown], {}), still)) interrupted = 1;
    if (++done < video.frames) session.device().progress("frames", done, video.frames);
    return true;
  };

  // Ctrl-C is how a camera's run ends, so what there is gets saved.
  if (live) std::signal(SIGINT, [](int) { interrupted = 1; });
  Conveyor conveyor(algorithm, live ? 1 : 3);
  while (!frame.empty() && !interrupted) {
    auto next = ++started == request.frames ? std::future<HostArray>() : std::async(std::launch::async, read);
    keep(conveyor.push({frame}));
    frame = next.valid() ? next.get() : HostArray();
  }
  while (keep(conveyor.pop())) continue;
  session.device().progress("frames", done, done);
  if (done + 2 < video.frames && done != request.frames && !interrupted)
    session.note(fmt::format("{} ends after {} of its {} frames", subject, done, video.frames));
  for (io::Recorder& recorder : recorders) recorder.finish();
  session.finish(writer);
  Json summary = summary_of(job.info(), algorithm, job.targets(), algorithm.report());
  summary["frames"] = done;
  if (session.flags().json) return print_json(summary);
  if (!session.flags().quiet) fmt::print("device: {}\nframes: {}\n", session.device().info().name, done);
}

}  // namespace opticl::cli
