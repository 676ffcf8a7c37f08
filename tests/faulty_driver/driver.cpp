// An OpenCL driver with two GPUs: one answers no query, and the other looks fine but cannot be opened.
// With FAULTY_DRIVER_EMPTY set it has none. Like drivers built on LLVM, it takes signals over.
#include <CL/cl_icd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

namespace {

struct Object {
  const cl_icd_dispatch* table;
};

cl_int answer(const void* value, size_t size, void* out, size_t* size_out) {
  if (out) std::memcpy(out, value, size);
  if (size_out) *size_out = size;
  return CL_SUCCESS;
}

cl_int answer(const char* text, void* out, size_t* size_out) {
  return answer(text, std::strlen(text) + 1, out, size_out);
}

const cl_icd_dispatch* dispatch();
Object platform{dispatch()};
Object mute{dispatch()};
Object locked{dispatch()};

cl_int platform_info(cl_platform_id, cl_platform_info name, size_t, void* out, size_t* size) {
  if (name == CL_PLATFORM_EXTENSIONS) return answer("cl_khr_icd", out, size);
  return answer(name == CL_PLATFORM_VERSION ? "OpenCL 1.2 faulty" : "Faulty", out, size);
}

cl_int device_ids(cl_platform_id, cl_device_type, cl_uint room, cl_device_id* out, cl_uint* count) {
  if (std::getenv("FAULTY_DRIVER_EMPTY")) return CL_DEVICE_NOT_FOUND;
  if (count) *count = 2;
  if (out && room > 0) out[0] = reinterpret_cast<cl_device_id>(&mute);
  if (out && room > 1) out[1] = reinterpret_cast<cl_device_id>(&locked);
  return CL_SUCCESS;
}

cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void* out, size_t* size) {
  const Object* const owner = &platform;
  const size_t numbers[] = {name == CL_DEVICE_TYPE ? CL_DEVICE_TYPE_GPU : size_t{1024}, 1024, 1024};
  if (device == reinterpret_cast<cl_device_id>(&mute)) return CL_OUT_OF_RESOURCES;
  switch (name) {
    case CL_DEVICE_NAME:
    case CL_DEVICE_VENDOR:
    case CL_DEVICE_EXTENSIONS:
    case CL_DRIVER_VERSION: return answer("Locked GPU", out, size);
    case CL_DEVICE_VERSION: return answer("OpenCL 1.2 faulty", out, size);
    case CL_DEVICE_PLATFORM: return answer(&owner, sizeof(void*), out, size);
    default: return answer(numbers, out ? room : sizeof numbers, out, size);
  }
}

const cl_icd_dispatch* dispatch() {
  static cl_icd_dispatch table{};
  table.clGetPlatformInfo = platform_info;
  table.clGetDeviceIDs = device_ids;
  table.clGetDeviceInfo = device_info;
  table.clRetainDevice = table.clReleaseDevice = [](cl_device_id) { return CL_SUCCESS; };
  table.clCreateContext = [](auto, auto, auto, auto, auto, cl_int* status) -> cl_context {
    if (status) *status = CL_DEVICE_NOT_AVAILABLE;
    return nullptr;
  };
  return &table;
}

cl_int platform_ids(cl_uint, cl_platform_id* out, cl_uint* count) {
  std::signal(SIGXFSZ, SIG_DFL);
  if (count) *count = 1;
  if (out) *out = reinterpret_cast<cl_platform_id>(&platform);
  return CL_SUCCESS;
}

}  // namespace

extern "C" void* clGetExtensionFunctionAddress(const char* func_name) {
  if (std::strcmp(func_name, "clGetPlatformInfo") == 0) return reinterpret_cast<void*>(platform_info);
  return std::strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0 ? reinterpret_cast<void*>(platform_ids) : nullptr;
}
