#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/tensor_type.h"
#include "driver/inputs/elements.h"

namespace opline {

// A numeric array as numpy.save writes it, in either byte order and either axis order.
class NpyArray {
 public:
  static Result<NpyArray> Open(const std::string& path);

  const Shape& shape() const { return shape_; }
  // By position in C order.
  Element At(std::size_t position) const;

 private:
  Status Parse();

  Mapping file_;
  std::string_view data_;
  const ElementType* type_ = nullptr;
  Shape shape_;
  bool big_endian_ = false;
  bool fortran_order_ = false;
};

}  // namespace opline
