#include <Eigen/Core>
#include <numeric>
#include <random>

#include "algorithms/classify/methods.hpp"
#include "platform/parallel.hpp"

namespace opticl::classify {
namespace {

/// Lloyd's iteration from the seeds of k-means++. Pixels and centres are columns.
struct Clustering {
  Clustering() = default;
  Clustering(const Eigen::MatrixXd& pixels, int clusters, std::mt19937 random) {
    seed(pixels, clusters, random);
    constexpr int most_rounds = 100;
    for (int round = 0; round < most_rounds; ++round) {
      const double before = scatter;
      improve(pixels);
      if (scatter >= (1 - 1e-5) * before) break;
    }
  }

  void seed(const Eigen::MatrixXd& pixels, int clusters, std::mt19937& random) {
    Eigen::VectorXd distances = Eigen::VectorXd::Ones(pixels.cols());
    for (int count = 0; count < clusters && distances.sum() > 0; ++count) {
      double left = (static_cast<double>(random()) + 0.5) * 0x1p-32 * distances.sum();
      int chosen = 0;
      while (chosen + 1 < pixels.cols() && left > distances[chosen]) left -= distances[chosen++];
      centres.conservativeResize(pixels.rows(), count + 1);
      centres.col(count) = pixels.col(chosen);
      const Eigen::VectorXd to_this = (pixels.colwise() - pixels.col(chosen)).colwise().squaredNorm();
      distances = count == 0 ? to_this : distances.cwiseMin(to_this).eval();
    }
  }

  void improve(const Eigen::MatrixXd& pixels) {
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(centres.rows(), centres.cols());
    sizes.assign(centres.cols(), 0), scatter = 0;
    for (const auto& pixel : pixels.colwise()) {
      int nearest = 0;
      scatter += (centres.colwise() - pixel).colwise().squaredNorm().minCoeff(&nearest);
      sums.col(nearest) += pixel, ++sizes[nearest];
    }
    for (int i = 0; i < centres.cols(); ++i) {
      if (sizes[i] > 0) centres.col(i) = sums.col(i) / sizes[i];
    }
  }

  Eigen::MatrixXd centres;
  Numbers sizes;
  double scatter = INFINITY;
};

}  // namespace

Json train_kmeans(const Sample& sample, int clusters, int seed) {
  constexpr int starts = 8;
  const std::vector<float>& values = sample.classes.at(0);
  const Eigen::MatrixXd pixels =
      Eigen::Map<const Eigen::MatrixXf>(values.data(), sample.features, std::ssize(values) / sample.features)
          .cast<double>();
  std::vector<Clustering> tries(starts);
  parallel_for(starts, [&](std::size_t i) {
    tries[i] = Clustering(pixels, clusters, std::mt19937(std::size_t{starts} * seed + i));
  });
  const Clustering& best = *std::ranges::min_element(tries, {}, &Clustering::scatter);
  std::vector<int> order(best.centres.cols());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return best.centres.col(i).sum(); });
  Json parameters;
  for (const int i : order) {
    parameters["centres"].push_back(std::vector<float>(best.centres.col(i).begin(), best.centres.col(i).end()));
    parameters["sizes"].push_back(best.sizes[i]);
  }
  return parameters;
}

Tables kmeans_tables(const Json& parameters, int classes, int features) {
  Tables tables{.file = "classify/kmeans.cl", .cost = classes * (6.0 * features + 20)};
  for (int i = 0; i < classes; ++i) append_numbers(tables.numbers, parameters.at("centres").at(i), features);
  // Distances are squared in units of the largest value, so that none overflows.
  float largest = std::numeric_limits<float>::min();
  for (const float value : tables.numbers) largest = std::max(largest, std::abs(value));
  tables.numbers.push_back(std::ldexp(1.0F, -std::ilogb(largest)));
  return tables;
}

}  // namespace opticl::classify
