#pragma once

#include <opline/opline.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "kit/hook/run.h"
#include "kit/layers/model_layers.h"
#include "runtimes/armnn/hook/layers.h"

namespace opline::armnn {

// A loaded network. It does not change once it is loaded, so any number of threads may run it.
class Network {
 public:
  // `source` may be null.
  Network(const hook::ModelLayers* source, const std::string& version);
  Network(const Network&) = delete;
  ~Network() { opline_remove_model(model_); }

  opline_id model() const { return model_; }
  // In the order in which they will run.
  void AddWorkload(const void* workload, const void* layer, const void* factory,
                   const LayerApi& api, TensorReader& tensors);

 private:
  friend class Inference;

  struct Workload {
    const void* address;
    opline_id step;
  };

  opline_id model_;
  opline_id copy_inputs_;
  opline_id copy_outputs_;
  std::uint32_t layers_ = 0;
  std::vector<Workload> workloads_;
  std::unordered_map<const void*, std::size_t> positions_;
};

// One run of a network, on the calling thread.
class Inference {
 public:
  explicit Inference(const Network& network) : network_(network), run_(network.model_) {}

  void Succeed() { run_.succeeded = true; }

  void Execute(const void* workload, const auto& execute) {
    // One workload may be made of others.
    if (is_in_workload_) return execute();
    const std::vector<Network::Workload>& all = network_.workloads_;
    const bool is_next = next_ < all.size() && all[next_].address == workload;
    chain_.Begin(is_next ? all[next_++].step : FindOutOfTurn(workload));
    is_in_workload_ = true;
    execute();
    is_in_workload_ = false;
    if (!is_next || next_ == all.size()) chain_.End();
  }

 private:
  opline_id FindOutOfTurn(const void* workload);

  const Network& network_;
  hook::Run run_;
  hook::StepChain chain_;
  std::size_t next_ = 0;
  bool is_in_workload_ = false;
};

}  // namespace opline::armnn
