#include <fmt/format.h>

#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/registry.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {

std::vector<Case> cases() {
  const std::vector groups{32, 64, 128, 256, 512, 1024};
  std::vector<Case> all{
      {"focal-stack",
       {"focal-stack"},
       std::bind_front(focal_stack, 16, false),
       {{"afst.group_words", {16, 32, 64, 128}},
        {"afst.group_rows", {1, 2, 4, 8}},
        {"afst.views_group", {64, 128, 256}}},
       Bits::same_where_division_is_rounded},
      {"focal-stack-13",
       {"focal-stack"},
       std::bind_front(focal_stack, 13, true),
       {},
       Bits::same_where_division_is_rounded},
      {"shift-add",
       {"focal-stack"},
       shift_add,
       {{"shift_add.rows", {4, 8, 16}}, {"shift_add.group", {32, 64, 128, 256}}}},
      {"depth",
       {"depth"},
       depth,
       {{"depth.columns", {1, 8}}, {"depth.rows", {2, 3, 4, 5, 6}}, {"depth.levels", {1, 2, 4, 8, 64}}}},
      {"lenslet-depth", {"lenslet", "depth"}, lenslet_depth},
      {"deconvolve-wave",
       {"deconvolve"},
       wave_volume,
       {{"deconvolve.columns", {1, 8}}, {"deconvolve.rows", {2, 4, 8}}}},
      {"loop-40", {"loop"}, std::bind_front(loop, 40), {{"loop.mends", {1, 2}}}},
      {"loop-80", {"loop"}, std::bind_front(loop, 80), {{"loop.group", {32, 64, 128, 256, 512}}}},
      {"loop-correlation", {"loop"}, solar_loop, {{"centroids.group", {32, 64, 128, 256}}}},
      {"wavefront-256",
       {"wavefront"},
       std::bind_front(wavefront, 256, PupilShape::disc),
       {{"wavefront.group", groups}}},
      {"wavefront-1024", {"wavefront"}, std::bind_front(wavefront, 1024, PupilShape::square)},
      {"speckle",
       {"speckle"},
       speckle,
       {{"speckle.held", {1, 2}},
        {"speckle.rows", {1, 2, 3, 4}},
        {"speckle.ring_group", {128, 256, 512, 1024}},
        {"speckle.tiles_per_unit", {1, 2, 4}},
        {"speckle.bispectrum_group", {64, 128, 256}},
        {"speckle.cut_group", {64, 128, 256}}}},
      {"match-sgm",
       {"match", "dem"},
       std::bind_front(match, MatchMethod::sgm),
       {{"sgm.group", {1, 32, 64, 128, 256}},
        {"sgm.lanes", {1, 2, 4, 32}},
        {"sgm.levels_per_word", {1, 2}},
        {"sgm.crowd", {320, 640, 720, 2048}}},
       Bits::same_where_division_is_rounded},
      {"match-road", {"match"}, road, {{"sgm.ahead", {1, 2, 4, 8, 16}}}, Bits::same_where_division_is_rounded},
      {"match-wide", {"match", "dem"}, wide_match, {}, Bits::same_where_division_is_rounded},
      {"match-grow",
       {"match", "dem"},
       std::bind_front(match, MatchMethod::grow),
       {{"grow.run", {4, 16}}, {"grow.group", {1, 64, 128, 256}}, {"grow.groups_per_unit", {4, 8, 16}}}},
      {"features", {"orient", "dem"}, features, {{"features.threads", {1, 2}}}},
      {"match-features", {"orient", "dem"}, match_features, {{"features.lanes", {1, 2}}}, Bits::same},
      {"saliency",
       {"saliency"},
       std::bind_front(saliency, SaliencyModel::itti, 1),
       {{"saliency.group", groups}, {"saliency.levels_group", groups}, {"saliency.attend_group", groups}}},
      {"saliency-4", {"saliency"}, std::bind_front(saliency, SaliencyModel::itti, 4)},
      {"saliency-bms",
       {"saliency"},
       std::bind_front(saliency, SaliencyModel::bms, 1),
       {{"bms.group", {128, 256, 512, 1024}}}},
      {"hull",
       {"hull"},
       hull,
       {{"hull.group", {1, 64, 128, 256}}, {"hull.chains", {1, 128, 256, 512, 1024}}},
       Bits::same},
      {"classify-forest",
       {"classify"},
       forest,
       {{"classify.group", {32, 64, 128, 256}},
        {"classify.sorted", {1, 2}},
        {"classify.box_pixels", {1, 2, 4, 8}},
        {"classify.cell_pixels", {256, 1024, 4096}}},
       Bits::same},
      {"classify-forest-12", {"classify"}, wide_forest, {}, Bits::same}};
  for (const int side : {128, 1024}) {
    for (const FftBackend backend : {FftBackend::vkfft, FftBackend::clfft, FftBackend::pease}) {
      if (backend == FftBackend::clfft && !OPTICL_WITH_CLFFT) continue;
      all.push_back({fmt::format("fft-{}-{}", side, fft_backend_names()[static_cast<int>(backend)]),
                     backend == FftBackend::vkfft ? std::vector<std::string>{"fft", "speckle", "centroids", "lenslet"}
                                                  : std::vector<std::string>{"fft"},
                     std::bind_front(fft, backend, side)});
    }
  }
  return all;
}

std::vector<Case> chosen(std::vector<Case> among, const std::vector<std::string>& names) {
  if (names.empty()) return among;
  std::vector<std::string> known;
  for (const Case& each : among) known.push_back(each.name);
  std::vector<Case> picked;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(among, name, &Case::name);
    if (found == among.end()) refuse("there is no case '{}'.{}", name, suggestion(name, known));
    picked.push_back(*found);
  }
  return picked;
}

}  // namespace opticl::bench
