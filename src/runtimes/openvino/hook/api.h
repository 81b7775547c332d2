#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "kit/hook/library.h"

namespace opline::openvino {

using Shared = std::shared_ptr<void>;

// The characters of a string or a path of the host's. In both of libstdc++'s layouts they come
// first.
inline const char* CharactersOf(const void* text) { return *static_cast<const char* const*>(text); }

// What the hook calls of one copy of libopenvino. None of it depends on the layout of strings.
class Api {
 public:
  explicit Api(const hook::Library& library);

  // Each is empty if OpenVINO refuses. Neither holds weights.
  std::string XmlOfModel(const void* model) const;
  std::string XmlOfExecutedGraph(const Shared& compiled) const;

  // Unique in the process.
  std::string NameOf(const void* model) const { return CharactersOf(model_name_(model)); }
  const Shared& CompiledModelOf(const void* request) const { return compiled_model_(request); }

  struct Inputs {
    std::vector<std::string> names;
    bool are_static = true;
  };
  Inputs InputsOf(const void* request) const;
  // As in kit/hook/input_shapes.h.
  std::string ShapesOf(const void* request, const Inputs& inputs) const;

  using Any = std::array<void*, 6>;   // An ov::Any, as it is before 2025.4.
  Any AnyOf(const char* text) const;  // It is never freed.

  std::string version;
  bool marks_nodes = true;  // For ITT.
  bool has_old_strings = false;
  std::size_t infer_slot = 0;  // In a request's virtual table.
  std::string problem;         // If it is not empty, nothing may be called.

 private:
  struct Port {
    std::array<void*, 3> words;
  };
  struct Ports {
    const Port* begin;
    const Port* end;
  };

  std::string Serialize(const Shared& model) const;

  std::string path_;
  const void* (*model_name_)(const void* model) = nullptr;
  void (*make_any_)(Any* place, const char* text) = nullptr;
  Shared (*clone_)(const void* model) = nullptr;
  Shared (*runtime_model_)(const void* compiled) = nullptr;
  void (*make_serializer_)(void* place, void* xml, void* weights, int version) = nullptr;
  bool (*serialize_)(void* serializer, const Shared& model) = nullptr;
  const Shared& (*compiled_model_)(const void* request) = nullptr;
  const Ports& (*inputs_)(const void* request) = nullptr;
  const void* (*port_tensor_)(const Port& port) = nullptr;
  const void* (*tensor_name_)(const void* description) = nullptr;
  const void* (*port_shape_)(const Port& port) = nullptr;
  bool (*is_static_)(const void* shape) = nullptr;
  const void* (*tensor_)(const void* request, const Port& port) = nullptr;
  const std::vector<std::int64_t>& (*tensor_shape_)(const void* tensor) = nullptr;
};

}  // namespace opline::openvino
