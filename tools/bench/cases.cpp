#include "bench/bench.hpp"

namespace opticl::bench {

std::vector<Case> cases() {
  std::vector<Case> all{{"focal-stack", focal_stack},
                        {"depth", depth},
                        {"wavefront-256", std::bind_front(wavefront, 256, PupilShape::disc)},
                        {"wavefront-1024", std::bind_front(wavefront, 1024, PupilShape::square)},
                        {"speckle", std::bind_front(speckle, GridSize{1984, 2304}, 100)},
                        {"match-sgm", std::bind_front(match, MatchMethod::sgm)},
                        {"match-grow", std::bind_front(match, MatchMethod::grow)}};
  for (const int side : {128, 1024}) {
    for (const FftBackend backend : {FftBackend::vkfft, FftBackend::clfft, FftBackend::pease}) {
      if (backend == FftBackend::clfft && !OPTICL_WITH_CLFFT) continue;
      const std::string& name = fft_backend_names()[static_cast<int>(backend)];
      all.push_back({"fft-" + std::to_string(side) + "-" + name, std::bind_front(fft, backend, side)});
    }
  }
  return all;
}

}  // namespace opticl::bench
