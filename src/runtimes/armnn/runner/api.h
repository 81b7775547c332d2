#pragma once

#include <opline/opline.h>

#include <string>
#include <vector>

#include "base/result.h"
#include "kit/runner/protocol.h"
#include "kit/runner/shared_library.h"
#include "runtimes/armnn/abi/owned.h"
#include "runtimes/armnn/abi/structs.h"

namespace opline::armnn {

// A runtime of Arm NN with one network, driven through its C++ functions' mangled names. So one
// runner serves several versions, and is built without their headers.
class Driven {
 public:
  static Result<Driven> Open(const std::string& library);

  // The fastest on the CPU comes first.
  std::vector<std::string> Backends() const;
  // A layer goes to the first backend that has it. The inputs must outlive this.
  Status Load(const std::string& model, const std::vector<std::string>& backends,
              std::vector<runner::Input>& inputs);
  Status Run();

  opline_id model() const;
  // Of the last run, in the order of the model's outputs.
  const std::vector<std::vector<std::byte>>& results() const { return results_; }

 private:
  // A std::pair of a binding's id and its TensorInfo.
  struct Binding {
    ~Binding() {}  // NOLINT(modernize-use-equals-default): it must not be trivial.
    int id;
    TensorInfo info;
  };
  // A std::vector of such an id with a Tensor, whose size depends on the version.
  using Tensors = std::vector<std::byte>;

  Status FindFunctions(runner::SharedLibrary& runtime, runner::SharedLibrary& parser);
  Status Bind(void* parser, std::vector<runner::Input>& inputs);
  void Append(const Binding& binding, void* data, Tensors& tensors) const;

  using Names = std::vector<std::string>;

  bool is_old_ = false;  // 22, and not 33.
  void* (*create_runtime_)(const void* options) = nullptr;
  const void* (*registry_)() = nullptr;
  std::string (*list_backends_)(const void* registry) = nullptr;
  const void* (*devices_)(const void* runtime) = nullptr;
  void (*make_optimizer_options_)(void* options) = nullptr;
  Owned (*optimize_)(const void* network, const Names& backends, const void* devices,
                     const void* options, const void* messages) = nullptr;
  int (*load_)(void* runtime, int& id, Owned& network, std::string& message) = nullptr;
  int (*enqueue_)(void* runtime, int id, const Tensors& inputs, const Tensors& outputs,
                  std::vector<unsigned>& imported_in,
                  std::vector<unsigned>& imported_out) = nullptr;
  unsigned (*count_bytes_)(const TensorInfo& info) = nullptr;
  void (*set_constant_)(TensorInfo& info, bool is_constant) = nullptr;
  void* (*create_parser_)(const void* options) = nullptr;
  Owned (*parse_)(void* parser, const char* path) = nullptr;
  Names (*output_names_)(const void* parser, std::size_t subgraph) = nullptr;
  Binding (*input_binding_)(const void* parser, std::size_t subgraph, const std::string&) = nullptr;
  Binding (*output_binding_)(const void* parser, std::size_t subgraph,
                             const std::string&) = nullptr;

  void* runtime_ = nullptr;
  int network_ = 0;
  Tensors inputs_;
  Tensors outputs_;
  std::vector<std::vector<std::byte>> results_;
};

}  // namespace opline::armnn
