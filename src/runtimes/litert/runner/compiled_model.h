#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "base/files.h"
#include "kit/runner/protocol.h"
#include "runtimes/litert/hook/session.h"
#include "runtimes/litert/runner/api.h"

namespace opline::litert {

// One signature of a model, with its inputs filled in.
class CompiledModel {
 public:
  // It has run once, which is not recorded.
  static Result<std::unique_ptr<CompiledModel>> Create(const Api& api,
                                                       const runner::LoadRequest& request,
                                                       const Source& source);
  CompiledModel(const Api& api, const Source& source, std::uint32_t subgraph)
      : api_(api), session_(source), subgraph_number_(subgraph) {}
  CompiledModel(const CompiledModel&) = delete;
  ~CompiledModel();

  // The hook sees only the second kind.
  Status Run();
  Status RunHooked();
  // Of the last run, in the order of the subgraph.
  std::vector<runner::Input> ReadOutputs() const;
  // Once it has had a hooked run.
  opline_id model() const { return session_.last_model(); }
  // When it began and ended. That was before it could be hooked.
  std::pair<Nanos, Nanos> first_run() const { return first_run_; }

 private:
  using Positions = std::set<std::int32_t>;  // Of tensors in the subgraph.

  std::span<const LiveTensor> tensors() const {
    return session_.interpreter().TensorsOf(subgraph_number_);
  }
  Status AddOnlooker();
  Status Open(const runner::LoadRequest& request, const Positions& unbound);
  Status FindSignature(std::uint32_t subgraph);
  Status Compile(const runner::LoadRequest& request);
  Status AddInputs(const std::vector<runner::Input>& given);
  Result<Handle> BufferOf(const runner::Input& input, const RankedType& type);
  Result<Handle> BufferInOwnMemory(const RankedType& type, std::size_t size,
                                   std::string_view content);
  Status Allocate();
  Status AddOutputs();
  // Adds the outputs that cannot take a buffer, and returns whether any of them is new.
  bool FindUnbound(Positions& unbound) const;

  const Api& api_;
  Session session_;
  std::uint32_t subgraph_number_;
  Mapping file_;  // Our changes do not reach the disk.
  std::vector<Mapping> memory_;
  Handle environment_ = nullptr, model_ = nullptr, signature_ = nullptr, compiled_ = nullptr;
  Handle subgraph_ = nullptr;
  std::size_t position_ = 0;  // Of the signature.
  std::vector<Handle> inputs_, outputs_;
  std::vector<std::int32_t> results_;          // The subgraph's outputs, as the file has them.
  std::map<std::int32_t, const char*> bound_;  // The memory of those that have a buffer.
  std::pair<Nanos, Nanos> first_run_;
};

}  // namespace opline::litert
