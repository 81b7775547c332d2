#include "runtimes/pytorch/hook/arguments.h"

#include "base/strings.h"
#include "kit/hook/input_shapes.h"

namespace opline::pytorch {
namespace {

using hook::PyObject;

// Bits of a type's flags, which its subclasses have too.
enum : std::uint32_t {
  kIsInteger = 1U << 24,
  kIsList = 1U << 25,
  kIsTuple = 1U << 26,
  kIsText = 1U << 28,
  kIsDictionary = 1U << 29,
  kIsType = 1U << 31
};

constexpr int kMostValues = 256;

class ArgumentReader {
 public:
  ArgumentReader(const hook::PythonApi& python, const ArgumentTypes& types)
      : python_(python), types_(types) {}

  void Add(PyObject* value, const std::string& name) {
    if (++values_ > kMostValues) {
      read.is_opaque = true;
      return;
    }
    PyObject* type = python_.PyObject_Type(value);
    python_.Py_DecRef(type);
    const unsigned long flags = python_.PyType_GetFlags(type);
    read.key.append(name).append(1, '\0');
    if (python_.PyType_IsSubtype(type, types_.tensor) != 0) {
      const TensorForm form = TensorIn(value).form;
      form.AppendTo(read.key);
      hook::AppendShape(read.shapes, name, form.shape());
      read.is_opaque = read.is_opaque || !form.shape();
    } else if ((flags & kIsInteger) != 0) {
      int overflow = 0;
      read.key += std::to_string(python_.PyLong_AsLongLongAndOverflow(value, &overflow));
    } else if ((flags & kIsText) != 0) {
      read.key += std::to_string(std::hash<std::string_view>()(TextOf(value)));
    } else if ((flags & (kIsList | kIsTuple)) != 0) {
      AddItems(value, name, (flags & kIsList) != 0);
    } else if ((flags & kIsDictionary) != 0) {
      AddEntries(value, name);
    } else if (value != types_.none && type != types_.real) {
      read.is_opaque = true;
      if (Contains(name, "past") || Contains(name, "cache")) AddCache(value, name);
    }
  }

  std::string_view TextOf(PyObject* object) const {
    ssize_t size = 0;
    const char* text = python_.PyUnicode_AsUTF8AndSize(object, &size);
    if (text == nullptr) python_.PyErr_Clear();
    return text != nullptr ? text : "";
  }

  Arguments read;

 private:
  // An object that holds a decoder's cache stands as its first tensor with room for positions, or
  // as an empty one.
  void AddCache(PyObject* cache, const std::string& name) {
    int allowance = 64;
    constexpr std::array<std::int64_t, 1> kEmpty{};
    const std::optional<TensorForm> form = FindCacheTensor(cache, 0, allowance);
    hook::AppendShape(read.shapes, name, form ? form->shape() : std::span(kEmpty));
  }

  // It reads objects' dictionaries, and runs none of the program's code.
  std::optional<TensorForm> FindCacheTensor(PyObject* value, int depth, int& allowance) const {
    constexpr int kDeepest = 6;
    PyObject* type = python_.PyObject_Type(value);
    python_.Py_DecRef(type);
    if (python_.PyType_IsSubtype(type, types_.tensor) != 0) {
      const TensorForm form = TensorIn(value).form;
      return form.rank == 4 ? std::optional(form) : std::nullopt;
    }
    const unsigned long flags = python_.PyType_GetFlags(type);
    if (depth == kDeepest || (flags & (kIsInteger | kIsText | kIsType)) != 0 || --allowance < 0)
      return std::nullopt;
    std::optional<TensorForm> found;
    if ((flags & kIsList) != 0) {
      for (ssize_t i = 0; !found && allowance > 0 && i < python_.PyList_Size(value); ++i)
        found = FindCacheTensor(python_.PyList_GetItem(value, i), depth + 1, allowance);
      return found;
    }
    PyObject* members = python_.PyObject_GenericGetDict(value, nullptr);
    python_.PyErr_Clear();
    PyObject *key = nullptr, *member = nullptr;
    for (ssize_t next = 0;
         members != nullptr && !found && python_.PyDict_Next(members, &next, &key, &member) != 0;) {
      if (!Contains(TextOf(key), "cross")) found = FindCacheTensor(member, depth + 1, allowance);
    }
    python_.Py_DecRef(members);
    return found;
  }

  void AddItems(PyObject* items, const std::string& name, bool is_list) {
    const ssize_t count = (is_list ? python_.PyList_Size : python_.PyTuple_Size)(items);
    for (ssize_t i = 0; i < count && values_ <= kMostValues; ++i)
      Add((is_list ? python_.PyList_GetItem : python_.PyTuple_GetItem)(items, i),
          name + "_" + std::to_string(i));
  }

  void AddEntries(PyObject* entries, const std::string& name) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (ssize_t next = 0;
         values_ <= kMostValues && python_.PyDict_Next(entries, &next, &key, &value) != 0;)
      Add(value, name + "_" + std::string(TextOf(key)));
  }

  const hook::PythonApi& python_;
  const ArgumentTypes& types_;
  int values_ = 0;
};

}  // namespace

Arguments ReadArguments(const hook::PythonApi& python, const ArgumentTypes& types,
                        const Model& model, const PythonCall& call) {
  ArgumentReader reader(python, types);
  for (std::size_t i = 1; i < call.positional(); ++i)
    reader.Add(call.values[i], model.ParameterName(i - 1));
  const ssize_t keywords = call.keywords != nullptr ? python.PyTuple_Size(call.keywords) : 0;
  for (ssize_t i = 0; i < keywords; ++i)
    reader.Add(call.values[call.positional() + static_cast<std::size_t>(i)],
               std::string(reader.TextOf(python.PyTuple_GetItem(call.keywords, i))));
  return std::move(reader.read);
}

}  // namespace opline::pytorch
