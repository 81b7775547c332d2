#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "recorder/ring.h"
#include "recorder/settings.h"

namespace opline::recorder {

// Where this process's recording goes.
class Sink {
 public:
  virtual ~Sink() = default;

  // Whether rings must be made with a descriptor.
  virtual bool is_another_process() const = 0;
  // None of these waits. They fail once the sink is gone for good.
  virtual Status AddRing(const std::shared_ptr<Ring>& ring, int fd) = 0;
  // `model` is the one that they will be removed with, or 0.
  virtual Status AddDescriptions(std::uint32_t model, std::string_view encoded) = 0;
  virtual Status AddEvents(std::string_view encoded) = 0;
  virtual void RemoveModel(std::uint32_t /*model*/) {}

  virtual void Flush() = 0;
  virtual Status Close() = 0;
  // In a forked child, which has none of its threads: lets go of the parent's descriptor. The sink
  // must then never be used or destroyed.
  virtual void Abandon() = 0;
};

// It connects when it is first given something.
std::shared_ptr<Sink> ConnectToCollector(const Settings& settings);
// A process that finds the file being written by another, or is a forked child, adds ".PID".
Result<std::shared_ptr<Sink>> OpenFileSink(const Settings& settings, bool forked);

// Sends events to another profiler, in that profiler's protocol.
struct SinkFactory {
  const char* variable;  // It selects this sink unless it is 0.
  // The sink keeps trying to connect, and never waits.
  std::shared_ptr<Sink> (*connect)();
};
// Defined by the runtime whose protocol that is.
extern const SinkFactory kServerSink;

}  // namespace opline::recorder
