// Each overlap gives a relative pose and the ground's normal. The normals level the cameras, so that errors of tilt do
// not add up along a strip, and headings, heights and positions are then each one linear solve on the graph.
#include "geometry/first_poses.hpp"

#include <Eigen/Geometry>
#include <Eigen/SparseCholesky>
#include <complex>
#include <numeric>
#include <queue>
#include "data/median.hpp"

namespace opticl::sfm {
namespace {

constexpr double own_flying_height = 100;
/// In radians: normals that agree, rotations that do, and a block that counts as vertical.
constexpr double normal_spread = 0.15;
constexpr double rotation_spread = 0.05;
constexpr double worst_rotation_error = 0.5;
constexpr double most_vertical_tilt = 0.4;

/// From the first station of an overlap to the second, by their places in the part.
struct Link {
  int from = 0, to = 0;
  Overlap* overlap = nullptr;
  PlanarMotion motion;
  double weight = 0;
};

/// Values at the nodes whose differences best fit the links', each weakly drawn to its prior. Links that are off by
/// more than `spread` lose their weight.
std::vector<Vector3d> solve_graph(const std::vector<Link>& links,
                                  const std::function<Vector3d(const Link&)>& difference,
                                  const std::vector<Vector3d>& priors, double prior_weight, double spread) {
  const auto count = std::ssize(priors);
  Eigen::MatrixX3d values(count, 3);
  for (int pass = 0; pass < 8; ++pass) {
    std::vector<Eigen::Triplet<double>> terms;
    Eigen::MatrixX3d right(count, 3);
    for (int i = 0; i < count; ++i) {
      terms.emplace_back(i, i, prior_weight);
      right.row(i) = prior_weight * priors[i];
    }
    for (const Link& link : links) {
      const Eigen::RowVector3d wanted = difference(link);
      const double error = pass == 0 ? 0 : (values.row(link.to) - values.row(link.from) - wanted).norm() / spread;
      const double weight = link.weight / (1 + error * error);
      terms.insert(terms.end(), {{link.from, link.from, weight},
                                 {link.to, link.to, weight},
                                 {link.from, link.to, -weight},
                                 {link.to, link.from, -weight}});
      right.row(link.to) += weight * wanted;
      right.row(link.from) -= weight * wanted;
    }
    Eigen::SparseMatrix<double> normal(count, count);
    normal.setFromTriplets(terms.begin(), terms.end());
    values = Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(normal).solve(right);
  }
  std::vector<Vector3d> solution(count);
  for (int i = 0; i < count; ++i) solution[i] = values.row(i);
  return solution;
}

/// What one overlap says of the ground's normal in a camera's axes.
struct NormalVote {
  std::vector<Vector3d> candidates;
  double weight = 0;
};

/// The true normal is the same in all of a camera's overlaps, and the false one turns with the base.
Vector3d agreed_normal(const std::vector<NormalVote>& votes) {
  // Within one strip both agree, and then the ground that faces the camera more is the likelier.
  constexpr double facing_bonus = 1;
  Vector3d best = Vector3d::UnitZ();
  double best_score = -1;
  for (const NormalVote& proposer : votes) {
    for (const Vector3d& candidate : proposer.candidates) {
      Vector3d sum = Vector3d::Zero();
      double score = 0;
      for (const NormalVote& vote : votes) {
        const Vector3d nearest =
            std::ranges::max(vote.candidates, {}, [&](const Vector3d& each) { return each.dot(candidate); });
        const double agreement = 1 / (1 + (nearest - candidate).squaredNorm() / (normal_spread * normal_spread));
        sum += vote.weight * agreement * nearest;
        score += vote.weight * (agreement + facing_bonus * candidate.z());
      }
      if (score <= best_score) continue;
      best_score = score;
      best = sum.normalized();
    }
  }
  return best;
}

Vector3d rotation_vector(const Matrix3d& rotation) {
  const Eigen::AngleAxisd turn(rotation);
  return turn.angle() * turn.axis();
}

class PoseGraph {
 public:
  PoseGraph(const std::vector<int>& part, std::vector<Overlap>& overlaps) : zeros_(part.size(), Vector3d::Zero()) {
    std::map<int, int> places;
    for (const int station : part) places.emplace(station, places.size());
    std::vector<std::vector<NormalVote>> votes(part.size());
    for (Overlap& overlap : overlaps) {
      if (overlap.motions.empty() || !places.contains(overlap.first)) continue;
      const double weight = std::min(static_cast<double>(overlap.matches.size()) / 100, 3.0);
      const Link& link = links_.emplace_back(
          Link{places.at(overlap.first), places.at(overlap.second), &overlap, overlap.motions[0], weight});
      // A short base says little of the normal.
      const double sureness = weight * std::pow(std::min(link.motion.translation.norm(), 0.2) + 1e-3, 2);
      NormalVote& first = votes[link.from].emplace_back(NormalVote{{}, sureness});
      NormalVote& second = votes[link.to].emplace_back(NormalVote{{}, sureness});
      for (const PlanarMotion& motion : overlap.motions) {
        first.candidates.push_back(motion.normal);
        second.candidates.emplace_back(motion.rotation * motion.normal);
      }
    }
    std::ranges::transform(votes, std::back_inserter(normals), agreed_normal);
    for (Link& link : links_) {
      link.motion = std::ranges::max(link.overlap->motions, {}, [&](const PlanarMotion& motion) {
        return motion.normal.dot(normals[link.from]) + (motion.rotation * motion.normal).dot(normals[link.to]);
      });
    }
    chain_headings();
    average_rotations();
    find_heights();
  }

