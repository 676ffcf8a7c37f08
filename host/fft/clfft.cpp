#include <fmt/format.h>

#include <opticl/fail.hpp>

#include "fft/backend.hpp"

#if OPTICL_WITH_CLFFT
#include <clFFT.h>

#include <mutex>
#include <opticl/timeline.hpp>

#include "runtime/disk_cache.hpp"
#include "runtime/opencl.hpp"
#endif

namespace opticl::fft {
namespace {

bool has_length(int length) {
  if (length > 1 << 24) return false;
  for (const int prime : {2, 3, 5, 7, 11, 13}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

#if OPTICL_WITH_CLFFT

/// Keeps clFFT started while any plan lives. It must stop before the drivers unload.
class Library {
 public:
  Library() {
    const std::lock_guard lock(mutex);
    if (users++ > 0) return;
    // It keeps its own binaries, keyed by device and driver, once it is told where.
    if (const auto folder = DiskCache::standard().subfolder("clfft"); !folder.empty())
      setenv("CLFFT_CACHE_PATH", folder.c_str(), 0);
    clfftSetupData data{};
    clfftInitSetupData(&data);
    check(clfftSetup(&data), "clFFT", "starting");
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() {
    const std::lock_guard lock(mutex);
    if (--users == 0) clfftTeardown();
  }

 private:
  static inline std::mutex mutex;
  static inline int users = 0;
};

class Transform {
 public:
  Transform() = default;
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;
  ~Transform() {
    if (plan_) clfftDestroyPlan(&plan_);
  }

  void bake(const Device& device, const FftProblem& problem) {
    const Timeline::Scope scope(device.timeline(), "clFFT", "compile");

    subject_ = fmt::format("{}: clFFT of {}", device.info().name, to_string(problem.lengths));
    direction_ = problem.inverse ? CLFFT_BACKWARD : CLFFT_FORWARD;
    const std::vector<std::size_t> lengths(problem.lengths.rbegin(), problem.lengths.rend());
    auto* queue = static_cast<cl_command_queue>(device.compute().handle());
    std::size_t scratch_bytes = 0;
    require(clfftCreateDefaultPlan(&plan_, static_cast<cl_context>(device.context()),
                                   static_cast<clfftDim>(lengths.size()), lengths.data()));
    require(clfftSetResultLocation(plan_, CLFFT_OUTOFPLACE));
    require(clfftSetPlanBatchSize(plan_, problem.batch));
    require(clfftBakePlan(plan_, 1, &queue, nullptr, nullptr));
    require(clfftGetTmpBufSize(plan_, &scratch_bytes));
    if (scratch_bytes > 0) scratch_ = device.allocate(DType::complex64, {static_cast<int>(scratch_bytes / 8 + 1)});
  }

  void enqueue(Queue& queue, const DeviceArray& input, const DeviceArray& output) const {
    auto* handle = static_cast<cl_command_queue>(queue.handle());
    auto* in = static_cast<cl_mem>(input.handle());
    auto* out = static_cast<cl_mem>(output.handle());
    queue.record("clfft", [&] {
      require(clfftEnqueueTransform(plan_, direction_, 1, &handle, 0, nullptr, nullptr, &in, &out,
                                    static_cast<cl_mem>(scratch_.handle())));
    });
  }

 private:
  void require(clfftStatus status) const {
    if (status == CLFFT_NOTIMPLEMENTED) refuse("{}: clfft lacks this size here; `fft` vkfft takes any", subject_);
    check(status, subject_, "transforming");
  }

  std::string subject_;
  Library library_;
  clfftPlanHandle plan_ = 0;
  clfftDirection direction_ = CLFFT_FORWARD;
  DeviceArray scratch_;
};

Step plan_clfft(const Device& device, const FftProblem& problem) {
  const auto transform = std::make_shared<Transform>();
  transform->bake(device, problem);
  return std::bind_front(&Transform::enqueue, transform);
}

#else

Step plan_clfft(const Device&, const FftProblem&) {
  refuse("this build has no clfft; install libclfft-dev and build again, or use `fft` vkfft");
}

#endif

}  // namespace

const Backend clfft{3, has_length, "products of 2, 3, 5, 7, 11 and 13, up to 2^24", plan_clfft};

}  // namespace opticl::fft
