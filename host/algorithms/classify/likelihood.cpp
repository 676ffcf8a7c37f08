#include <Eigen/Cholesky>

#include "algorithms/classify/methods.hpp"
#include "platform/parallel.hpp"

namespace opticl::classify {
namespace {

/// A class with this many pixels for each band takes half its covariance from the pooled one.
constexpr double pixels_per_band = 6;

/// From 1 with no pixels, through a half with `enough`, to 0.
double leaning(double pixels, double enough) { return 1 / (1 + std::pow(pixels / enough, 2)); }

}  // namespace

Json train_likelihood(const Sample& sample, double regularisation) {
  using Eigen::MatrixXd, Eigen::VectorXd;
  const int features = sample.features;
  const std::size_t classes = sample.classes.size();
  MatrixXd means(features, classes);
  std::vector<MatrixXd> covariances(classes);
  parallel_for(classes, [&](std::size_t i) {
    const Eigen::Map<const Eigen::MatrixXf> pixels(sample.classes[i].data(), features,
                                                   std::ssize(sample.classes[i]) / features);
    const VectorXd mean = means.col(static_cast<int>(i)) = pixels.cast<double>().rowwise().mean();
    const MatrixXd offsets = pixels.cast<double>().colwise() - mean;
    covariances[i] = offsets * offsets.transpose() / std::max(static_cast<double>(pixels.cols() - 1), 1.0);
  });
  // What each class is drawn towards: the usual variance of each band, which is never quite 0.
  VectorXd usual =
      1e-6 * (means.colwise() - means.rowwise().mean()).rowwise().squaredNorm() + 1e-12 * means.rowwise().squaredNorm();
  for (const MatrixXd& covariance : covariances) usual += covariance.diagonal() / static_cast<double>(classes);
  usual = (usual.array() > 0).select(usual, 1);

  MatrixXd pooled = MatrixXd::Zero(features, features);
  double all_pixels = 0;
  for (std::size_t i = 0; i < classes; ++i) {
    const double pixels = static_cast<double>(sample.classes[i].size()) / features;
    pooled += (pixels - 1) * covariances[i];
    all_pixels += pixels - 1;
  }
  pooled /= std::max(all_pixels, 1.0);
  const double shortage = leaning(all_pixels, features);
  pooled *= 1 - shortage;
  pooled.diagonal() += shortage * usual;

  Json gaussians;
  for (int i = 0; i < means.cols(); ++i) {
    const double pixels = static_cast<double>(sample.classes[i].size()) / features;
    const double borrowed = leaning(pixels, pixels_per_band * features), share = std::max(regularisation, 1e-6);
    MatrixXd covariance = (1 - share) * ((1 - borrowed) * covariances[i] + borrowed * pooled);
    // Rounding to whole numbers hides a variance of a twelfth.
    covariance.diagonal().array() += share * usual.array() + (sample.whole_numbers ? 1.0 / 12 : 0);
    const MatrixXd whitening = covariance.llt().matrixL().solve(MatrixXd::Identity(features, features));
    std::vector<float> triangle;
    for (int row = 0; row < features; ++row) {
      for (int column = 0; column <= row; ++column) triangle.push_back(static_cast<float>(whitening(row, column)));
    }
    gaussians.push_back(
        {{"mean", std::vector<float>(means.col(i).begin(), means.col(i).end())}, {"whitening", triangle}});
  }
  return {{"gaussians", gaussians}};
}

Tables likelihood_tables(const Json& parameters, int classes, int features) {
  Tables tables{.file = "classify/likelihood.cl", .cost = classes * (3.0 * features * features + 100)};
  double first_log_peak = 0;
  for (int i = 0; i < classes; ++i) {
    const Json& gaussian = parameters.at("gaussians").at(i);
    append_numbers(tables.numbers, gaussian.at("mean"), features);
    const std::size_t start = tables.numbers.size();
    append_numbers(tables.numbers, gaussian.at("whitening"), features * (features + 1) / 2);
    double log_peak = 0;
    for (int row = 0; row < features; ++row)
      log_peak += std::log(std::abs(tables.numbers[start + row * (row + 3) / 2]));
    if (i == 0) first_log_peak = log_peak;
    tables.numbers.push_back(static_cast<float>(log_peak - first_log_peak));
  }
  return tables;
}

}  // namespace opticl::classify
