#pragma once

#include <opline/opline.h>

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtimes/opencv/hook/abi.h"

namespace opline::opencv {

// Where a network came from.
struct Source {
  std::string name = "net";
  std::string onnx;  // Without its weights. Empty for other formats.
};

opline_id AddModel(const Source& source, const char* version);
opline_id AddLayerOfModel(opline_id model, std::uint32_t index, std::string_view name,
                          const char* type);

// The layers of one cv::dnn::Net in one set-up. Like that, it serves one thread at a time.
class Network {
 public:
  Network(const Api& api, const Net& net, const Source& source, const std::string& version,
          bool wants_opencl);
  Network(const Network&) = delete;
  ~Network() { opline_remove_model(model_); }

  std::vector<const Layer*> layers() const;

  // `outputs` are the names that the program asked for.
  void BeginRun(std::span<const String> outputs);
  void EndRun(bool succeeded);
  // Returns 0, and begins nothing, for a layer that is not one of its own.
  opline_id BeginStep(const Layer& layer);
  void EndStep(opline_id step);

 private:
  struct Entry {
    const Layer* instance;
    std::string name;  // OpenCV's own.
    opline_id layer = 0;
    opline_id step = 0;
    std::optional<std::size_t> last_input;
    std::vector<opline_id> fused{};
    bool ran = false;  // In this run.
    std::optional<std::size_t> fused_into{};
  };

  void DescribeStep(Entry& entry);
  void Unfuse(Entry& entry);
  void FindFusedLayers();

  opline_id model_;
  std::vector<Entry> entries_;  // By OpenCV's id.
  std::unordered_map<const Layer*, std::size_t> ids_;
  bool wants_opencl_;
  // Transfers before the first layer and after the last get steps of their own.
  opline_id write_inputs_ = 0;
  opline_id read_outputs_ = 0;
  opline_id copying_ = 0;  // The one that is open.
  std::size_t last_wanted_ = 0;
  std::size_t last_run_ = 0;
  std::unordered_map<std::size_t, std::size_t> last_to_run_;  // By the last that is wanted.
};

}  // namespace opline::opencv
