#pragma once

#include "job/state.hpp"

/// What a result came from. Remembered plans, resumed batches and stored tiles all go by this.
namespace opticl::job {

/// Differs wherever two Metadata do.
std::string text_of(const Metadata& metadata);

/// Every file that the inputs depend on. It reads no pixels.
std::vector<io::Path> files_behind(const Job& job, const Inputs& inputs);

/// Changes with any file that the parameters or the pipeline depend on.
std::string parameter_stamps(const Job::State& state);

/// The same for two runs only if they make the same outputs: by the version, the plugins, the request, the inputs and
/// their files as they are now. Where the outputs go is no part of it.
std::string fingerprint(const Job& job, const Inputs& inputs, const std::vector<io::Path>& files);

}  // namespace opticl::job
