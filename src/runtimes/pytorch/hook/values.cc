#include "runtimes/pytorch/hook/values.h"

#include <algorithm>
#include <cstring>
#include <typeinfo>

#include "kit/hook/safe_reader.h"

namespace opline::pytorch {
namespace {

using hook::Address;

constexpr std::size_t kWord = sizeof(Address);
constexpr std::uint8_t kFloat64 = 7, kBool = 11;

// A c10::IValue.
struct Value {
  union {
    const char* object;
    std::int64_t integer;
  };
  std::uint32_t tag;
};

// The middle of a c10::TensorImpl.
struct Geometry {
  static constexpr std::size_t kMostInline = 5;

  std::size_t rank;
  union {
    const std::int64_t* outside;
    std::array<std::int64_t, 2 * kMostInline> inside;  // The extents, and then the strides.
  };
  std::int64_t offset;
  std::int64_t elements;
  std::uint16_t data_type;
  std::int8_t device;
  std::int8_t device_index;
  bool has_device;
};

// Offsets are in bytes, and 0 until they are found.
struct Layout {
  std::size_t tensor_in_object = 0;
  std::size_t storage = 0, geometry = 0;  // In a tensor.
  std::size_t inputs = 0, outputs = 0;    // In a record.
  std::size_t items = 0;                  // In a list.
  std::uint32_t tensor_tag = 0, integer_tag = 0, list_tag = 0;
  const void* plain_class = nullptr;
  const char* known_tensor = nullptr;  // During the check.
};
constinit Layout g_layout;

template <typename T>
T ReadAt(const void* object, std::size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(object) + offset, sizeof(T));
  return value;
}

Address AddressOf(const void* object) { return reinterpret_cast<Address>(object); }

// The offset of the first word, in the first few hundred bytes, at which `is_wanted` holds.
std::size_t FindOffset(const void* object, std::size_t from, const auto& is_wanted) {
  constexpr std::size_t kFarthest = 48 * kWord;
  for (std::size_t offset = from; offset < kFarthest; offset += kWord) {
    if (is_wanted(AddressOf(object) + offset)) return offset;
  }
  return 0;
}

bool HasShape(hook::SafeReader& memory, Address at, std::array<std::int64_t, 3> shape) {
  Geometry geometry{};
  return memory.Read(at, &geometry, sizeof(geometry)) && geometry.rank == shape.size() &&
         std::equal(shape.begin(), shape.end(), geometry.inside.begin()) &&
         geometry.elements == shape[0] * shape[1] * shape[2] && geometry.data_type == kFloat64 &&
         geometry.has_device && geometry.device == 0;
}

std::span<const Value> InputsOf(const Record& record) {
  return {ReadAt<const Value*>(&record, g_layout.inputs),
          ReadAt<std::size_t>(&record, g_layout.inputs + kWord)};
}

std::span<const Value> VectorAt(const void* object, std::size_t offset) {
  return {ReadAt<const Value*>(object, offset), ReadAt<const Value*>(object, offset + kWord)};
}

// The first item of a std::vector of one value, or 0.
Address OnlyItemOf(hook::SafeReader& memory, Address vector) {
  const Address begin = memory.Word(vector);
  return memory.Word(vector + kWord) == begin + sizeof(Value) ? memory.Word(begin) : 0;
}

void CheckInputs(const Record& record) {
  hook::SafeReader memory;
  const Address known = AddressOf(g_layout.known_tensor);
  const std::string_view name = g_core.name_of(&record);
  if (name == "aten::transpose" && g_layout.inputs == 0) {
    g_layout.inputs = FindOffset(&record, kWord, [&](Address at) {
      const Address values = memory.Word(at), node = memory.Word(at - kWord);
      return memory.Word(at + kWord) == 3 && memory.Word(values) == known &&
             memory.Word(values + sizeof(Value)) == 1 &&
             memory.Word(values + 2 * sizeof(Value)) == 2 &&
             (node == g_core.next_node() || node == UINTPTR_MAX);
    });
    if (g_layout.inputs == 0) return;
    g_layout.tensor_tag = InputsOf(record)[0].tag;
    g_layout.integer_tag = InputsOf(record)[1].tag;
  } else if (name == "aten::broadcast_tensors" && g_layout.inputs != 0 &&
             InputsOf(record).size() == 1) {
    const Value& list = InputsOf(record).front();
    g_layout.list_tag = list.tag;
    g_layout.items =
        FindOffset(list.object, kWord, [&](Address at) { return OnlyItemOf(memory, at) == known; });
  }
}

void CheckOutputs(const Record& record) {
  if (g_layout.inputs == 0 || g_core.name_of(&record) != std::string_view("aten::transpose"))
    return;
  hook::SafeReader memory;
  g_layout.outputs = FindOffset(&record, g_layout.inputs, [&](Address at) {
    return HasShape(memory, OnlyItemOf(memory, at) + g_layout.geometry, {3, 7, 5});
  });
}

// No shape says how much is in it.
bool IsSparseOrNested(const char* tensor) {
  const auto* table = ReadAt<const std::type_info* const*>(tensor, 0);
  return table != g_layout.plain_class && table[-1] != nullptr &&
         (Contains(table[-1]->name(), "Sparse") || Contains(table[-1]->name(), "Nested"));
}

SeenTensor TensorAt(const char* tensor) {
  const auto& geometry = *reinterpret_cast<const Geometry*>(tensor + g_layout.geometry);
  SeenTensor seen{tensor, ReadAt<const void*>(tensor, g_layout.storage)};
  seen.form.data_type = static_cast<std::uint8_t>(geometry.data_type);
  seen.form.device = geometry.device;
  if (geometry.rank > TensorForm::kMostAxes || IsSparseOrNested(tensor)) return seen;
  const std::span shape(
      geometry.rank > Geometry::kMostInline ? geometry.outside : geometry.inside.data(),
      geometry.rank);
  // A subclass with symbolic sizes keeps the shape that every tensor starts with.
  if (shape.size() == 1 && shape[0] == 0) return seen;
  seen.form.rank = static_cast<std::int8_t>(shape.size());
  std::ranges::copy(shape, seen.form.extents.begin());
  return seen;
}

void AddTensors(std::span<const Value> values, SeenTensors& tensors) {
  for (const Value& value : values) {
    if (value.tag == g_layout.list_tag) AddTensors(VectorAt(value.object, g_layout.items), tensors);
    // An optional one that was left out may be a tensor on no device.
    if (value.tag == g_layout.tensor_tag &&
        ReadAt<bool>(value.object, g_layout.geometry + offsetof(Geometry, has_device)))
      tensors.push_back(TensorAt(value.object));
  }
}

}  // namespace