  /// Each is drawn to its prior with a weight, where a link of a hundred matches has 1.
  std::vector<Vector3d> positions(const std::vector<Vector3d>& priors, double weight, const Matrix3d& to_ground) const {
    const auto base = [&](const Link& link) -> Vector3d {
      return -heights_[link.from] * (to_ground * rotations[link.to] * link.motion.translation);
    };
    return solve_graph(links_, base, priors, weight, rotation_spread * own_flying_height * to_ground.col(0).norm());
  }

  std::vector<Vector3d> positions() const { return positions(zeros_, 1e-9, Matrix3d::Identity()); }

  std::vector<Vector3d> normals;
  std::vector<Matrix3d> rotations;

 private:
  Matrix3d levelled(int node, const Matrix3d& rotation) const {
    return Eigen::Quaterniond::FromTwoVectors(rotation * normals[node], -Vector3d::UnitZ()) * rotation;
  }

  /// Along the strongest links that reach every camera.
  void chain_headings() {
    std::vector<std::vector<int>> touching(zeros_.size());
    for (int i = 0; i < std::ssize(links_); ++i) {
      touching[links_[i].from].push_back(i);
      touching[links_[i].to].push_back(i);
    }
    rotations.assign(zeros_.size(), Matrix3d::Zero());
    std::priority_queue<std::pair<std::size_t, int>> frontier;
    const auto reach = [&](int node, const Matrix3d& rotation) {
      if (!rotations[node].isZero()) return;
      rotations[node] = levelled(node, rotation);
      for (const int link : touching[node]) frontier.emplace(links_[link].overlap->matches.size(), link);
    };
    reach(0, Vector3d(1, -1, -1).asDiagonal());
    while (!frontier.empty()) {
      const Link& link = links_[frontier.top().second];
      frontier.pop();
      if (rotations[link.to].isZero()) reach(link.to, rotations[link.from] * link.motion.rotation.transpose());
      reach(link.from, rotations[link.to] * link.motion.rotation);
    }
  }

  void average_rotations() {
    constexpr double levelling_weight = 0.05;
    const auto misfit = [&](const Link& link) {
      return rotation_vector(rotations[link.from] * link.motion.rotation.transpose() * rotations[link.to].transpose());
    };
    for (int pass = 0; pass < 4; ++pass) {
      std::vector<Vector3d> to_level(zeros_.size());
      for (int i = 0; i < std::ssize(zeros_); ++i)
        to_level[i] = rotation_vector(levelled(i, rotations[i]) * rotations[i].transpose());
      const std::vector<Vector3d> turns = solve_graph(links_, misfit, to_level, levelling_weight, rotation_spread);
      for (std::size_t i = 0; i < turns.size(); ++i)
        rotations[i] = Eigen::AngleAxisd(turns[i].norm(), turns[i].normalized()) * rotations[i];
    }
    for (Link& link : links_) {
      const double error = misfit(link).norm();
      link.weight /= 1 + std::pow(error / (2 * rotation_spread), 2);
      if (error > worst_rotation_error) link.overlap->motions.clear();
    }
  }

  void find_heights() {
    const auto climb = [](const Link& link) {
      const PlanarMotion& motion = link.motion;
      return Vector3d(std::log(std::abs(1 + motion.translation.dot(motion.rotation * motion.normal))), 0, 0);
    };
    for (const Vector3d& logarithm : solve_graph(links_, climb, zeros_, 1e-2, rotation_spread))
      heights_.push_back(own_flying_height * std::exp(logarithm.x()));
  }

