#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "kit/runner/protocol.h"
#include "runtimes/litert/runner/api.h"

namespace opline::litert {

// The signature of a model's first subgraph, with its inputs filled in.
class CompiledModel {
 public:
  static Result<std::unique_ptr<CompiledModel>> Create(const Api& api,
                                                       const runner::LoadRequest& request,
                                                       bool profiles);
  explicit CompiledModel(const Api& api) : api_(api) {}
  CompiledModel(const CompiledModel&) = delete;
  ~CompiledModel();

  // Those of earlier runs are forgotten.
  void StartProfiler() const { api_.StartProfiler(profiler_); }
  Status Run();
  // Of the last run, in the order of the first subgraph.
  Result<std::vector<runner::Input>> ReadOutputs();
  // Stops the profiler.
  std::span<const Event> TakeEvents();

  std::size_t signatures() const { return signatures_; }

 private:
  Status Compile(const runner::LoadRequest& request, bool profiles);
  Status AddInputs(const std::vector<runner::Input>& given);
  Status AddOutputs();
  Status FindSignature();
  Status AddBuffer(const Api::Side& side, const RankedType& type, std::vector<Handle>& buffers);

  const Api& api_;
  Handle environment_ = nullptr, model_ = nullptr, signature_ = nullptr, compiled_ = nullptr,
         profiler_ = nullptr;
  Handle subgraph_ = nullptr;
  std::size_t signatures_ = 0;
  std::size_t position_ = 0;  // Of the signature.
  std::vector<Handle> inputs_, outputs_;
  std::map<Handle, std::pair<Handle, Shape>> results_;  // By tensor: its buffer and shape.
  std::vector<Event> events_;
};

}  // namespace opline::litert
