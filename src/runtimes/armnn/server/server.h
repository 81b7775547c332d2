#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "recorder/drain.h"
#include "recorder/settings.h"
#include "runtimes/armnn/abi/counter_directory.h"
#include "runtimes/armnn/server/keeper.h"

namespace opline {

struct ArmNnOptions {
  bool timeline = true;
  bool any_user = false;
};

// The profiler's side of Arm NN's protocol. It reads on a thread of its own, because Arm NN drops
// whatever its socket has no room for. The packets are stored as they came.
class ArmNnServer {
 public:
  // From here on, clients can connect. `settings` say which counters to select.
  static Result<std::unique_ptr<ArmNnServer>> Listen(const ArmNnOptions& options,
                                                     const recorder::Settings& settings);
  ArmNnServer(ArmNnOptions options, recorder::Settings settings, ConnectionKeeper keeper,
              UniqueFd listener);
  ~ArmNnServer() { Stop(); }

  // Clients send until the end of the period.
  void Start(recorder::Period period);
  // Moves what has come into the recording.
  void Store(recorder::Drain& drain);
  // Takes what is left, and leaves the clients that still run to the keeper.
  void Finish(recorder::Drain& drain);

  std::size_t clients_that_left() const { return clients_that_left_; }

 private:
  struct Client {
    UniqueFd socket;
    format::SourceId source;
    pid_t pid;
    bool is_ignored = false;  // Hanging up would abort it.
    std::string in{};
    std::optional<armnn::ByteOrder> order{};
    bool acknowledged = false;
    bool is_on = false;
    bool is_within_period = true;
    armnn::CounterDirectory directory{};
  };

  void Stop();
  void Serve();
  void Accept();
  bool Receive(Client& client);
  Status TakePackets(Client& client);
  Status Answer(Client& client, const armnn::Packet& packet);
  void MarkPeriod(Client& client, bool is_within);
  void Switch(Client& client, bool on) const;
  void SelectCounters(const Client& client) const;
  void Warn(std::string message, bool data_lost);

  ArmNnOptions options_;
  recorder::Settings settings_;
  ConnectionKeeper keeper_;
  UniqueFd listener_;
  recorder::Period period_{};
  std::list<Client> clients_;
  format::SourceId next_source_ = 1U << 31;  // Apart from the collector's.

  std::mutex mutex_;
  std::map<format::SourceId, std::string> received_;  // Whole packets.
  std::vector<format::Warning> warnings_;
  std::atomic<std::size_t> clients_that_left_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace opline
