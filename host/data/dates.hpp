#pragma once

#include <chrono>
#include <opticl/header.hpp>

/// Dates as FITS headers write them.
namespace opticl {

using Date = std::chrono::sys_time<std::chrono::microseconds>;

/// From YYYY-MM-DDThh:mm:ss[.s].
std::optional<Date> date_of(const std::string& text);
std::string to_string(Date date);
Date after(Date date, double seconds);

/// When the exposure began, by DATE-BEG or DATE-OBS.
std::optional<Date> start_of(const Header& header);
/// From the start of one exposure to that of another.
std::optional<double> seconds_between(const Header& first, const Header& other);

}  // namespace opticl
