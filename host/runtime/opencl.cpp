#include "runtime/opencl.hpp"

#include <opticl/fail.hpp>

namespace opticl {
namespace {

std::string_view explain(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available; another process may own it";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device's memory is full; lower the limit with `memory`";
    case CL_OUT_OF_RESOURCES: return "the device ran out of resources, or its watchdog stopped a kernel";
    case CL_OUT_OF_HOST_MEMORY: return "the driver ran out of host memory";
    case CL_BUILD_PROGRAM_FAILURE: return "the program does not compile";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: return "an earlier command failed";
    case CL_INVALID_VALUE: return "a value is not valid";
    case CL_INVALID_CONTEXT:
    case CL_INVALID_MEM_OBJECT: return "an array is empty or belongs to another device";
    case CL_INVALID_COMMAND_QUEUE: return "the queue was lost, usually after a kernel faulted";
    case CL_INVALID_KERNEL_NAME: return "the program has no such kernel";
    case CL_INVALID_ARG_INDEX:
    case CL_INVALID_ARG_VALUE:
    case CL_INVALID_ARG_SIZE:
    case CL_INVALID_KERNEL_ARGS: return "the arguments do not match the kernel's";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE: return "the device does not allow this work-group size";
    case CL_INVALID_BUFFER_SIZE: return "the device does not allow a buffer of this size";
    default: return "the driver reported an error";
  }
}

}  // namespace

void check(cl_int status, std::string_view device, std::string_view action) {
  if (status != CL_SUCCESS) fail("{}: {}: {} (OpenCL status {})", device, action, explain(status), status);
}

}  // namespace opticl
