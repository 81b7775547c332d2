#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor_type.h"
#include "kit/runner/protocol.h"
#include "runtimes/onnxruntime/abi/api.h"
#include "runtimes/onnxruntime/abi/trace/trace.h"

namespace opline::onnxruntime {

struct SessionOptions {
  std::string model_path;
  std::string_view model_bytes;  // Loaded instead of the file, if given.
  bool is_ort_format = false;
  std::string backend = "CPU";  // As Api::Backends spells it.
  int threads = 0;
  std::vector<std::string> operator_libraries;
  std::optional<int> optimization_level;
  bool sleeps = false;
  std::string save_to;         // Where to save the optimized model, whole.
  std::string profile_prefix;  // Switches the built-in profiler on.
  std::string optimized_path;  // Where to save the executed graph. Weights are not saved.
};

// An InferenceSession with one set of inputs.
class Session {
 public:
  static Result<Session> Create(const Api& api, const SessionOptions& options);

  // The tensors of a sequence must be neighbours.
  Status AddInputs(const std::vector<runner::Input>& inputs);
  Status ReplaceInput(const runner::Input& input);
  // Goes back to the value that AddInputs gave it.
  void RestoreInput(const std::string& name);
  // Moves an output of the last run to an input.
  void FeedBack(const std::string& output, const std::string& input);
  // From now on, that output is written into that input.
  void ShareBuffer(const std::string& output, const std::string& input);
  // As for hook::DescribeInputs.
  std::string ShapesOfInputs() const;
  // The outputs are held until DropOutputs, so that freeing them is no part of the run.
  Status Run();
  // An output that is no tensor has an empty type.
  Status ReadOutputs(const std::function<void(const char* name, const TensorType&,
                                              const void* data)>& visit) const;
  void DropOutputs();
  // Stops the built-in profiler, which cannot be started again, and reads what it wrote.
  Result<Trace> EndProfiling();

 private:
  Session(const Api& api, OrtSession* session)
      : api_(&api), session_(session, api.ReleaseSession) {}
  const char* Keep(std::string name);
  Result<Owned<OrtValue>> MakeTensor(const runner::Input& input) const;
  void Replace(const std::string& input, Owned<OrtValue> value);

  const Api* api_;
  Owned<OrtSession> session_;
  std::vector<std::unique_ptr<std::string>> names_;
  std::vector<Owned<OrtValue>> owned_inputs_;
  std::vector<const char*> input_names_;
  std::vector<OrtValue*> inputs_;
  std::vector<OrtValue*> first_inputs_;
  std::map<std::string, Owned<OrtValue>> replacements_;
  std::vector<OrtValue*> shared_outputs_;  // Null for one that the runtime allocates.
  std::vector<const char*> output_names_;
  std::vector<OrtValue*> outputs_;
};

}  // namespace opline::onnxruntime
