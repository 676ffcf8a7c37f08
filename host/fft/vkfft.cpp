#include <algorithm>
#include <cstring>
#include <opticl/fail.hpp>

#include "fft/backend.hpp"
#include "runtime/compiler.hpp"
#include "runtime/opencl.hpp"

namespace {

/// The device that this thread is planning for, and what went wrong below VkFFT's C code.
thread_local const opticl::Device* planning_for = nullptr;
thread_local std::exception_ptr build_failure;

/// VkFFT's own way of saving binaries takes them for text, which only NVIDIA's are. So it builds through opticl's
/// cache.
cl_program cached_program(const char* source, cl_int* status) try {
  const auto owner = opticl::build_source(*planning_for, "VkFFT", source, "");
  *status = clRetainProgram(static_cast<cl_program>(owner.get()));
  return static_cast<cl_program>(owner.get());
} catch (const opticl::Error&) {
  build_failure = std::current_exception();
  *status = CL_BUILD_PROGRAM_FAILURE;
  return nullptr;
}

/// A CPU reports limits so large that the kernels made for them take minutes to compile.
cl_int limited_info(cl_device_id device, cl_device_info name, std::size_t size, void* value, std::size_t* written) {
  const cl_int status = clGetDeviceInfo(device, name, size, value, written);
  const opticl::DeviceInfo& info = planning_for->info();
  const bool cpu = info.type == opticl::DeviceType::cpu;
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE)
    *static_cast<std::size_t*>(value) = std::min(info.max_group_size, cpu ? 256 : 1024);
  if (name == CL_DEVICE_LOCAL_MEM_SIZE && cpu) *static_cast<cl_ulong*>(value) = 32 << 10;
  return status;
}

}  // namespace

#define clCreateProgramWithSource(context, count, sources, lengths, status) \
  cached_program(*(sources), ((void)(lengths), status))
#define clBuildProgram(...) CL_SUCCESS
#define clGetDeviceInfo limited_info
#define VKFFT_BACKEND 3
#include <vkFFT.h>

namespace opticl::fft {
namespace {

/// VkFFT keeps pointers to these handles, so they stay in one place.
class Application {
 public:
  Application(const Device& device, const FftProblem& problem)
      : device_name_(device.info().name),
        inverse_(problem.inverse),
        device_(static_cast<cl_device_id>(device.info().handle)),
        context_(static_cast<cl_context>(device.context())),
        bytes_(problem.input().bytes()) {
    planning_for = &device;
    VkFFTConfiguration configuration{};
    configuration.FFTdim = problem.lengths.size();
    std::copy(problem.lengths.rbegin(), problem.lengths.rend(), configuration.size);
    configuration.numberBatches = problem.batch;
    check(clGetDeviceInfo(device_, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform_, nullptr), device_name_,
          "asking for its platform");
    configuration.platform = &platform_;  // VkFFT before 1.2.26 insists on it
    configuration.device = &device_;
    configuration.context = &context_;
    configuration.buffer = &output_;
    configuration.inputBuffer = &input_;
    configuration.bufferSize = configuration.inputBufferSize = &bytes_;
    configuration.isInputFormatted = 1;
    configuration.normalize = 1;
    configuration.useLUT = 1;  // some drivers' native sines are good to 1e-4 only
    (inverse_ ? configuration.makeInversePlanOnly : configuration.makeForwardPlanOnly) = 1;
    build_failure = nullptr;
    const VkFFTResult result = initializeVkFFT(&application_, configuration);
    if (build_failure) std::rethrow_exception(build_failure);
    require(result, "plan an FFT of " + to_string(problem.lengths));
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() { deleteVkFFT(&application_); }

  void enqueue(Queue& queue, const DeviceArray& input, const DeviceArray& output) {
    queue_ = static_cast<cl_command_queue>(queue.handle());
    input_ = static_cast<cl_mem>(input.handle());
    output_ = static_cast<cl_mem>(output.handle());
    VkFFTLaunchParams launch{};
    launch.commandQueue = &queue_;
    launch.buffer = &output_;
    launch.inputBuffer = &input_;
    queue.record("vkfft", [&] { require(VkFFTAppend(&application_, inverse_ ? 1 : -1, &launch), "run an FFT"); });
  }

 private:
  void require(VkFFTResult result, std::string_view action) const {
    if (result == VKFFT_SUCCESS) return;
    fail("{}: VkFFT could not {} (its error {}); `fft` chooses another back end", device_name_, action,
         static_cast<int>(result));
  }

  std::string device_name_;
  bool inverse_;
  cl_platform_id platform_ = nullptr;
  cl_device_id device_;
  cl_context context_;
  std::uint64_t bytes_;
  cl_command_queue queue_ = nullptr;
  cl_mem input_ = nullptr;
  cl_mem output_ = nullptr;
  VkFFTApplication application_{};
};

Step plan(const Device& device, const FftProblem& problem) {
  return std::bind_front(&Application::enqueue, std::make_shared<Application>(device, problem));
}

}  // namespace

const Backend vkfft{3, [](int) { return true; }, "any length", plan};

}  // namespace opticl::fft