std::optional<std::span<const std::int64_t>> TensorForm::shape() const {
  if (rank < 0) return std::nullopt;
  return std::span(extents).first(static_cast<std::uint8_t>(rank));
}

const char* TensorForm::DataType() const {
  // In the order of c10::ScalarType.
  static constexpr std::array kNames = {"uint8",
                                        "int8",
                                        "int16",
                                        "int32",
                                        "int64",
                                        "float16",
                                        "float32",
                                        "float64",
                                        "complex32",
                                        "complex64",
                                        "complex128",
                                        "bool",
                                        "int8",
                                        "uint8",
                                        "int32",
                                        "bfloat16",
                                        "uint4",
                                        "uint2",
                                        "",
                                        "",
                                        "",
                                        "",
                                        "",
                                        "float8_e5m2",
                                        "float8_e4m3fn",
                                        "float8_e5m2fnuz",
                                        "float8_e4m3fnuz",
                                        "uint16",
                                        "uint32",
                                        "uint64"};
  return data_type < kNames.size() ? kNames[data_type] : "";
}

TensorType TensorForm::Type() const {
  TensorType type{DataType()};
  if (const auto known = shape()) type.shape.emplace(known->begin(), known->end());
  return type;
}

const char* TensorForm::Device() const {
  // Of c10::DeviceType.
  constexpr std::array<std::pair<int, const char*>, 7> kNames = {
      {{0, "cpu"}, {1, "cuda"}, {6, "hip"}, {8, "xla"}, {9, "meta"}, {12, "xpu"}, {13, "mps"}}};
  const auto* found = std::ranges::find(kNames, device, &std::pair<int, const char*>::first);
  return found != kNames.end() ? found->second : "device";
}

bool TensorForm::is_mask() const { return data_type == kBool; }

void TensorForm::AppendTo(std::string& key) const {
  key += {static_cast<char>(data_type), static_cast<char>(device), static_cast<char>(rank)};
  if (const auto known = shape())
    key.append(reinterpret_cast<const char*>(known->data()), known->size_bytes());
}

void BeginCheck(const hook::PyObject* x, const void* tensor, const void* storage) {
  static constexpr Listener kChecker{CheckInputs, CheckOutputs};
  hook::SafeReader memory;
  const auto find = [&](const void* object, const void* pointer) {
    return FindOffset(object, kWord,
                      [&](Address at) { return memory.Word(at) == AddressOf(pointer); });
  };
  g_layout = {.tensor_in_object = find(x, tensor),
              .storage = find(tensor, storage),
              .geometry = FindOffset(tensor, kWord,
                                     [&](Address at) {
                                       return HasShape(memory, at, {3, 5, 7});
                                     }),
              .plain_class = ReadAt<const void*>(tensor, 0),
              .known_tensor = static_cast<const char*>(tensor)};
  g_thread.checker = &kChecker;
}

std::string EndCheck() {
  g_thread.checker = nullptr;
  if (g_layout.tensor_in_object == 0 || g_layout.storage == 0 || g_layout.geometry == 0)
    return "a tensor's shape was not found";
  if (g_layout.inputs == 0 || g_layout.items == 0) return "an operator's inputs were not found";
  return g_layout.outputs == 0 ? "an operator's outputs were not found" : "";
}

void ReadInputs(const Record& record, SeenTensors& tensors) {
  tensors.clear();
  AddTensors(InputsOf(record), tensors);
}

void ReadOutputs(const Record& record, SeenTensors& tensors) {
  tensors.clear();
  AddTensors(VectorAt(&record, g_layout.outputs), tensors);
}

Shape FirstListOfIntegers(const Record& record) {
  Shape numbers;
  const std::span<const Value> inputs = InputsOf(record);
  const auto list = std::ranges::find(inputs, g_layout.list_tag, &Value::tag);
  if (list == inputs.end()) return numbers;
  for (const Value& item : VectorAt(list->object, g_layout.items))
    numbers.push_back(item.tag == g_layout.integer_tag ? item.integer : kUnknownExtent);
  return numbers;
}

std::uint64_t NumberOfNode(const Record& record) {
  return ReadAt<std::uint64_t>(&record, g_layout.inputs - kWord);
}

SeenTensor TensorIn(const hook::PyObject* object) {
  return TensorAt(ReadAt<const char*>(object, g_layout.tensor_in_object));
}

}  // namespace opline::pytorch