  std::vector<Vector3d> zeros_;
  std::vector<Link> links_;
  Numbers heights_;
};

/// A turn about the vertical with a scale, and a shift.
struct Placement {
  Matrix3d to_ground;
  Vector3d shift;
};

/// Empty if the readings do not spread, or do not follow the positions.
std::optional<Placement> fit_to_gps(const std::vector<Vector3d>& positions, const std::vector<Vector3d>& readings) {
  constexpr double most_scatter = 0.5;
  const auto count = std::ssize(positions);
  if (count < 2) return {};
  Eigen::MatrixX2cd terms = Eigen::MatrixX2cd::Ones(count, 2);
  Eigen::VectorXcd wanted(count);
  for (int i = 0; i < count; ++i) {
    terms(i, 0) = {positions[i].x(), positions[i].y()};
    wanted[i] = {readings[i].x(), readings[i].y()};
  }
  Eigen::VectorXcd weights = Eigen::VectorXcd::Ones(count);
  Eigen::Vector2cd fit;
  double scatter = 0;
  for (int pass = 0; pass < 20; ++pass) {
    const Eigen::MatrixX2cd weighted = weights.asDiagonal() * terms;
    fit = (weighted.adjoint() * terms).inverse() * (weighted.adjoint() * wanted);
    const Eigen::ArrayXd errors = (terms * fit - wanted).cwiseAbs();
    scatter = median_of({errors.begin(), errors.end()}) + 1e-6;
    weights = (1 + (errors / scatter).square()).inverse().cast<std::complex<double>>();
  }
  const double scale = std::abs(fit[0]);
  if (!(scatter < most_scatter * scale * (terms.col(0).array() - terms.col(0).mean()).abs().mean())) return {};
  Numbers lifts;
  for (int i = 0; i < count; ++i) lifts.push_back(readings[i].z() - scale * positions[i].z());
  return Placement{scale * Eigen::AngleAxisd(std::arg(fit[0]), Vector3d::UnitZ()).toRotationMatrix(),
                   {fit[1].real(), fit[1].imag(), median_of(lifts)}};
}

}  // namespace

std::vector<std::vector<int>> connected_parts(int stations, const std::vector<Overlap>& overlaps) {
  std::vector<std::vector<int>> neighbours(stations);
  for (const Overlap& overlap : overlaps) {
    if (overlap.motions.empty()) continue;
    neighbours[overlap.first].push_back(overlap.second);
    neighbours[overlap.second].push_back(overlap.first);
  }
  std::vector<bool> reached(stations);
  std::vector<std::vector<int>> parts;
  for (int start = 0; start < stations; ++start) {
    if (reached[start] || neighbours[start].empty()) continue;
    std::vector<int>& part = parts.emplace_back(1, start);
    reached[start] = true;
    for (std::size_t next = 0; next < part.size(); ++next) {
      for (const int other : neighbours[part[next]]) {
        if (!reached[other]) part.push_back(other);
        reached[other] = true;
      }
    }
  }
  std::ranges::stable_sort(parts, std::greater(), &std::vector<int>::size);
  return parts;
}

bool guess_poses(Bundle& bundle, const std::vector<int>& part, std::vector<Overlap>& overlaps) {
  constexpr double gps_weight = 0.02;
  const PoseGraph graph(part, overlaps);
  std::vector<Vector3d> positions = graph.positions();
  std::vector<Vector3d> tagged;
  std::vector<Vector3d> readings;
  Numbers tilts;
  for (std::size_t i = 0; i < part.size(); ++i) {
    tilts.push_back(std::acos(graph.normals[i].z()));
    if (const auto& gps = bundle.stations[part[i]].gps) {
      tagged.push_back(positions[i]);
      readings.push_back(gps->position);
    }
  }
  const std::optional<Placement> found = fit_to_gps(tagged, readings);
  const Placement placement = found.value_or(Placement{Matrix3d::Identity(), {0, 0, own_flying_height}});
  const double scale = placement.to_ground.col(0).norm();
  for (std::size_t i = 0; i < part.size(); ++i) {
    const auto& gps = bundle.stations[part[i]].gps;
    positions[i] = placement.to_ground * positions[i] + placement.shift;
    // A reading that is further off than the flying height is a false one.
    if (found && gps && (gps->position - positions[i]).norm() < scale * own_flying_height) positions[i] = gps->position;
  }
  if (found) positions = graph.positions(positions, gps_weight, placement.to_ground);
  const bool is_vertical = median_of(tilts) < most_vertical_tilt;
  for (std::size_t i = 0; i < part.size(); ++i) {
    Station& station = bundle.stations[part[i]];
    station.is_oriented = true;
    station.position = positions[i];
    station.rotation = placement.to_ground / scale * graph.rotations[i];
    if (!is_vertical || tilts[i] > 1.5 * most_vertical_tilt) station.up = -graph.normals[i];
  }
  return found.has_value();
}

}  // namespace opticl::sfm
