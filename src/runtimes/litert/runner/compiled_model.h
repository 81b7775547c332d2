#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "base/files.h"
#include "kit/runner/protocol.h"
#include "runtimes/litert/runner/live_tensors.h"

namespace opline::litert {

// One signature of a model, with its inputs filled in.
class CompiledModel {
 public:
  // It has run once.
  static Result<std::unique_ptr<CompiledModel>> Create(const Api& api,
                                                       const runner::LoadRequest& request,
                                                       bool profiles);
  explicit CompiledModel(const Api& api) : api_(api), live_(api) {}
  CompiledModel(const CompiledModel&) = delete;
  ~CompiledModel();

  // Those of earlier runs are forgotten.
  void StartProfiler() const { api_.StartProfiler(profiler_); }
  Status Run();
  // Of the last run, in the order of the subgraph.
  std::vector<runner::Input> ReadOutputs() const;
  // Stops the profiler.
  std::span<const Event> TakeEvents();

  std::span<const LiveTensor> tensors() const { return live_.all(); }

 private:
  using Positions = std::set<std::int32_t>;  // Of tensors in the subgraph.

  Status Open(const runner::LoadRequest& request, const Positions& unbound);
  Status FindSignature(std::uint32_t subgraph);
  Status Compile(const runner::LoadRequest& request, bool profiles);
  Status AddInputs(const std::vector<runner::Input>& given);
  Result<Handle> BufferOf(const runner::Input& input, const RankedType& type);
  Result<Handle> BufferInOwnMemory(const RankedType& type, std::size_t size,
                                   std::string_view content);
  Status Allocate();
  Status AddOutputs();
  // Adds the outputs that cannot take a buffer, and returns whether any of them is new.
  bool FindUnbound(Positions& unbound) const;

  const Api& api_;
  LiveTensors live_;
  Mapping file_;  // Our changes do not reach the disk.
  std::vector<Mapping> memory_;
  Handle environment_ = nullptr, model_ = nullptr, signature_ = nullptr, compiled_ = nullptr,
         profiler_ = nullptr;
  Handle subgraph_ = nullptr;
  std::size_t position_ = 0;  // Of the signature.
  std::vector<Handle> inputs_, outputs_;
  std::vector<std::int32_t> results_;          // The subgraph's outputs, as the file has them.
  std::map<std::int32_t, const char*> bound_;  // The memory of those that have a buffer.
  std::vector<Event> events_;
};

}  // namespace opline::litert
