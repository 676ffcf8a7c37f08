#include "algorithms/speckle/solarnet.hpp"

#include <cmath>
#include <numeric>
#include <regex>

#include "data/dates.hpp"

namespace opticl::speckle {
namespace {

void replace(Header& header, const Card& card) {
  std::erase_if(header, [&](const Card& each) { return each.key == card.key; });
  header.push_back(card);
}

/// Without the frames' times, the header's own span is taken for the burst's.
void describe_times(Header& header, const Numbers& times, const std::vector<int>& used, double exposure) {
  const auto start = start_of(header);
  if (!start || used.empty()) return;
  Date begin = *start;
  std::optional<Date> end = date_of(header_text(header, "DATE-END"));
  std::optional<Date> middle = date_of(header_text(header, "DATE-AVG"));
  if (!times.empty()) {
    Numbers own;
    for (const int frame : used) own.push_back(times[frame]);
    begin = after(*start, std::ranges::min(own));
    end = after(*start, std::ranges::max(own) + exposure);
    middle =
        after(*start, std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(own.size()) + exposure / 2);
  }
  if (end && !middle) middle = begin + (*end - begin) / 2;
  replace(header, {"DATE-BEG", to_string(begin), "start of the first frame"});
  if (middle) replace(header, {"DATE-AVG", to_string(*middle), "mean time of the frames"});
  if (end) replace(header, {"DATE-END", to_string(*end), "end of the last frame"});
}

}  // namespace

void describe_sum(Header& header, const Numbers& times, const std::vector<int>& used) {
  const double summed = header_number(header, {"NSUMEXP"}).value_or(1);
  std::optional<double> exposure = header_number(header, {"XPOSURE", "EXPTIME", "EXPOSURE"});
  if (const auto single = header_number(header, {"TEXPOSUR"})) exposure = *single * summed;
  describe_times(header, times, used, exposure.value_or(0));
  // These were true of one frame.
  static const std::regex outdated(
      "DATA(MIN|MAX|MEAN|MEDN|N?RMS|MAD|KURT|SKEW|P[0-9]+)|EXPTIME|EXPOSURE|FRAMENUM|MJD-(BEG|AVG|END)|TELAPSE");
  std::erase_if(header, [](const Card& card) { return std::regex_match(card.key, outdated); });
  const auto count = static_cast<double>(used.size());
  replace(header, {"NSUMEXP", std::int64_t{std::llround(count * summed)}, "exposures that were combined"});
  if (!exposure) return;
  replace(header, {"TEXPOSUR", *exposure / summed, "[s] single exposure"});
  replace(header, {"XPOSURE", *exposure * count, "[s] all exposures together"});
}

}  // namespace opticl::speckle
