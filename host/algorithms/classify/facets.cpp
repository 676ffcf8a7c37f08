#include "algorithms/classify/facets.hpp"

#include <libqhull_r/libqhull_r.h>

#include <Eigen/Eigenvalues>
#include <memory>
#include <numeric>
#include <opticl/fail.hpp>
#include "platform/system.hpp"

namespace opticl::classify {
namespace {

using Eigen::MatrixXd, Eigen::VectorXd;

/// Points as columns about their mean, with their principal axes from the narrowest.
struct Cloud {
  Cloud(const std::vector<Spectrum>& spectra, int bands)
      : points(Eigen::Map<const Eigen::MatrixXf>(spectra[0].data(), most_bands, std::ssize(spectra))
                   .topRows(bands)
                   .cast<double>()) {
    centre = points.rowwise().mean().cast<float>().cast<double>();
    points.colwise() -= centre;
    const MatrixXd about_mean = points.colwise() - points.rowwise().mean();
    const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(about_mean.lazyProduct(about_mean.transpose()) /
                                                         static_cast<double>(points.cols()));
    axes = solver.eigenvectors();
    const VectorXd spreads = solver.eigenvalues().cwiseMax(0).cwiseSqrt();
    const auto rank = (spreads.array() > 1e-6 * spreads.maxCoeff()).count();
    whitening = spreads.tail(rank).cwiseInverse().asDiagonal() * axes.rightCols(rank).transpose();
  }

  MatrixXd points, axes, whitening;
  VectorXd centre;
};

/// Each facet's normal and then its distance from the origin. Joggling copes with the many coplanar points of integer
/// bands.
std::vector<VectorXd> planes_around(MatrixXd points) {
  const auto state = std::make_unique<qhT>();
  qhT* qh = state.get();
  const std::unique_ptr<FILE, int (*)(FILE*)> chatter(std::fopen(on_windows ? "NUL" : "/dev/null", "w"), std::fclose);
  qh_zero(qh, chatter.get());
  std::string command = "qhull QJ Pp";
  const int status = qh_new_qhull(qh, static_cast<int>(points.rows()), static_cast<int>(points.cols()), points.data(),
                                  False, command.data(), nullptr, chatter.get());
  std::vector<VectorXd> planes;
  for (facetT* facet = qh->facet_list; status == 0 && facet && facet->next; facet = facet->next) {
    planes.emplace_back(points.rows() + 1) << Eigen::Map<VectorXd>(facet->normal, points.rows()), -facet->offset;
  }
  int unfreed = 0, bytes = 0;
  qh_freeqhull(qh, False);
  qh_memfreeshort(qh, &unfreed, &bytes);
  if (status != 0) fail("Qhull could not enclose {} training pixels (status {})", points.cols(), status);
  return planes;
}

void drop_outliers(std::vector<Spectrum>& points, int bands, double trim) {
  const Cloud cloud(points, bands);
  const VectorXd distances = cloud.whitening.lazyProduct(cloud.points).colwise().squaredNorm();
  std::vector<int> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return distances[i]; });
  std::vector<Spectrum> kept;
  for (std::size_t i = 0; i < points.size() - static_cast<std::size_t>(trim * static_cast<double>(points.size())); ++i)
    kept.push_back(points[order[i]]);
  points = kept;
}

}  // namespace

Polytope enclose(std::vector<Spectrum> points, int bands, double trim) {
  if (trim > 0) drop_outliers(points, bands, trim);
  std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  const Cloud cloud(points, bands);
  const double slack = 4e-6 * cloud.points.colwise().norm().maxCoeff();
  Polytope hull;
  std::ranges::copy(cloud.centre, hull.centre.begin());
  const auto add = [&](const VectorXd& normal, double offset) {
    Facet& facet = hull.facets.emplace_back(Facet{{}, static_cast<float>(offset / normal.norm() + slack)});
    std::ranges::copy(normal.normalized(), facet.normal.begin());
  };
  // The box along the principal axes comes first: it turns most pixels away early, and closes a flat hull.
  for (int i = 0; i < 2 * bands; ++i) {
    const VectorXd normal = cloud.axes.col(i / 2) * (i % 2 ? -1 : 1);
    add(normal, normal.transpose().lazyProduct(cloud.points).maxCoeff());
  }
  const auto rank = cloud.whitening.rows();
  if (rank < 2) return hull;
  for (const VectorXd& plane : planes_around(cloud.whitening.lazyProduct(cloud.points)))
    add(cloud.whitening.transpose() * plane.head(rank), plane[rank]);
  return hull;
}

}  // namespace opticl::classify
