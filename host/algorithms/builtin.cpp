#include <opticl/basic.hpp>
#include <opticl/fft.hpp>
#include <opticl/hull.hpp>
#include <opticl/lightfield.hpp>
#include <opticl/orientation.hpp>
#include <opticl/radon.hpp>
#include <opticl/registry.hpp>
#include <opticl/saliency.hpp>
#include <opticl/speckle.hpp>
#include <opticl/stereo.hpp>
#include <opticl/wavefront.hpp>

namespace opticl {
namespace {

template <class... Algorithms>
Registry registry_of() {
  Registry registry;
  (registry.add<Algorithms>(), ...);
  return registry;
}

}  // namespace

Registry& algorithms() {
  static Registry registry =
      registry_of<Lenslet, FocalStack, Depth, Synthesize, Deconvolve, Radon, Fft, Centroids, Wavefront, Loop, Speckle,
                  Destretch, Match, Orient, Dem, Saliency, Hull, Classify, Crop, Scale, Grey, Blur, Calibrate, Pick>();
  return registry;
}

Registry& simulators() {
  static Registry registry =
      registry_of<LightFieldScene, WavefrontScene, SpeckleScene, StereoScene, AerialScene, PopOutScene, LandScene>();
  return registry;
}

}  // namespace opticl
