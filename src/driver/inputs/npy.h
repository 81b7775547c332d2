#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/tensor_type.h"
#include "driver/inputs/elements.h"

namespace opline {

// An array of numbers or strings as numpy.save writes it, in either byte order and either axis
// order.
class NpyArray {
 public:
  static Result<NpyArray> Open(const std::string& path);

  const Shape& shape() const { return shape_; }
  bool holds_texts() const { return type_ == nullptr; }
  // By position in C order. Each is only for its own kind of array.
  Element At(std::size_t position) const;
  std::string TextAt(std::size_t position) const;

 private:
  Status Parse();
  std::string_view BytesAt(std::size_t position) const;

  Mapping file_;
  std::string_view data_;
  const ElementType* type_ = nullptr;
  std::size_t element_size_ = 0;
  bool is_unicode_ = false;  // Four bytes to a character.
  Shape shape_;
  bool big_endian_ = false;
  bool fortran_order_ = false;
};

}  // namespace opline
