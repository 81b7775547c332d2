#include "models/onnx/bytes/without_weights.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>

#include "base/files.h"
#include "models/onnx/bytes/ort_format.h"
#include "models/onnx/bytes/schema.h"

namespace opline::onnx {
namespace {

// More than Skeleton keeps of a constant.
constexpr std::uint64_t kMostValueBytes = 1024;
// More than any name or type takes.
constexpr std::uint64_t kLargestField = 1 << 20;
// A subgraph lies in an attribute, which lies in a node.
constexpr int kMostLevels = 3 * (kMaxGraphDepth + 2);

enum class Part { kModel, kFunction, kGraph, kNode, kAttribute, kTensor, kSparseTensor };

std::optional<Part> PartInside(Part outer, std::uint32_t tag) {
  struct Nesting {
    Part outer;
    std::uint32_t tag;
    Part inner;
  };
  static constexpr Nesting kNestings[] = {
      {Part::kModel, model::kGraph, Part::kGraph},
      {Part::kModel, model::kFunction, Part::kFunction},
      {Part::kFunction, function::kNode, Part::kNode},
      {Part::kFunction, function::kDefaultAttribute, Part::kAttribute},
      {Part::kGraph, graph::kNode, Part::kNode},
      {Part::kGraph, graph::kInitializer, Part::kTensor},
      {Part::kGraph, graph::kSparseInitializer, Part::kSparseTensor},
      {Part::kNode, node::kAttribute, Part::kAttribute},
      {Part::kAttribute, attribute::kTensor, Part::kTensor},
      {Part::kAttribute, attribute::kGraph, Part::kGraph},
      {Part::kSparseTensor, sparse_tensor::kValues, Part::kTensor}};
  for (const Nesting& nesting : kNestings) {
    if (nesting.outer == outer && nesting.tag == tag) return nesting.inner;
  }
  return std::nullopt;
}

bool HoldsValues(Part part, std::uint32_t tag) {
  if (part == Part::kAttribute) return attribute::HoldsValues(tag);
  return part == Part::kTensor && tag != tensor::kDims && tag != tensor::kDataType &&
         tag != tensor::kName && tag != kOmittedField;
}

// Where a field lies in the file.
struct Extent {
  std::uint32_t tag = 0;
  bool is_bytes = false;
  std::uint64_t begin = 0;
  std::uint64_t content = 0;
  std::uint64_t end = 0;
};

// Malformed input throws protozero::exception.
class ModelFile {
 public:
  explicit ModelFile(UniqueFd fd) : fd_(std::move(fd)) {}

  std::string Copy(Part part, std::uint64_t begin, std::uint64_t end, int level) {
    if (level > kMostLevels) throw protozero::exception();
    std::string out;
    std::string values;
    bool has_too_many = false;
    for (Extent field{.end = begin}; field.end < end;) {
      field = FieldAt(field.end, end);
      const std::uint64_t size = field.end - field.begin;
      if (const std::optional<Part> inner = PartInside(part, field.tag); inner && field.is_bytes) {
        protozero::pbf_writer(out).add_message(field.tag,
                                               Copy(*inner, field.content, field.end, level + 1));
      } else if (HoldsValues(part, field.tag)) {
        has_too_many = has_too_many || values.size() + size > kMostValueBytes;
        if (!has_too_many) values += Read(field.begin, size);
      } else if (size <= kLargestField) {
        out += Read(field.begin, size);
      }
    }
    if (!has_too_many) return out + values;
    if (part == Part::kAttribute) protozero::pbf_writer(out).add_bool(kOmittedField, true);
    return out;
  }

 private:
  Extent FieldAt(std::uint64_t begin, std::uint64_t limit) {
    using Wire = protozero::pbf_wire_type;
    const std::string_view head =
        Read(begin, std::min<std::uint64_t>(2 * protozero::max_varint_length, limit - begin));
    const char* next = head.data();
    const auto varint = [&] { return protozero::decode_varint(&next, head.data() + head.size()); };
    const auto key = static_cast<std::uint32_t>(varint());
    const auto wire = static_cast<Wire>(key & 7);
    std::uint64_t size = 0;
    switch (wire) {
      case Wire::varint:
        varint();
        break;
      case Wire::fixed32:
        size = 4;
        break;
      case Wire::fixed64:
        size = 8;
        break;
      case Wire::length_delimited:
        size = varint();
        break;
      default:
        throw protozero::unknown_pbf_wire_type_exception();
    }
    if (key >> 3 == 0) throw protozero::invalid_tag_exception();
    const std::uint64_t content = begin + static_cast<std::uint64_t>(next - head.data());
    if (size > limit - content) throw protozero::end_of_buffer_exception();
    return {key >> 3, wire == Wire::length_delimited, begin, content, content + size};
  }

  // Valid until the next call.
  std::string_view Read(std::uint64_t offset, std::size_t size) {
    constexpr std::size_t kReadAhead = 8192;
    if (offset < buffered_from_ || offset + size > buffered_from_ + buffer_.size()) {
      buffer_.resize(std::max(size, kReadAhead));
      const ssize_t count = TEMP_FAILURE_RETRY(
          pread(fd_.get(), buffer_.data(), buffer_.size(), static_cast<off_t>(offset)));
      if (count < static_cast<ssize_t>(size)) throw protozero::end_of_buffer_exception();
      buffer_.resize(static_cast<std::size_t>(count));
      buffered_from_ = offset;
    }
    return std::string_view(buffer_).substr(offset - buffered_from_, size);
  }

  UniqueFd fd_;
  std::string buffer_;
  std::uint64_t buffered_from_ = 0;
};

}  // namespace

Result<std::string> ReadWithoutWeights(const std::string& path) {
  std::error_code failure;
  const std::uint64_t size = std::filesystem::file_size(path, failure);
  if (failure) return Error{"'" + path + "' is not a regular file", "save it to a file first"};
  OPLINE_LET(fd, OpenForReading(path));
  std::array<char, 8> start{};
  if (pread(fd.get(), start.data(), start.size(), 0) > 0 &&
      IsOrtFormat({start.data(), start.size()})) {
    OPLINE_LET(file, MapFile(path));
    return FromOrtFormat(file.bytes());
  }
  try {
    return ModelFile(std::move(fd)).Copy(Part::kModel, 0, size, 0);
  } catch (const protozero::exception&) {
    return std::string();
  }
}

}  // namespace opline::onnx
