#pragma once

#include <opticl/lightfield.hpp>

namespace opticl {

/// How a grid of views is stored.
struct GridOrder {
  std::optional<Flip> flip;
  bool transposed = false;

  bool reverses(Flip axis) const { return flip == axis || flip == Flip::both; }
  bool operator==(const GridOrder&) const = default;
};

/// The axes of a (V, U, H, W[, C]) array, by name.
struct LightField {
  /// Refuses other shapes, and sizes beyond the kernels' indices.
  explicit LightField(const ArraySpec& spec);

  int row_values() const { return width * channels; }
  int views() const { return grid_rows * grid_columns; }
  bool may_have_weights() const { return channels == 2 || channels == 4; }
  LightField with_height(int rows) const;
  /// A view's steps along x and y from the middle of the grid.
  std::array<double, 2> place_of(int view, const GridOrder& order = {}) const;

  DType dtype;
  int grid_rows = 0;
  int grid_columns = 0;
  int height = 0;
  int width = 0;
  int channels = 1;
};

/// Whether each view is used, in rows.
using ViewMask = std::vector<bool>;

/// Refuses a radius that holds no view.
ViewMask views_within(const LightField& field, std::optional<double> radius);

Port light_field_port();

/// For parameters that a Lytro's file or `lenslet` states in a card.
HeaderLookup stated_text(std::string key);
HeaderLookup stated_number(std::string key);

template <class Options>
Parameter<Options> flip_parameter() {
  return choice(&Options::flip, {"rows", "columns", "both"},
                {"flip", "the grid's rows or columns of views run backwards"});
}

template <class Options>
Parameter<Options> transpose_parameter() {
  return parameter(&Options::transpose, {"transpose", "the grid's rows and columns of views are exchanged"});
}

/// A view, and its steps along x and y from the middle of the grid.
struct PlacedView {
  int source;
  float u, v;
};

/// Copies the views into longer rows of whole 64-bit words, filled up with zeros.
class RowPadder {
 public:
  RowPadder(const Device& device, const LightField& field);
  void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& padded) const;

 private:
  int row_bytes_;
  std::int64_t rows_;
  Kernel pad_;
};

/// One method of making a focal stack, planned for one light field.
class Refocuser {
 public:
  virtual ~Refocuser() = default;
  virtual void enqueue(Queue& queue, const DeviceArray& views, const DeviceArray& stack) const = 0;
};

}  // namespace opticl
