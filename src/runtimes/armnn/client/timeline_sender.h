#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/pairing.h"
#include "format/descriptions.h"
#include "format/events.h"
#include "runtimes/armnn/abi/timeline.h"

namespace opline::armnn {

// Turns models, layers and steps into networks, layers and workloads, and their runs into events.
class TimelineSender {
 public:
  // What one thread has open.
  struct Lane {
    struct Open {
      std::uint32_t id = 0;
      bool is_run = false;
      std::int64_t begin_ns = 0;
      std::optional<Guid> inference{};
      bool is_hidden = false;  // It is in a run that never counts.
    };
    std::uint32_t thread = 0;
    std::uint32_t model = 0;  // Of the latest run.
    OpenFrames<Open> open;
  };

  // Packets are appended to `out`, which must outlive this.
  explicit TimelineSender(std::string& out) : out_(out) {}

  void Describe(const format::Descriptions& descriptions);
  // Each thing is declared just before its first use. This makes them all new again.
  void Start();
  void Add(Lane& lane, const format::Event& event, const format::Arguments::Values& arguments);
  void Flush();

 private:
  using Type = Relationship::Type;
  // One end of a run that belongs to no thread. Either may be read first.
  struct RunEdge {
    format::Event event;
    std::uint32_t model;
    std::uint64_t pauses;
  };

  void Send(const Message& message);
  void Link(Type type, Guid head, Guid tail, Guid attribute);
  Guid LabelOf(std::string_view text);
  void SetLabel(Guid entity, std::string_view attribute, std::string_view text);
  void Declare(Guid entity, std::string_view type);
  void Mark(Guid entity, Guid event_class, std::int64_t time_ns, std::uint32_t thread);
  Guid DeclareNetwork(std::uint32_t model);
  void DeclareLayers(std::uint32_t model);
  std::optional<Guid> DeclareWorkload(std::uint32_t step);
  Guid BeginInference(Lane& lane, std::uint32_t model, std::int64_t time_ns);
  void End(Lane& lane, bool is_run, std::uint32_t id, const format::Event& event);
  void AddRunEdge(Lane& lane, const RunEdge& edge);

  std::string& out_;
  Writer body_{std::endian::native};
  Guid next_guid_ = Guid{1} << 34;  // Those below are made from ids.

  std::map<std::uint32_t, format::ModelInfo> models_;
  std::map<std::uint32_t, std::vector<format::LayerInfo>> layers_;  // By model.
  std::multimap<std::uint32_t, std::uint32_t> edges_;  // By the layer that they lead to.
  std::unordered_map<std::uint32_t, format::StepInfo> steps_;
  std::set<Guid> declared_;  // Labels too.
  OpenKeys<RunEdge> run_edges_{std::size_t{1} << 16};
};

}  // namespace opline::armnn
