#include "algorithms/terrain/exposure.hpp"

#include <Eigen/SparseCholesky>
#include "data/median.hpp"

namespace opticl::stereo {
namespace {

/// Each photograph has a gain and two slopes. All share a vignetting, and two slopes along the ground's axes, since
/// ground looks brighter away from the sun.
constexpr int terms_per_view = 3, shared_terms = 3;

/// How much each term is held to zero, in the weight of one tone.
struct Damping {
  double gain, slope, shared;
};

/// The sun's slopes explain as much as gains that grow across the block, and are the likelier.
constexpr Damping brightness_damping{0.3, 10, 4};
/// A white balance is the same all over a photograph.
constexpr Damping colour_damping{30, 1e4, 1e4};
/// A tone whose ratio is further than this from its pair's median is a glint, a car or a false match.
constexpr double stray_ratio = 0.25;

/// In logarithms; not finite if either is black or overexposed.
Vector3d ratio_of(const Tone& tone, DType dtype) {
  constexpr double overexposed_byte = 245;
  const bool overexposed =
      dtype == DType::uint8 && tone.colours[0].cwiseMax(tone.colours[1]).maxCoeff() > overexposed_byte;
  if (overexposed) return Vector3d::Constant(NAN);
  return tone.colours[1].array().log() - tone.colours[0].array().log();
}

/// From a place in a photograph to its direction along the ground's axes.
Eigen::Matrix2d ground_axes_of(const View& view) {
  const auto towards = [&](double x, double y) {
    const Vector3d ray = view.camera->direction_of(view.pixel_at(x, y), Vector3d::Zero(), 0);
    return Vector2d(ray.normalized().head<2>());
  };
  if (view.camera->valid_heights()) return Eigen::Matrix2d::Zero();
  return (Eigen::Matrix2d() << (towards(0.6, 0.5) - towards(0.4, 0.5)).normalized(),
          (towards(0.5, 0.6) - towards(0.5, 0.4)).normalized())
      .finished();
}

/// The normal equations, whose last unknowns are the sun's slopes and the vignetting.
class Equations {
 public:
  explicit Equations(const Block& block)
      : block_(block),
        count_(terms_per_view * static_cast<int>(block.views().size()) + shared_terms),
        right_(Eigen::MatrixX3d::Zero(count_, 3)) {}

  int first_term(const View& view) const { return terms_per_view * static_cast<int>(&view - block_.views().data()); }

  void add(const Pair& pair) {
    using Row = Eigen::Matrix<double, 2 * terms_per_view + shared_terms, 1>;
    const int left = first_term(pair.view(0)), right = first_term(pair.view(1));
    const std::array terms{left, left + 1, left + 2, right, right + 1, right + 2, count_ - 3, count_ - 2, count_ - 1};
    const std::array axes{ground_axes_of(pair.view(0)), ground_axes_of(pair.view(1))};
    Numbers ratios;
    for (const Tone& tone : pair.tones) ratios.push_back(ratio_of(tone, pair.view(0).spec.dtype).mean());
    const double median = median_of(ratios);
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(terms.size(), terms.size());
    for (const Tone& tone : pair.tones) {
      const Vector3d ratio = ratio_of(tone, pair.view(0).spec.dtype);
      const Vector2d a = place_of(pair.view(0), tone.pixels[0]), b = place_of(pair.view(1), tone.pixels[1]);
      const Row row = (Row() << 1, a, -1, -b, axes[0] * a - axes[1] * b, a.squaredNorm() - b.squaredNorm()).finished();
      if (!(std::abs(ratio.mean() - median) < stray_ratio) || !row.allFinite()) continue;
      normal += row * row.transpose();
      right_(terms, Eigen::seqN(0, 3)) += row * ratio.transpose();
    }
    for (int i = 0; i < normal.size(); ++i)
      entries_.emplace_back(terms[i / terms.size()], terms[i % terms.size()], normal(i));
  }

  /// For each band.
  Eigen::MatrixX3d solve() const {
    const Eigen::MatrixX3d grey = right_.rowwise().mean().replicate<1, 3>();
    return solve(grey, brightness_damping) + solve(right_ - grey, colour_damping);
  }

 private:
  Eigen::MatrixX3d solve(const Eigen::MatrixX3d& right, Damping damping) const {
    std::vector<Eigen::Triplet<double>> entries = entries_;
    for (int i = 0; i < count_; ++i) {
      const double own = i % terms_per_view ? damping.slope : damping.gain;
      entries.emplace_back(i, i, i < count_ - shared_terms ? own : damping.shared);
    }
    Eigen::SparseMatrix<double> normal(count_, count_);
    normal.setFromTriplets(entries.begin(), entries.end());
    return Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(normal).solve(right);
  }

  static Vector2d place_of(const View& view, Xy pixel) {
    return Vector2d(2 * pixel[0] - view.width(), 2 * pixel[1] - view.height()) / std::max(view.width(), view.height());
  }

  const Block& block_;
  int count_;
  std::vector<Eigen::Triplet<double>> entries_;
  Eigen::MatrixX3d right_;
};

}  // namespace

std::map<const View*, Balance> balance_exposures(const Block& block) {
  Equations equations(block);
  for (const Pair& pair : block.pairs()) equations.add(pair);
  const Eigen::MatrixX3d terms = equations.solve();
  // The mosaic comes mostly from the photographs' middles, which the vignetting leaves as they are.
  std::map<const View*, Balance> balances;
  for (const View& view : block.views()) {
    Eigen::Map<Eigen::Matrix<float, 4, 4, Eigen::RowMajor>> rows(balances[&view].data());
    rows.topLeftCorner<terms_per_view, 3>() =
        terms.middleRows<terms_per_view>(equations.first_term(view)).cast<float>();
    rows.block<2, 3>(1, 0) +=
        (ground_axes_of(view).transpose() * terms.middleRows<2>(terms.rows() - shared_terms)).cast<float>();
    rows.bottomLeftCorner<1, 3>() = terms.bottomRows<1>().cast<float>();
    rows.col(3) = rows.leftCols<3>().rowwise().mean();
  }
  return balances;
}

}  // namespace opticl::stereo
