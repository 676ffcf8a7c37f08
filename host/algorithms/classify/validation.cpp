#include "algorithms/classify/validation.hpp"

#include <fmt/format.h>

#include <numeric>
#include <opticl/fail.hpp>

namespace opticl::classify {

Validation::Validation(const Model& model, const Labelled& truth, const Raster& raster, const Features& features,
                       const HostArray& classes)
    : trained_(model.labels.size()) {
  if (!truth.names().empty() && model.names.empty())
    refuse("`validation` names its classes, and the training numbers them");
  const std::map<int, std::string>& given =
      truth.names().empty() && !model.names.empty() ? truth.legend() : truth.names();
  if (given.empty() && !model.names.empty())
    refuse("`validation` numbers its classes, and the training names them; give it names too, or train by numbers");
  for (const int label : model.labels) names_.push_back(model.name_of(label));
  std::vector<std::size_t> row_of;
  for (const int label : truth.labels()) {
    const std::string name = given.contains(label) ? given.at(label) : std::to_string(label);
    row_of.push_back(std::ranges::find(names_, name) - names_.begin());
    if (row_of.back() == names_.size()) names_.push_back(name);
  }
  if (names_.size() > 2048) refuse("`validation` takes up to 2048 classes, not {}", names_.size());
  confusion_.assign(names_.size(), Numbers(names_.size() + 1));
  std::vector<std::size_t> column_of(1 << 16, names_.size());
  for (std::size_t i = 0; i < trained_; ++i) column_of[model.labels[i]] = i;
  truth.visit(raster, features, [&](const Labelled::Pixel& pixel) {
    const int found = classes.dtype() == DType::uint8 ? classes.values<std::uint8_t>()[pixel.position]
                                                      : classes.values<std::uint16_t>()[pixel.position];
    ++confusion_[row_of[pixel.index]][column_of[found]];
  });
  for (const Numbers& row : confusion_) counted_ += std::reduce(row.begin(), row.end());
  left_out_ = static_cast<double>(std::reduce(truth.sizes().begin(), truth.sizes().end())) - counted_;
  if (counted_ == 0) refuse("all pixels of `validation` are without data");
  for (Numbers& row : confusion_) row.resize(names_.size() + (model.method == ClassMethod::hull));
}

Report Validation::report() const {
  Numbers precision, recall, f1;
  double accuracy = 0, chance = 0;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const double truly = std::reduce(confusion_[i].begin(), confusion_[i].end()), hits = confusion_[i][i];
    double found = 0;
    for (const Numbers& row : confusion_) found += row[i];
    precision.push_back(hits / found);
    recall.push_back(hits / truly);
    f1.push_back(2 * hits / (found + truly));
    accuracy += hits;
    chance += truly * found / counted_ / counted_;
  }
  accuracy /= counted_;
  return {{"validation_names", names_},
          {"validation_pixels", static_cast<std::int64_t>(counted_)},
          {"validation_without_data", static_cast<std::int64_t>(left_out_)},
          {"accuracy", accuracy},
          {"kappa", (accuracy - chance) / (1 - chance)},
          {"precision", precision},
          {"recall", recall},
          {"f1", f1},
          {"confusion", confusion_}};
}

std::vector<std::string> Validation::warnings() const {
  constexpr double notable_share = 0.05;
  std::vector<std::string> warnings;
  if (names_.size() > trained_)
    warnings.push_back(
        fmt::format("`validation` has classes that were not trained, and all their pixels count as wrong: {}",
                    joined(std::vector(names_.begin() + static_cast<std::ptrdiff_t>(trained_), names_.end()))));
  if (const double share = left_out_ / (left_out_ + counted_); share > notable_share)
    warnings.push_back(fmt::format(
        "{:.0f} % of the pixels of `validation` lack the data for a class, and the accuracy leaves them out",
        100 * share));
  return warnings;
}

}  // namespace opticl::classify
