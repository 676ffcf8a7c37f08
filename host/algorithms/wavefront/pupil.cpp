#include "algorithms/wavefront/pupil.hpp"

#include <Eigen/LU>
#include <numbers>
#include <random>

#include "algorithms/common/lattice.hpp"

namespace opticl::wavefront {
namespace {

/// How far, in cells, the outline of a disc of whole cells strays from its circle.
constexpr double raggedness = 0.6;

struct Ring {
  Point centre;
  double radius = 0;

  double excess(Point place) const { return std::abs(place - centre) - radius; }
};

/// The outer edges of each row's and each column's first and last cell.
std::vector<Point> outline_of(const Pupil& pupil, int least_neighbours) {
  const auto belongs = [&](int x, int y) {
    int around = -1;
    for (int k = 0; k < 9 && pupil.has(x, y); ++k) around += pupil.has(x + k % 3 - 1, y + k / 3 - 1);
    return around >= least_neighbours;
  };
  std::vector<Point> outline;
  const auto walk = [&](int x, int y, int dx, int dy) {
    for (; x >= 0 && y >= 0 && x < pupil.width && y < pupil.height; x += dx, y += dy) {
      if (belongs(x, y)) return outline.push_back({x - dx / 2.0, y - dy / 2.0});
    }
  };
  for (int y = 0; y < pupil.height; ++y) walk(0, y, 1, 0), walk(pupil.width - 1, y, -1, 0);
  for (int x = 0; x < pupil.width; ++x) walk(x, 0, 0, 1), walk(x, pupil.height - 1, 0, -1);
  return outline;
}

/// The corners of its bounding box.
std::pair<Point, Point> box_of(const std::vector<Point>& outline) {
  Point low(INFINITY, INFINITY), high = -low;
  for (const Point place : outline) {
    low = {std::min(low.real(), place.real()), std::min(low.imag(), place.imag())};
    high = {std::max(high.real(), place.real()), std::max(high.imag(), place.imag())};
  }
  return {low, high};
}

/// Kasa's least squares.
Ring through(const std::vector<Point>& places) {
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  Eigen::Vector3d right = Eigen::Vector3d::Zero();
  for (const Point place : places) {
    const Eigen::Vector3d row(2 * place.real(), 2 * place.imag(), 1);
    normal += row * row.transpose(), right += row * std::norm(place);
  }
  const Eigen::Vector3d solved = normal.inverse() * right;
  const Point centre(solved[0], solved[1]);
  return {centre, std::sqrt(solved[2] + std::norm(centre))};
}

std::vector<Point> near(const Ring& ring, std::vector<Point> outline) {
  std::erase_if(outline, [&](Point place) { return !(std::abs(ring.excess(place)) <= raggedness); });
  return outline;
}

/// Something may hide part of a pupil, but little lies outside it.
double support(const Ring& ring, const std::vector<Point>& outline) {
  double score = 0;
  for (const Point place : outline) {
    const double excess = ring.excess(place) / raggedness;
    score += std::abs(excess) <= 1 ? 1 - excess * excess / 2 : excess < 0 ? 0 : -1;
  }
  return score;
}

}  // namespace

std::vector<std::vector<int>> Pupil::parts() const {
  std::vector<std::uint8_t> unseen(lit.begin(), lit.end());
  std::vector<std::vector<int>> found;
  for (int seed = 0; seed < width * height; ++seed) {
    if (!unseen[seed]) continue;
    std::vector<int>& part = found.emplace_back(1, seed);
    unseen[seed] = 0;
    for (std::size_t next = 0; next < part.size(); ++next) {
      const auto [y, x] = std::div(part[next], width);
      for (const auto& [nx, ny] : {std::pair(x - 1, y), {x + 1, y}, {x, y - 1}, {x, y + 1}}) {
        if (has(nx, ny) && unseen[ny * width + nx]) unseen[ny * width + nx] = 0, part.push_back(ny * width + nx);
      }
    }
  }
  return found;
}

Outline Pupil::outline() const {
  std::vector<Point> outline = outline_of(*this, 2);
  if (outline.empty()) outline = outline_of(*this, 0);
  if (outline.empty()) return {{0, 0, 1, 1, 0}, false};
  const Point low = box_of(outline).first, high = box_of(outline).second;
  const Ring box{(low + high) / 2.0, std::max((high - low).real(), (high - low).imag()) / 2};
  const auto on_box = std::ranges::count_if(outline, [&](Point place) {
    return (place - low).real() * (place - low).imag() * (place - high).real() * (place - high).imag() == 0;
  });
  const bool is_rectangle = 5 * on_box > 4 * std::ssize(outline);
  Ring best = box;
  double most = support(box, outline);
  std::minstd_rand random;
  for (int trial = 0; trial < 300 && !is_rectangle; ++trial) {
    const auto pick = [&] { return outline[random() % outline.size()]; };
    Ring ring = through({pick(), pick(), pick()});
    for (int pass = 0; pass < 2; ++pass) ring = through(near(ring, outline));
    if (!(ring.radius < 1.5 * box.radius) || support(ring, outline) <= most) continue;
    best = ring, most = support(ring, outline);
  }
  const bool is_round = 2 * near(best, outline).size() > outline.size() || most > 0.35 * std::ssize(outline),
             differs =
                 std::abs(best.centre - box.centre) + std::abs(best.radius - box.radius) > 0.7 + 0.01 * box.radius ||
                 box.radius - best.radius > 0.25;
  const Ring& ring = is_round && differs ? best : box;
  return {{static_cast<float>(ring.centre.real()), static_cast<float>(ring.centre.imag()),
           static_cast<float>(ring.radius), 1, 0},
          !is_rectangle && 5 * near(best, outline).size() > 4 * outline.size()};
}

bool Pupil::lies_within(const Pupil& reference) const {
  constexpr int fewest_cells = 12;
  const Outline own = outline(), wider = reference.outline();
  const double cells = static_cast<double>(std::ranges::count(lit, 1));
  return own.is_round && cells >= std::max<double>(fewest_cells, own.circle.radius * own.circle.radius) &&
         (!wider.is_round || own.circle.radius < wider.circle.radius - raggedness);
}

Circle CircleChoice::over(const Pupil& pupil) const {
  Circle found = centre && radius ? Circle() : pupil.circle();
  if (aperture.radius > 0 &&
      std::hypot(found.x - aperture.x, found.y - aperture.y) + std::abs(found.radius - aperture.radius) <
          2 * raggedness)
    found = {aperture.x, aperture.y, aperture.radius};
  const Complex turn(std::polar(1.0, degrees * std::numbers::pi / 180));
  return {centre ? static_cast<float>(centre->at(0)) : found.x,
          centre ? static_cast<float>(centre->at(1)) : found.y,
          static_cast<float>(radius.value_or(found.radius)),
          turn.real(),
          turn.imag(),
          aperture};
}

}  // namespace opticl::wavefront
